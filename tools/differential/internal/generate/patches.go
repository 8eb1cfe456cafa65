package generate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
)

// mergePatch gives the JSON merge patch from one object to another.
func mergePatch(from, to map[string]any) map[string]any {
	return diffMaps(from, to, func(_ string, from, to any) any {
		if a, b := object.AsMap(from), object.AsMap(to); a != nil && b != nil {
			return mergePatch(a, b)
		}
		return to
	})
}

func diffMaps(from, to map[string]any, changed func(key string, from, to any) any) map[string]any {
	patch := map[string]any{}
	for key := range from {
		if _, kept := to[key]; !kept {
			patch[key] = nil
		}
	}
	for _, key := range sortedKeys(to) {
		if old, had := from[key]; !had || !object.Equal(old, to[key]) {
			patch[key] = changed(key, old, to[key])
		}
	}
	return patch
}

// strategicPatch gives a patch as a person writes one: without the order of lists, and now and
// then with a directive to replace.
func (m *maker) strategicPatch(from, to map[string]any, n *node) map[string]any {
	return diffMaps(from, to, func(key string, from, to any) any {
		child := n.child(key)
		before, _ := from.([]any)
		after, isList := to.([]any)
		switch a, b := object.AsMap(from), object.AsMap(to); {
		case a != nil && b != nil && key != "metadata" && m.chance(3):
			replacement := object.CopyMap(b)
			replacement["$patch"] = "replace"
			return replacement
		case a != nil && b != nil:
			return m.strategicPatch(a, b, child)
		case isList && child != nil && child.mergeKey != "":
			return m.strategicItems(before, after, child)
		default:
			return to
		}
	})
}

func (m *maker) strategicItems(from, to []any, n *node) []any {
	if m.chance(10) {
		return append(slices.Clone(to), map[string]any{"$patch": "replace"})
	}
	keyOf := func(item any) any { return object.AsMap(item)[n.mergeKey] }
	find := func(list []any, item any) int {
		return slices.IndexFunc(list, func(other any) bool { return object.Equal(keyOf(item), keyOf(other)) })
	}
	items := []any{}
	for _, item := range to {
		if i := find(from, item); i < 0 {
			items = append(items, item)
		} else if patch := m.strategicPatch(object.AsMap(from[i]), object.AsMap(item), n.elem); len(patch) > 0 {
			patch[n.mergeKey] = keyOf(item)
			items = append(items, patch)
		}
	}
	for _, item := range from {
		if find(to, item) < 0 {
			items = append(items, map[string]any{n.mergeKey: keyOf(item), "$patch": "delete"})
		}
	}
	return items
}

// jsonPatch gives the operations that turn one value into another.
func jsonPatch(pointer string, from, to any) []any {
	operations := []any{}
	a, b := object.AsMap(from), object.AsMap(to)
	before, _ := from.([]any)
	after, _ := to.([]any)
	switch {
	case object.Equal(from, to):
	case a != nil && b != nil:
		for _, key := range sortedKeys(mergePatch(a, b)) {
			below := pointer + "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key)
			if value, kept := b[key]; !kept {
				operations = append(operations, map[string]any{"op": "remove", "path": below})
			} else if a.Has(key) {
				operations = append(operations, jsonPatch(below, a[key], value)...)
			} else {
				operations = append(operations, map[string]any{"op": "add", "path": below, "value": value})
			}
		}
	case len(before) > 0 && len(before) == len(after):
		for i := range before {
			operations = append(operations, jsonPatch(pointer+"/"+strconv.Itoa(i), before[i], after[i])...)
		}
	default:
		operations = append(operations, map[string]any{"op": "replace", "path": pointer, "value": to})
	}
	return operations
}
