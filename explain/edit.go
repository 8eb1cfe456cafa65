package explain

import (
	"maps"
	"slices"
	"strconv"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/jsonpointer"
	"github.com/kubeapply/kubeapply/internal/object"
)

// edited returns a manifest in which each of the fields has a new value, or is gone, as a person would
// edit it: missing parents are added, and those left empty are removed. It shares memory with manifest.
func edited(manifest object.Map, fields []*field, value func(*field) slot) object.Map {
	e := edits{values: map[*field]slot{}, below: map[*field][]*field{}}
	stringData := &field{step: fieldset.Field("stringData")}
	for _, f := range fields {
		e.set(f, value(f))
		// A Secret's key that stayed under stringData would win over the one under data.
		if key, _ := f.step.Field(); f.parent.is("data") && manifest.Has("stringData", key) {
			stringData.parent = f.parent.parent
			e.set(&field{parent: stringData, step: f.step}, slot{})
		}
	}
	return object.AsMap(e.apply(e.root, slotOf(manifest)).value)
}

// edits are new values for some fields of one object. below has the children that lead to them.
type edits struct {
	root   *field
	values map[*field]slot
	below  map[*field][]*field
}

func (e *edits) set(f *field, value slot) {
	for e.values[f] = value; f.parent != nil; f = f.parent {
		if e.below[f.parent] = append(e.below[f.parent], f); len(e.below[f.parent]) > 1 {
			return
		}
	}
	e.root = f
}

// apply returns what becomes of the value that the manifest has for a field.
func (e *edits) apply(f *field, old slot) slot {
	if value, set := e.values[f]; set {
		return value
	}
	if len(e.below[f]) == 0 {
		return old
	}
	edit := e.applyToItems
	if _, named := e.below[f][0].step.Field(); named {
		edit = e.applyToEntries
	}
	if value := edit(f, old); value.present || old.filled() {
		return value
	}
	return old
}

func (e *edits) applyToEntries(f *field, old slot) slot {
	entries := map[string]any{}
	maps.Copy(entries, object.AsMap(old.value))
	for _, child := range e.below[f] {
		name, _ := child.step.Field()
		value, present := entries[name]
		switch value := e.apply(child, slot{value, present}); {
		case value.present:
			entries[name] = value.value
		case child.isKey():
			return slot{} // an item goes with its key
		default:
			delete(entries, name)
		}
	}
	if !old.present && len(entries) > 0 {
		maps.Copy(entries, f.step.Keys())
	}
	return slot{entries, len(entries) > 0}
}

func (e *edits) applyToItems(f *field, old slot) slot {
	pending := map[fieldset.Step]*field{}
	for _, child := range e.below[f] {
		pending[child.step] = child
	}
	var items []any
	keep := func(item slot) {
		if item.present {
			items = append(items, item.value)
		}
	}
	for step, item := range fieldset.Children(f.keyedType(StrategicMerge), old.value) {
		keep(e.apply(pending[step], slot{item, true}))
		delete(pending, step)
	}
	for _, child := range e.below[f] {
		if pending[child.step] != nil {
			keep(e.apply(child, slot{}))
		}
	}
	return slot{items, len(items) > 0}
}

// isKey reports whether the field is one by which its list knows the item.
func (f *field) isKey() bool {
	name, _ := f.step.Field()
	_, isKey := f.parent.step.Keys()[name]
	return isKey
}

// removal returns the JSON patch that removes fields from the live object. The fields are in the
// order of the object.
func removal(fields []*field) []any {
	var removals []any
	var p pointers
	for _, f := range fields {
		removals = append(removals, map[string]any{"op": "remove", "path": p.to(f)})
	}
	slices.Reverse(removals) // later items go first, so that the indices of the others hold
	return append(p.tests, removals...)
}

// replacement returns the JSON patch that gives a field a value, if it still has the live one.
func replacement(f *field, value any) []any {
	var p pointers
	pointer := p.to(f)
	p.test(pointer, f.before.value)
	return append(p.tests, map[string]any{"op": "replace", "path": pointer, "value": value})
}

// pointers spells places in the live object for a JSON patch. That must first test the keys of each
// list item on the way, because the list may have changed by the time that it is sent.
type pointers struct {
	tests []any
	items map[*field]string
}

func (p *pointers) test(pointer string, value any) {
	p.tests = append(p.tests, map[string]any{"op": "test", "path": pointer, "value": value})
}

func (p *pointers) to(f *field) string {
	if f.parent == nil || p.items[f] != "" {
		return p.items[f]
	}
	if name, named := f.step.Field(); named {
		return p.to(f.parent) + "/" + jsonpointer.Escape(name)
	}
	pointer := p.to(f.parent) + "/" + strconv.Itoa(f.liveIndex)
	if p.items == nil {
		p.items = map[*field]string{}
	}
	p.items[f] = pointer
	if member, isMember := f.step.Member(); isMember {
		p.test(pointer, member)
	}
	for _, key := range slices.Sorted(maps.Keys(f.step.Keys())) {
		if value, stored := object.AsMap(f.before.value)[key]; stored {
			p.test(pointer+"/"+jsonpointer.Escape(key), value)
		}
	}
	return pointer
}
