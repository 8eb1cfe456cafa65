package openapi

import (
	"fmt"
	"strings"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// walk follows a path through a kind's schema. There is no object to settle where a key with dots
// ends, so the schema does.
type walk struct {
	kind  *schema.Kind
	field schema.Field // where the walk stands; an item or a map's value has only a Type
	path  []byte

	ownedWith, replacedWith string
}

func (w *walk) follow(path string) *FieldError {
	w.field = schema.Field{Type: w.kind.Root}
	rest := fieldset.Rooted(path)
	for steps := 0; rest != ""; steps++ {
		var problem string
		if rest, problem = w.step(rest); problem == "" && steps == object.MaxDepth {
			problem = fmt.Sprintf("is more than %d levels deep", object.MaxDepth)
		}
		if problem != "" {
			return &FieldError{Path: fmt.Sprintf("%.400s", path), Problem: problem}
		}
	}
	return nil
}

// step goes down one level, and returns what is left of the path.
func (w *walk) step(path string) (rest, problem string) {
	t := w.field.Type
	switch {
	case path[0] == '[':
		bracket, rest, closed := fieldset.CutBracket(path)
		if !closed {
			return "", "has a [ that is not closed"
		}
		if bracket.Quoted && t.Shape != schema.List {
			return rest, w.enterKey(bracket.Text)
		}
		return rest, w.enterItem()
	case path[0] != '.':
		return "", fmt.Sprintf("needs a dot before %.40q", path)
	case t.Shape == schema.List:
		return path, w.enterItem()
	}
	key := leadingKey(t, path[1:])
	if key == "" {
		return "", "has a dot with no name after it"
	}
	return path[1+len(key):], w.enterKey(key)
}

func (w *walk) enterItem() (problem string) {
	switch t := w.field.Type; t.Shape {
	case schema.List:
		w.enter("[]", schema.Field{Type: t.Elem})
	case schema.Any:
		w.field = schema.Field{Type: &schema.Type{Shape: schema.List, Topology: schema.Atomic}}
		w.enter("[]", schema.Field{Type: &schema.Type{}})
	default:
		return fmt.Sprintf("%s is no list", w.place())
	}
	return ""
}

func (w *walk) enterKey(key string) (problem string) {
	switch t := w.field.Type; {
	case t.Fields[key] != nil:
		w.enter("."+key, *t.Fields[key])
	case t.Shape == schema.Map:
		w.enter("."+key, schema.Field{Type: t.Elem})
	case t.Shape == schema.Any, t.PreserveUnknown:
		w.enter("."+key, schema.Field{Type: &schema.Type{}})
	case t.IsScalar():
		return fmt.Sprintf("%s is of type %s and has no fields", w.place(), t.Shape)
	default:
		return fmt.Sprintf("%s has no field %.80q%s", w.place(), key, similarField(t, key))
	}
	return ""
}

func (w *walk) enter(step string, field schema.Field) {
	left := w.field
	if w.ownedWith == "" && left.Type.Topology == schema.Atomic {
		w.ownedWith = string(w.path)
	}
	merged := strings.HasPrefix(left.PatchStrategy, "merge")
	if w.replacedWith == "" && (left.PatchStrategy == "replace" || left.Type.Shape == schema.List && !merged) {
		w.replacedWith = string(w.path)
	}
	if w.kind.Custom != nil {
		field.PatchStrategy, field.PatchMergeKey = "", "" // those of its metadata go unused
	}
	w.field, w.path = field, append(w.path, step...)
}

func (w *walk) place() string {
	if len(w.path) == 0 {
		return "the kind"
	}
	return string(w.path)
}

// leadingKey returns the key of t that path starts with.
func leadingKey(t *schema.Type, path string) string {
	if t.Shape != schema.Map {
		if name := leadingField(t, path); name != "" {
			return name
		}
		return path[:strings.IndexAny(path+".", ".[")]
	}
	value := innermostItem(t.Elem)
	for i := range len(path) {
		if path[i] == '[' && !t.Elem.IsScalar() || path[i] == '.' && (value.Shape == schema.Map || leadingField(value, path[i+1:]) != "") {
			return path[:i]
		}
	}
	return path
}

// leadingField returns the longest name of a field of t that path starts with. A custom resource
// may declare one that has dots.
func leadingField(t *schema.Type, path string) string {
	longest := ""
	for name := range t.Fields {
		if _, found := fieldset.CutName(path, name); found && len(name) > len(longest) {
			longest = name
		}
	}
	return longest
}

// innermostItem returns t itself unless it is a list. The bound is for a list that is its own item.
func innermostItem(t *schema.Type) *schema.Type {
	for depth := 0; t.Shape == schema.List && depth < schema.MaxDepth; depth++ {
		t = t.Elem
	}
	return t
}

func similarField(t *schema.Type, key string) string {
	if name := t.ClosestField(key, schema.MaxTypos); name != "" {
		return fmt.Sprintf(" (did you mean %q?)", name)
	}
	return ""
}
