// Package fieldset spells and resolves field paths, and reads and writes managedFields.
//
// A [Step] is spelled as a key of fieldsV1, so a [Path] indexes a [Tree] directly and steps can be
// map keys. Wherever a function takes a type, nil stands for content without a schema.
//
// SMD is structured-merge-diff, the library with which the server merges an apply.
package fieldset

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Step leads from a value to one of its children: `f:image` to a field, `k:{"name":"web"}` to an
// item of a keyed list, `v:"a"` to a member of a set and `i:0` to an item of any other list.
type Step string

// Field is the step to a field of a struct or a key of a map.
func Field(name string) Step { return Step("f:" + name) }

// Index is the step to a list's item by its position.
func Index(index int) Step { return Step("i:" + strconv.Itoa(index)) }

// Item is the step to an item of a list of type t: by its keys or its value where the list merges
// so, and otherwise, or where the item has no such thing, by its index.
func Item(t *schema.Type, item any, index int) Step {
	if step, ok := Identify(t, item); ok {
		return step
	}
	return Index(index)
}

// Identify returns the step by which a keyed list or a set of type t knows an item. A key that the
// item lacks takes the schema's default or is left out, but one key at least must remain.
func Identify(t *schema.Type, item any) (step Step, ok bool) {
	if !Associative(t) {
		return "", false
	}
	text := make([]byte, 0, 96)
	if t.Topology == schema.Set {
		if item == nil || !object.IsScalar(item) {
			return "", false
		}
		return Step(appendJSON(append(text, "v:"...), item)), true
	}
	fields, isMap := item.(map[string]any)
	if !isMap {
		return "", false
	}
	names := t.Keys
	if !slices.IsSorted(names) {
		names = slices.Sorted(slices.Values(names))
	}
	text = append(text, "k:{"...)
	for _, name := range names {
		if key, found := keyOf(t, fields, name); found {
			text, ok = appendKey(text, name, key), true
		}
	}
	return Step(append(text, '}')), ok
}

// Associative reports whether t is a list whose items have owners of their own.
func Associative(t *schema.Type) bool {
	return t != nil && t.Shape == schema.List && (t.Topology == schema.Set || t.Topology == schema.Keyed)
}

// Granular reports whether a map of type t has entries with owners of their own.
func Granular(t *schema.Type) bool { return t == nil || t.Topology != schema.Atomic }

func keyOf(list *schema.Type, item map[string]any, name string) (key any, found bool) {
	if key, found = item[name]; found {
		return key, true
	}
	key = keyDefault(list, name)
	return key, key != nil
}

func keyDefault(list *schema.Type, name string) any {
	if item := list.Item(); item != nil && item.Fields[name] != nil {
		return item.Fields[name].Default
	}
	return nil
}

// appendKey adds a member to the JSON object that text has begun.
func appendKey(text []byte, name string, key any) []byte {
	if text[len(text)-1] != '{' {
		text = append(text, ',')
	}
	return appendJSON(append(appendString(text, name), ':'), key)
}

func appendJSON(text []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		return appendString(text, v)
	case int64:
		return strconv.AppendInt(text, v, 10)
	default:
		return appendEscaped(text, v)
	}
}

func appendString(text []byte, s string) []byte {
	if !needsNoEscape(s) {
		return appendEscaped(text, s)
	}
	return append(append(append(text, '"'), s...), '"')
}

// appendEscaped leaves the spelling to SMD, whose escapes are not quite encoding/json's.
func appendEscaped(text []byte, v any) []byte {
	wrapped := value.NewValueInterface(v)
	spelled, _ := fieldpath.SerializePathElement(fieldpath.PathElement{Value: &wrapped}) // normal content always encodes
	return append(text, strings.TrimPrefix(spelled, "v:")...)
}

func needsNoEscape(s string) bool {
	for i := range len(s) {
		switch c := s[i]; {
		case c < ' ', c > '~', c == '"', c == '\\', c == '<', c == '>', c == '&':
			return false
		}
	}
	return true
}

// Field returns the name that a step to a field leads to.
func (s Step) Field() (name string, ok bool) { return strings.CutPrefix(string(s), "f:") }

// Keys returns the keys of a step into a keyed list, and otherwise nil.
func (s Step) Keys() map[string]any {
	keys, _ := s.operand("k:")
	return object.AsMap(keys)
}

// Member returns the value of a step into a set.
func (s Step) Member() (member any, ok bool) { return s.operand("v:") }

// Index returns the position of a step by index.
func (s Step) Index() (index int, ok bool) {
	text, found := strings.CutPrefix(string(s), "i:")
	if !found {
		return 0, false
	}
	index, err := strconv.Atoi(text)
	return index, err == nil
}

func (s Step) operand(prefix string) (any, bool) {
	text, found := strings.CutPrefix(string(s), prefix)
	if !found {
		return nil, false
	}
	operand, err := object.ParseJSON([]byte(text))
	return operand, err == nil
}

// Type returns the type that the step leads to from t, or nil.
func (s Step) Type(t *schema.Type) *schema.Type {
	if name, ok := s.Field(); ok {
		return t.Child(name)
	}
	return t.Item()
}

// String spells the step as conflicts do: .image, [name="web"], [="a"] or [0].
func (s Step) String() string {
	if name, ok := s.Field(); ok {
		return "." + name
	}
	if keys := s.Keys(); keys != nil {
		var pairs []string
		for _, name := range slices.Sorted(maps.Keys(keys)) {
			pairs = append(pairs, name+"="+spell(keys[name]))
		}
		return "[" + strings.Join(pairs, ",") + "]"
	}
	if member, ok := s.Member(); ok {
		return "[=" + spell(member) + "]"
	}
	return "[" + strings.TrimPrefix(string(s), "i:") + "]"
}

func spell(v any) string {
	switch v := v.(type) {
	case string:
		return strconv.Quote(v)
	case int64, float64, bool:
		return fmt.Sprint(v)
	default:
		text, _ := json.Marshal(v) // normal content always encodes
		return string(text)
	}
}
