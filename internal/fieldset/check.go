package fieldset

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	smd "sigs.k8s.io/structured-merge-diff/v4/schema"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Strictness says what [Check] lets pass.
type Strictness bool

const (
	// Strict is for a manifest.
	Strict Strictness = true
	// Lenient is for a stored object: it may have unknown fields, and items that share a key.
	Lenient Strictness = false
)

// Traits is what [Check] noticed in content that fits.
type Traits struct {
	Duplicates bool // some items of a keyed list or a set share a key
	EmptyLists bool // some keyed list or set is empty
	MissingKey bool // some item of a keyed list lacks a key that has no default
	Widest     int  // the most entries in a map, a keyed list or a set
}

// Check says whether content can be merged as type t, by the rules of the server's merge. The error
// is an [*object.FieldError] that gives the fix, and no value other than a list's keys.
func Check(t *schema.Type, content map[string]any, strictness Strictness) (Traits, error) {
	c := checker{strictness: strictness}
	if c.value(t, content) == nil {
		return c.Traits, nil
	}
	// Go over it again in order, so that of several faults the same one is always named.
	c.ordered = true
	fault := c.value(t, content)
	fault.Object = object.Name(content)
	return Traits{}, fault
}

type checker struct {
	Traits
	strictness Strictness
	ordered    bool
}

func (c *checker) value(t *schema.Type, v any) *object.FieldError {
	if v == nil {
		return nil
	}
	if shapeless(t) {
		if m, isMap := v.(map[string]any); isMap && Granular(t) {
			return c.fields(nil, m)
		}
		return nil
	}
	if scalar := scalarOf(t); scalar != "" {
		return checkScalar(scalar, v)
	}
	if t.Shape == schema.List {
		list, isList := v.([]any)
		if !isList {
			return misfit("a list", v, `begin each item with "- "`)
		}
		return c.items(t, list)
	}
	m, isMap := v.(map[string]any)
	if !isMap {
		return misfit("a map", v, `write it as "key: value" lines`)
	}
	return c.fields(t, m)
}

func checkScalar(want smd.Scalar, v any) *object.FieldError {
	var got smd.Scalar
	switch v.(type) {
	case string:
		got = smd.String
	case bool:
		got = smd.Boolean
	case int64, float64:
		got = smd.Numeric
	}
	if got == want || got != "" && want == smd.Untyped {
		return nil
	}
	fix := ""
	switch text, _ := v.(string); {
	case got == smd.String && isLiteral(text):
		fix = "write it without quotes"
	case got != "" && want == smd.String:
		fix = "quote this value"
	case want == smd.String:
		fix = `to give text, quote it or write it after "|"`
	}
	names := map[smd.Scalar]string{smd.String: "a string", smd.Boolean: "true or false", smd.Numeric: "a number", smd.Untyped: "a single value"}
	return misfit(names[want], v, fix)
}

func isLiteral(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil || text == "true" || text == "false"
}

func misfit(want string, v any, fix string) *object.FieldError {
	problem := "must be " + want + ", not " + object.TypeName(v)
	if fix != "" {
		problem += ": " + fix
	}
	return &object.FieldError{Problem: problem}
}

func (c *checker) fields(t *schema.Type, m map[string]any) *object.FieldError {
	c.Widest = max(c.Widest, len(m))
	if c.ordered {
		for _, name := range slices.Sorted(maps.Keys(m)) {
			if fault := c.field(t, name, m[name]); fault != nil {
				return fault
			}
		}
		return nil
	}
	for name, v := range m {
		if fault := c.field(t, name, v); fault != nil {
			return fault
		}
	}
	return nil
}

func (c *checker) field(t *schema.Type, name string, v any) *object.FieldError {
	child := t.Child(name)
	if child == nil && c.strictness == Strict && t != nil && t.Shape == schema.Struct && !t.Open {
		return under(Field(name), unknownField(t, name))
	}
	if fault := c.value(child, v); fault != nil {
		return under(Field(name), fault)
	}
	return nil
}

// UnknownField begins the problem of a field that the schema lacks.
const UnknownField = "unknown field"

func unknownField(t *schema.Type, name string) *object.FieldError {
	return &object.FieldError{Problem: UnknownField + ": " + UnknownFieldFix(t, name)}
}

// UnknownFieldFix says what to do about a field that the struct t lacks.
func UnknownFieldFix(t *schema.Type, name string) string {
	if meant := t.Meant(name); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return "check its spelling and indentation, or remove it"
}

func (c *checker) items(t *schema.Type, list []any) *object.FieldError {
	for i, item := range list {
		if fault := c.value(t.Elem, item); fault != nil {
			return under(Item(t, item, i), fault)
		}
	}
	if !Associative(t) {
		return nil
	}
	c.Widest = max(c.Widest, len(list))
	c.EmptyLists = c.EmptyLists || len(list) == 0
	first := make(map[Step]int, len(list))
	for i, item := range list {
		step, identified := Identify(t, item)
		if !identified {
			return under(Index(i), unidentified(t, item))
		}
		c.MissingKey = c.MissingKey || slices.ContainsFunc(t.Keys, func(key string) bool {
			return !object.AsMap(item).Has(key) && keyDefault(t, key) == nil
		})
		earlier, duplicate := first[step]
		if duplicate && c.strictness == Strict {
			return under(step, &object.FieldError{Problem: fmt.Sprintf(
				"duplicate list key: items %d and %d are the same item to server-side apply; remove or rename one", earlier, i)})
		}
		c.Duplicates = c.Duplicates || duplicate
		first[step] = i
	}
	return nil
}

func unidentified(list *schema.Type, item any) *object.FieldError {
	switch {
	case item == nil:
		return &object.FieldError{Problem: "the item is empty: fill it in or remove it"}
	case list.Topology == schema.Set:
		return misfit("a single value, as this list is a set", item, "")
	default:
		return &object.FieldError{Problem: fmt.Sprintf(
			"missing key: the list is merged by %s, so the item must set that", strings.Join(list.Keys, " and "))}
	}
}

func under(step Step, fault *object.FieldError) *object.FieldError {
	fault.Path = step.String() + fault.Path
	return fault
}
