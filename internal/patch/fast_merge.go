package patch

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// This file and fast_diff.go are the fast path around strategicpatch, which searches a list
// once for each of its items. They take well-formed input only: every merged list has keys of the
// schema's type, each once, and directives stand where kubectl puts them. On anything else they
// report false, and strategicpatch decides. fast_test.go holds them equal to it.

// index returns the position of each key in a merged list, and whether each item has a key of its own.
func (m member) index(list []any) (map[any]int, bool) {
	keyType := m.typ.Item()
	if m.mergeKey != "" {
		keyType = keyType.Child(m.mergeKey)
	}
	numeric := m.mergeKey != "" && keyType != nil && keyType.Shape == schema.Integer
	positions := make(map[any]int, len(list))
	for i, item := range list {
		key := m.keyOf(item)
		if numeric && !is[int64](key) || !numeric && !is[string](key) {
			return nil, false
		}
		positions[key] = i
	}
	return positions, len(positions) == len(list)
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

// fastMerge applies a strategic merge patch. The result shares memory with live and patch.
func fastMerge(t *schema.Type, live, patch map[string]any) (map[string]any, bool) {
	merged, ok := retained(live, patch)
	if !ok {
		return nil, false
	}
	var removals []string
	for key, value := range patch {
		switch {
		case key == retainKeysKey:
		case strings.HasPrefix(key, orderPrefix+"/"):
			ok = mergeOrdered(t, merged, patch, key[len(orderPrefix)+1:])
		case strings.HasPrefix(key, removePrefix+"/"):
			removals = append(removals, key[len(removePrefix)+1:])
		case isDirective(key):
			ok = false
		case is[[]any](value) && patch[orderPrefix+"/"+key] != nil: // mergeOrdered takes it
		default:
			ok = mergeEntry(memberOf(t, key), merged, key, value)
		}
		if !ok {
			return nil, false
		}
	}
	for _, key := range removals {
		if !removeValues(memberOf(t, key), merged, key, patch[removePrefix+"/"+key]) {
			return nil, false
		}
	}
	return merged, true
}

// retained returns a shallow copy of live, less the entries that the patch's $retainKeys omits.
func retained(live, patch map[string]any) (map[string]any, bool) {
	directive, found := patch[retainKeysKey]
	if !found {
		kept := make(map[string]any, len(live))
		maps.Copy(kept, live)
		return kept, true
	}
	names, isList := directive.([]any)
	retain, ok := member{}.index(names)
	if !isList || !ok {
		return nil, false
	}
	for key, value := range patch {
		if _, named := retain[key]; !named && value != nil && !isDirective(key) {
			return nil, false
		}
	}
	kept := make(map[string]any, len(names))
	for key, value := range live {
		if _, named := retain[key]; named {
			kept[key] = value
		}
	}
	return kept, true
}

func mergeEntry(field member, into map[string]any, key string, value any) (ok bool) {
	liveMap, liveIsMap := into[key].(map[string]any)
	liveList, liveIsList := into[key].([]any)
	patchMap, patchIsMap := value.(map[string]any)
	patchList, patchIsList := value.([]any)
	bothMaps, bothLists := liveIsMap && patchIsMap, liveIsList && patchIsList
	switch {
	case value == nil:
		delete(into, key)
		return true
	case !bothMaps && !bothLists:
		into[key], ok = withoutNulls(value)
	case field.typ == nil:
	case bothMaps && !field.replaces():
		into[key], ok = fastMerge(field.typ, liveMap, patchMap)
	case bothLists && field.merges():
		into[key], ok = mergeList(field, liveList, patchList, nil)
	default:
		into[key], ok = value, true
	}
	return ok
}

// withoutNulls copies a value that the patch adds whole, in which there is nothing to delete.
func withoutNulls(value any) (_ any, ok bool) {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, entry := range value {
			if entry == nil {
				continue
			}
			if copied[key], ok = withoutNulls(entry); !ok || key == directiveKey {
				return nil, false
			}
		}
		return copied, true
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			if copied[i], ok = withoutNulls(item); !ok {
				return nil, false
			}
		}
		return copied, true
	default:
		return value, true
	}
}

