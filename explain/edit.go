package explain

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
)

// edited returns a manifest in which the field has this value, or is gone, as a person would edit
// it: missing parents are added, and those left empty are removed. It shares memory with manifest.
func edited(manifest object.Map, f *field, value slot) object.Map {
	var chain []*field
	for at := f; at.parent != nil; at = at.parent {
		chain = append(chain, at)
	}
	slices.Reverse(chain)
	if key, _ := f.step.Field(); len(chain) == 2 && chain[0].is("data") && manifest.Has("stringData", key) {
		written := &field{parent: chain[0].parent, step: fieldset.Field("stringData")}
		manifest = edited(manifest, &field{parent: written, step: f.step}, slot{})
	}
	return object.AsMap(editBelow(slotOf(manifest), chain, value).value)
}

func editBelow(parent slot, chain []*field, value slot) slot {
	if len(chain) == 0 {
		return value
	}
	if !parent.filled() && !value.present {
		return parent
	}
	if name, named := chain[0].step.Field(); named {
		return editEntry(parent, name, chain, value)
	}
	return editItem(parent, chain, value)
}

func editEntry(parent slot, name string, chain []*field, value slot) slot {
	entries := map[string]any{}
	maps.Copy(entries, object.AsMap(parent.value))
	var child slot
	child.value, child.present = entries[name]
	if child = editBelow(child, chain[1:], value); child.present {
		entries[name] = child.value
	} else {
		delete(entries, name)
	}
	return slot{entries, len(entries) > 0}
}

func editItem(parent slot, chain []*field, value slot) slot {
	item, items := chain[0], slices.Clone(parent.list())
	at := item.step.Find(item.parent.typ, items)
	if at < 0 && !value.present {
		return parent
	}
	if at < 0 {
		at, items = len(items), append(items, item.step.Keys())
	}
	child := editBelow(slot{items[at], true}, chain[1:], value)
	if child.present && (value.present || !chain[1].isKey()) {
		items[at] = child.value
	} else {
		items = slices.Delete(items, at, at+1)
	}
	return slot{items, len(items) > 0}
}

// isKey reports whether the field is one by which its list knows the item.
func (f *field) isKey() bool {
	name, _ := f.step.Field()
	_, isKey := f.parent.step.Keys()[name]
	return isKey
}

// removal returns the JSON patch that removes fields from the live object. It first tests the keys
// of each list item on the way, because the list may have changed by the time that it is sent.
func removal(fields []*field) []any {
	var tests, removals []any
	var indices []int
	tested := map[string]bool{}
	test := func(pointer string, value any) {
		if !tested[pointer] {
			tested[pointer], tests = true, append(tests, map[string]any{"op": "test", "path": pointer, "value": value})
		}
	}
	for _, f := range fields {
		pointer, index := pointerTo(f, test)
		// Later items go first, so that the indices of the others hold.
		at, _ := slices.BinarySearchFunc(indices, index, func(a, b int) int { return b - a })
		indices = slices.Insert(indices, at, index)
		removals = slices.Insert(removals, at, any(map[string]any{"op": "remove", "path": pointer}))
	}
	return append(tests, removals...)
}

// pointerTo returns a live field's JSON pointer, and a rank that is higher for what must go first.
func pointerTo(f *field, test func(pointer string, value any)) (pointer string, rank int) {
	if f.parent == nil {
		return "", 0
	}
	escape := strings.NewReplacer("~", "~0", "/", "~1").Replace
	pointer, _ = pointerTo(f.parent, test)
	const depthRank = 1 << 20
	rank = len(f.path()) * depthRank
	if name, named := f.step.Field(); named {
		return pointer + "/" + escape(name), rank
	}
	index := f.step.Find(f.parent.typ, f.parent.before.list())
	pointer += "/" + strconv.Itoa(index)
	if member, isMember := f.step.Member(); isMember {
		test(pointer, member)
	}
	for _, key := range slices.Sorted(maps.Keys(f.step.Keys())) {
		if value, stored := object.AsMap(f.before.value)[key]; stored {
			test(pointer+"/"+escape(key), value)
		}
	}
	return pointer, rank + index
}
