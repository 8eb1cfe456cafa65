package fieldset

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Path leads from the root of an object to a field.
type Path []Step

// Fields is the path through the named fields.
func Fields(names ...string) Path {
	path := make(Path, len(names))
	for i, name := range names {
		path[i] = Field(name)
	}
	return path
}

// String spells the path as conflicts do: .spec.containers[name="web"].image.
func (p Path) String() string {
	var text strings.Builder
	for _, step := range p {
		text.WriteString(step.String())
	}
	return text.String()
}

// Child returns a new path, one step longer.
func (p Path) Child(step Step) Path { return append(slices.Clip(p), step) }

// HasPrefix reports whether p is at or below prefix.
func (p Path) HasPrefix(prefix Path) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// Type returns the type that the path leads to from root, or nil.
func (p Path) Type(root *schema.Type) *schema.Type {
	for _, step := range p {
		root = step.Type(root)
	}
	return root
}

// Value returns what the path leads to in content of type t. Of items with one key it takes the
// first. Each step into a list scans it: to visit many items, use [Children].
func (p Path) Value(t *schema.Type, content any) (value any, found bool) {
	for _, step := range p {
		if content, found = step.Value(t, content); !found {
			return nil, false
		}
		t = step.Type(t)
	}
	return content, true
}

// Value returns what the step leads to in parent, which is of type t.
func (s Step) Value(t *schema.Type, parent any) (value any, found bool) {
	if name, ok := s.Field(); ok {
		value, found = object.AsMap(parent)[name]
		return value, found
	}
	list, _ := parent.([]any)
	if index := s.Find(t, list); index >= 0 {
		return list[index], true
	}
	return nil, false
}

// Find returns the index of the first item that the step leads to in a list of type t, or -1.
func (s Step) Find(t *schema.Type, list []any) int {
	if index, ok := s.Index(); ok {
		if index < 0 || index >= len(list) {
			return -1
		}
		return index
	}
	if Associative(t) {
		return slices.IndexFunc(list, func(item any) bool {
			step, _ := Identify(t, item)
			return step == s
		})
	}
	if member, ok := s.Member(); ok {
		return slices.IndexFunc(list, func(item any) bool { return object.Equal(item, member) })
	}
	keys := s.Keys()
	return slices.IndexFunc(list, func(item any) bool { return hasKeys(t, item, keys) })
}

func hasKeys(list *schema.Type, item any, keys map[string]any) bool {
	for name, want := range keys {
		if key, found := keyOf(list, object.AsMap(item), name); !found || !object.Equal(key, want) {
			return false
		}
	}
	return len(keys) > 0
}

// Children yields the entries of a map in the order of their keys, or the items of a list in
// theirs, whether or not t is atomic.
func Children(t *schema.Type, value any) iter.Seq2[Step, any] {
	return func(yield func(Step, any) bool) {
		switch value := value.(type) {
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				if !yield(Field(name), value[name]) {
					return
				}
			}
		case []any:
			for i, item := range value {
				if !yield(Item(t, item, i), item) {
					return
				}
			}
		}
	}
}

// Divisible reports whether value, of type t, has children with owners of their own.
func Divisible(t *schema.Type, value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) > 0 && Granular(t)
	case []any:
		return len(value) > 0 && Associative(t)
	default:
		return false
	}
}
