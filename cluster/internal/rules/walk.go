package rules

import (
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// route leads from a type to the structs inside it that a table has an entry for. Following one
// skips the rest of an object, which is most of it. A nil route leads nowhere.
type route[E any] struct {
	entry  *E
	fields []branch[E]
	// elem is the route of a list's items or a map's values.
	elem *route[E]
}

type branch[E any] struct {
	name  string
	route *route[E]
}

// routeTo builds the route from root. entryOf gives nil for a type of no interest.
func routeTo[E any](root *schema.Type, entryOf func(*schema.Type) *E) *route[E] {
	built := map[*schema.Type]*route[E]{}
	var build func(*schema.Type) *route[E]
	build = func(t *schema.Type) *route[E] {
		if t == nil || t.Fields == nil && t.Elem == nil {
			return nil
		}
		if r, found := built[t]; found {
			return r
		}
		r := &route[E]{entry: entryOf(t)}
		built[t] = r // a type that contains itself finds this, and so keeps it
		r.elem = build(t.Elem)
		for name, field := range t.Fields {
			if next := build(field.Type); next != nil {
				r.fields = append(r.fields, branch[E]{name, next})
			}
		}
		if r.entry == nil && r.elem == nil && r.fields == nil {
			built[t] = nil
		}
		return built[t]
	}
	return build(root)
}

// follow visits parents first, so that what a visit adds is visited too.
func (r *route[E]) follow(value any, visit func(*E, object.Map)) {
	if r == nil {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		if r.entry != nil && value != nil {
			visit(r.entry, value)
		}
		for _, field := range r.fields {
			field.route.follow(value[field.name], visit)
		}
		if r.elem != nil {
			for _, child := range value {
				r.elem.follow(child, visit)
			}
		}
	case []any:
		for _, item := range value {
			r.elem.follow(item, visit)
		}
	}
}
