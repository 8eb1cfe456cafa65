package fieldmanager

import (
	"maps"
	"slices"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// A write seldom touches more than a few fields, and SMD's cost goes by the size of the
// objects. So it is shown a view of them, without the fields that are settled:
//
//   - a field with the same value on both sides, of which the applier drops nothing, and
//   - in an apply, a field that the applier neither sets now nor owned before.
//
// Such a field cannot change, conflict or be pruned. What SMD makes of the view is put back
// among the settled fields. The order of items is no part of a view: see order.go.

// missing is the value of a field that is not there. nil is null.
type missing struct{}

// view is what SMD sees of one value.
type view struct {
	live, next any
	// parts holds the children that are shown. It is nil where the value is shown whole.
	parts map[fieldset.Step]*view
}

// sides is one place in a write.
type sides struct {
	t          *schema.Type
	live, next any
	// owned and wanted are the applier's fields here, before and after.
	owned, wanted fieldset.Tree
}

type viewer struct {
	// merges is true for an apply, where a field that next lacks stays unless it was dropped.
	merges bool
	// unowned lists what the request cannot own. A field that holds one of these is not split.
	unowned [][]string
}

// root returns the view of two objects that have no duplicates.
func (v viewer) root(s sides) *view {
	if shown := v.fields(s, v.unowned); shown != nil {
		return shown
	}
	return &view{live: map[string]any{}, next: map[string]any{}, parts: map[fieldset.Step]*view{}}
}

// of returns the view of a value, or nil if it is settled.
func (v viewer) of(s sides, split bool) *view {
	if split && fieldset.Divisible(s.t, s.live) && fieldset.Divisible(s.t, s.next) {
		if _, isList := s.live.([]any); isList {
			return v.items(s)
		}
		return v.fields(s, nil)
	}
	if s.next == (missing{}) && v.merges {
		if s.owned == nil {
			return nil
		}
	} else if object.Equal(s.live, s.next) && s.wanted.Covers(s.owned) {
		return nil
	}
	return &view{live: s.live, next: s.next}
}

func (v viewer) fields(s sides, unowned [][]string) *view {
	live, next := object.AsMap(s.live), object.AsMap(s.next)
	var shown *view
	visit := func(name string, liveValue, nextValue any) {
		split := !slices.ContainsFunc(unowned, func(path []string) bool { return path[0] == name })
		part := v.of(sides{s.t.Child(name), liveValue, nextValue, s.owned.Field(name), s.wanted.Field(name)}, split)
		if part == nil {
			return
		}
		if shown == nil {
			// An empty map in next keeps the applier the owner of this one, as its settled fields do.
			shown = &view{live: map[string]any{}, next: map[string]any{}, parts: map[fieldset.Step]*view{}}
		}
		shown.parts[fieldset.Field(name)] = part
		shown.set(name, part.live, part.next)
	}
	for name, value := range next {
		visit(name, fieldOf(live, name), value)
	}
	for name, value := range live {
		if _, visited := next[name]; !visited {
			visit(name, value, missing{})
		}
	}
	return shown
}

func (shown *view) set(name string, live, next any) {
	if live != (missing{}) {
		object.AsMap(shown.live)[name] = live
	}
	if next != (missing{}) {
		object.AsMap(shown.next)[name] = next
	}
}

func fieldOf(m object.Map, name string) any {
	if value, found := m[name]; found {
		return value
	}
	return missing{}
}

func (v viewer) items(s sides) *view {
	live, next := indexItems(s.t, s.live), indexItems(s.t, s.next)
	if slices.ContainsFunc(next.items, func(item any) bool { return leavesOutKeys(s.t, item) }) {
		return v.of(s, false)
	}
	var shown *view
	visit := func(step fieldset.Step) {
		liveItem, nextItem := live.item(step), next.item(step)
		part := v.of(sides{s.t.Elem, liveItem, nextItem, s.owned.Child(step), s.wanted.Child(step)}, true)
		if part == nil {
			return
		}
		if part.parts != nil {
			for _, key := range s.t.Keys {
				part.set(key, fieldOf(object.AsMap(liveItem), key), fieldOf(object.AsMap(nextItem), key))
			}
		}
		if shown == nil {
			// Null in next keeps the applier the owner of this list, which an empty one would not.
			shown = &view{parts: map[fieldset.Step]*view{}}
		}
		shown.parts[step] = part
		shown.live, shown.next = appendItem(shown.live, part.live), appendItem(shown.next, part.next)
	}
	for _, step := range next.steps {
		visit(step)
	}
	for _, step := range live.steps {
		if !next.has(step) {
			visit(step)
		}
	}
	return shown
}

// leavesOutKeys reports whether an item leaves every key to its default. Pruning could leave nothing
// of such an item in a view, and SMD would then drop it.
func leavesOutKeys(list *schema.Type, item any) bool {
	return len(list.Keys) > 0 && !slices.ContainsFunc(list.Keys, func(key string) bool { return object.AsMap(item)[key] != nil })
}

func appendItem(list, item any) any {
	if item == (missing{}) {
		return list
	}
	items, _ := list.([]any)
	return append(items, item)
}

// within returns the part of a manager's fields that is in the view, or nil for none.
func (shown *view) within(fields fieldset.Tree) fieldset.Tree {
	if shown.parts == nil {
		return fields
	}
	var part fieldset.Tree
	for key := range fields {
		step := fieldset.Step(key)
		if child := shown.parts[step]; child != nil {
			part = part.With(step, child.within(fields.Child(step)), fields.Child(step).Member())
		}
	}
	return part
}

// restore returns live with SMD's result in place of what was shown. Items come in any order.
func (shown *view) restore(t *schema.Type, live, result any) any {
	if shown == nil || shown.parts == nil {
		return result
	}
	if _, isList := live.([]any); isList {
		return shown.restoreItems(t, indexItems(t, live), indexItems(t, result))
	}
	fields := maps.Clone(object.AsMap(live))
	for step, part := range shown.parts {
		name, _ := step.Field()
		if value, kept := object.AsMap(result)[name]; kept {
			fields[name] = part.restore(t.Child(name), fields[name], value)
		} else {
			delete(fields, name)
		}
	}
	return map[string]any(fields)
}

func (shown *view) restoreItems(t *schema.Type, live, result itemIndex) []any {
	items := make([]any, 0, len(live.items)+len(result.items))
	for i, step := range live.steps {
		if shown.parts[step] == nil {
			items = append(items, live.items[i])
		}
	}
	for i, step := range result.steps {
		items = append(items, shown.parts[step].restore(t.Elem, live.item(step), result.items[i]))
	}
	return items
}
