package patch

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// fastThreeWay makes a strategic merge patch of two halves: what desired drops from original,
// and what it adds to or changes in live. The result shares memory with desired.
func fastThreeWay(t *schema.Type, original, live, desired map[string]any) (map[string]any, bool) {
	if hasDirective(desired) || hasDirective(original) {
		return nil, false
	}
	changes, ok := changesOnly.diff(t, live, desired, false)
	if !ok {
		return nil, false
	}
	deletions, ok := deletionsOnly.diff(t, original, desired, false)
	if !ok {
		return nil, false
	}
	return combine(t, deletions, changes), true
}

func hasDirective(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for key, entry := range value {
			if isDirective(key) || hasDirective(entry) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, hasDirective)
	}
	return false
}

// half says which differences a diff reports.
type half bool

const (
	changesOnly   half = false
	deletionsOnly half = true
)

// entries is a patch in the making. It stays nil while there is nothing to say.
type entries map[string]any

func (e *entries) set(key string, value any) {
	if *e == nil {
		*e = entries{}
	}
	(*e)[key] = value
}

func (e *entries) setList(key string, list []any) {
	if len(list) > 0 {
		e.set(key, list)
	}
}

func (h half) diff(t *schema.Type, from, to map[string]any, retainKeys bool) (map[string]any, bool) {
	var patch entries
	for key, value := range to {
		old, found := from[key]
		switch {
		case is[map[string]any](old) && is[map[string]any](value), is[[]any](old) && is[[]any](value):
			if !h.diffEntry(&patch, memberOf(t, key), key, old, value) {
				return nil, false
			}
		case h == changesOnly && (!found || !object.Equal(old, value)):
			patch.set(key, value)
		}
	}
	dropsValue := false
	if h == deletionsOnly || retainKeys {
		for key, old := range from {
			if _, kept := to[key]; !kept {
				dropsValue = dropsValue || old != nil
				if h == deletionsOnly {
					patch.set(key, nil)
				}
			}
		}
	}
	if retainKeys && (len(patch) > 0 || dropsValue) {
		patch.setList(retainKeysKey, keysWithValues(to))
	}
	return patch, true
}

func keysWithValues(m map[string]any) []any {
	var keys []any
	for key, value := range m {
		if value != nil {
			keys = append(keys, key)
		}
	}
	return sortedAsText(keys)
}

// diffEntry compares two maps or two lists.
func (h half) diffEntry(patch *entries, field member, key string, from, to any) (ok bool) {
	fromList, _ := from.([]any)
	toList, isList := to.([]any)
	switch {
	case field.typ == nil:
		return object.Equal(from, to)
	case isList && field.merges():
		return h.diffList(patch, field, key, fromList, toList)
	case !isList && !field.replaces():
		inner, ok := h.diff(field.typ, object.AsMap(from), object.AsMap(to), field.retains())
		if len(inner) > 0 {
			patch.set(key, inner)
		}
		return ok
	case h == changesOnly && (!isList || !object.Equal(from, to)):
		patch.set(key, to)
	}
	return true
}

func (h half) diffList(patch *entries, field member, key string, from, to []any) bool {
	if len(from) == 0 {
		if h == changesOnly {
			patch.setList(key, to)
		}
		return true
	}
	before, fromOK := field.index(from)
	after, toOK := field.index(to)
	if !fromOK || !toOK {
		return false
	}
	items, ok := h.diffItems(field, from, before, to)
	var dropped []any
	if h == deletionsOnly {
		dropped = droppedKeys(before, after)
	}
	if len(items)+len(dropped) > 0 || h == changesOnly && !sameOrder(field, from, to) {
		patch.setList(orderPrefix+"/"+key, orderOf(field, to))
	}
	if field.mergeKey == "" {
		patch.setList(removePrefix+"/"+key, dropped)
	} else {
		for _, value := range dropped {
			items = append(items, map[string]any{field.mergeKey: value, directiveKey: "delete"})
		}
	}
	patch.setList(key, items)
	return ok
}

// diffItems returns the patch for each item of to that needs one.
func (h half) diffItems(field member, from []any, before map[any]int, to []any) (items []any, ok bool) {
	for _, item := range to {
		key := field.keyOf(item)
		at, found := before[key]
		if !found && h == changesOnly {
			items = append(items, item)
		}
		if !found || field.mergeKey == "" {
			continue
		}
		inner, ok := h.diff(field.typ.Item(), object.AsMap(from[at]), object.AsMap(item), field.retains())
		if !ok {
			return nil, false
		}
		if len(inner) > 0 {
			inner[field.mergeKey] = key
			items = append(items, inner)
		}
	}
	return items, true
}

func droppedKeys(before, after map[any]int) []any {
	var keys []any
	for key := range before {
		if _, kept := after[key]; !kept {
			keys = append(keys, key)
		}
	}
	return sortedAsText(keys)
}

// sameOrder reports whether two lists have the same keys in the same order. strategicpatch sorts a
// list of scalars before it looks, so an unsorted one is sent on every apply.
func sameOrder(field member, from, to []any) bool {
	if field.mergeKey == "" {
		from = sortedAsText(slices.Clone(from))
	}
	return slices.EqualFunc(from, to, func(a, b any) bool { return field.keyOf(a) == field.keyOf(b) })
}

func orderOf(field member, list []any) []any {
	if field.mergeKey == "" {
		return list
	}
	order := make([]any, len(list))
	for i, item := range list {
		order[i] = map[string]any{field.mergeKey: field.keyOf(item)}
	}
	return order
}

// sortedAsText sorts scalars in place as strategicpatch does: 1000 comes before 80.
func sortedAsText(values []any) []any {
	slices.SortFunc(values, func(a, b any) int { return cmp.Compare(asText(a), asText(b)) })
	return values
}

func asText(value any) string {
	if text, isString := value.(string); isString {
		return text
	}
	return fmt.Sprint(value)
}

// combine adds the changes to the deletions, which it may change and returns.
func combine(t *schema.Type, deletions entries, changes map[string]any) map[string]any {
	for key, change := range changes {
		field := memberOf(t, key)
		switch deletion := deletions[key].(type) {
		case map[string]any:
			change = combine(field.typ, deletion, object.AsMap(change))
		case []any:
			if changed, _ := change.([]any); !isDirective(key) {
				order, _ := deletions[orderPrefix+"/"+key].([]any)
				change = combineItems(field, deletion, changed, order)
			}
		}
		deletions.set(key, change)
	}
	return deletions
}

// combineItems lists the items of both halves in order, and then the delete directives.
func combineItems(field member, deletions, changes, order []any) []any {
	var items []any
	take := func(list *[]any, key any) map[string]any {
		if len(*list) == 0 || field.keyOf((*list)[0]) != key {
			return nil
		}
		item := object.AsMap((*list)[0])
		*list = (*list)[1:]
		return item
	}
	for _, entry := range order {
		key := field.keyOf(entry)
		if item := combine(field.typ.Item(), take(&deletions, key), take(&changes, key)); item != nil {
			items = append(items, item)
		}
	}
	return append(items, deletions...)
}