// mergeOrdered merges the list under key, for which the patch has a $setElementOrder.
func mergeOrdered(t *schema.Type, into, patch map[string]any, key string) (ok bool) {
	field := memberOf(t, key)
	live, _ := into[key].([]any)
	order, _ := patch[orderPrefix+"/"+key].([]any)
	value, patched := patch[key]
	items, isList := value.([]any)
	if _, exists := into[key]; !exists && !patched && field.merges() && len(order) > 0 {
		return true
	}
	if !field.merges() || len(live) == 0 || len(order) == 0 || patched && !isList {
		return false
	}
	into[key], ok = mergeList(field, live, items, order)
	return ok
}

func removeValues(field member, from map[string]any, key string, directive any) bool {
	live, liveIsList := from[key].([]any)
	values, isList := directive.([]any)
	unwanted, ok := field.index(values)
	if _, liveOK := field.index(live); !liveIsList || !isList || !ok || !liveOK || !field.merges() || field.mergeKey != "" {
		return false
	}
	from[key] = slices.DeleteFunc(slices.Clone(live), func(item any) bool {
		_, found := unwanted[item]
		return found
	})
	return true
}

// mergeList merges a patch's items into a live list. The items that order names, or without one
// the patch's, come in that order, and the other live items keep their places among them.
func mergeList(field member, live, patch, order []any) ([]any, bool) {
	positions, liveOK := field.index(live)
	if _, ok := field.index(patch); !ok || !liveOK {
		return nil, false
	}
	items, changes, ok := mergeItems(field, live, positions, patch)
	if !ok {
		return nil, false
	}
	// strategicpatch sees as many new items in the live order as it deleted, for they take the
	// freed slots of the slice that it reads that order from. It does so only given an order.
	placed := len(live)
	if order == nil {
		order = changes
	} else {
		for _, item := range items {
			if item == nil {
				placed++
			}
		}
	}
	ranks, ok := field.index(order)
	if !ok || !inOrder(field, changes, ranks) {
		return nil, false
	}
	var named, others []int
	for _, entry := range order {
		if at, found := positions[field.keyOf(entry)]; found && items[at] != nil {
			named = append(named, at)
		}
	}
	for at, item := range items {
		if item != nil {
			if _, found := ranks[field.keyOf(item)]; !found {
				others = append(others, at)
			}
		}
	}
	return interleave(items, named, others, placed), true
}

// mergeItems returns the live items, merged in place and nil where deleted, and then the new ones,
// which it adds to positions. changes is the patch without its deletions.
func mergeItems(field member, live []any, positions map[any]int, patch []any) (items, changes []any, ok bool) {
	items = slices.Clone(live)
	for _, item := range patch {
		key := field.keyOf(item)
		at, exists := positions[key]
		if directive, found := object.AsMap(item)[directiveKey]; found {
			if directive != "delete" {
				return nil, nil, false
			}
			if exists {
				items[at] = nil
			}
			continue
		}
		changes = append(changes, item)
		if !exists {
			positions[key] = len(items)
			items = append(items, item)
		} else if field.mergeKey != "" {
			if items[at], ok = fastMerge(field.typ.Item(), object.AsMap(live[at]), object.AsMap(item)); !ok {
				return nil, nil, false
			}
		}
	}
	return items, changes, true
}

// inOrder reports whether every item has a rank, and a higher one than the item before it.
func inOrder(field member, items []any, ranks map[any]int) bool {
	last := -1
	for _, item := range items {
		rank, found := ranks[field.keyOf(item)]
		if !found || rank < last {
			return false
		}
		last = rank
	}
	return true
}

// interleave joins two runs of positions in items. One of the others goes ahead of the next named
// item only if it stood ahead of it before; items from placed on stood nowhere.
func interleave(items []any, named, others []int, placed int) []any {
	joined := make([]any, 0, len(named)+len(others))
	for len(named)+len(others) > 0 {
		if len(named) == 0 || len(others) > 0 && others[0] < named[0] && named[0] < placed {
			joined, others = append(joined, items[others[0]]), others[1:]
		} else {
			joined, named = append(joined, items[named[0]]), named[1:]
		}
	}
	return joined
}
