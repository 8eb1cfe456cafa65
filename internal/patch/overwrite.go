package patch

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// dropOrder removes each $setElementOrder from a patch, as a new order is no conflict, and with it
// the maps and items that were there only to hold one. It reports whether it removed anything.
func dropOrder(patch map[string]any) (dropped bool) {
	for key, value := range patch {
		emptied := strings.HasPrefix(key, orderPrefix)
		if inner := object.AsMap(value); dropOrder(inner) {
			dropped, emptied = true, len(inner) == 0
		}
		if list, _ := value.([]any); !emptied && len(list) > 0 {
			kept := slices.DeleteFunc(list, func(item any) bool { return dropOrder(object.AsMap(item)) && len(object.AsMap(item)) == 1 })
			patch[key] = kept
			dropped, emptied = dropped || len(kept) < len(list), len(kept) == 0
		}
		if emptied {
			delete(patch, key)
			dropped = true
		}
	}
	return dropped
}

// conflictInMaps finds a field that two patches set differently. strategicpatch can only say whether
// there is one, and panics on lists that hold null or repeat a value; those count as conflicts.
func conflictInMaps(t *schema.Type, ours, theirs map[string]any) (path string, found bool) {
	if !object.Equal(ours[directiveKey], theirs[directiveKey]) || !object.IsScalar(ours[directiveKey]) {
		return "", true
	}
	for _, key := range slices.Sorted(maps.Keys(ours)) {
		other, both := theirs[key]
		if !both || key == retainKeysKey {
			continue
		}
		if below, found := conflictIn(memberOf(t, key), ours[key], other); found {
			return "." + strings.TrimPrefix(key, removePrefix+"/") + below, true
		}
	}
	return "", false
}

func conflictIn(field member, ours, theirs any) (path string, found bool) {
	ourList, oursIsList := ours.([]any)
	theirList, theirsIsList := theirs.([]any)
	switch {
	case object.IsScalar(ours):
		return "", !object.Equal(ours, theirs)
	case field.typ == nil || object.TypeName(ours) != object.TypeName(theirs):
		return "", true
	case oursIsList && theirsIsList:
		return conflictInLists(field, ourList, theirList)
	case field.replaces():
		return "", false
	default:
		return conflictInMaps(field.typ, object.AsMap(ours), object.AsMap(theirs))
	}
}

func conflictInLists(field member, ours, theirs []any) (path string, found bool) {
	all := slices.Concat(ours, theirs)
	if len(all) == 0 || all[0] == nil || is[[]any](all[0]) || mixed(all) {
		return "", true
	}
	switch {
	case field.merges() && object.IsScalar(all[0]):
		return "", false
	case field.merges():
		return conflictInItems(field, ours, theirs)
	case len(ours) != len(theirs):
		return "", true
	case object.IsScalar(all[0]):
		ours, theirs = slices.Compact(sortedAsText(slices.Clone(ours))), slices.Compact(sortedAsText(slices.Clone(theirs)))
		return "", len(ours) > len(theirs) || !slices.Equal(ours, theirs[:len(ours)])
	}
	for i := range ours {
		if _, found := conflictInMaps(field.typ.Item(), object.AsMap(ours[i]), object.AsMap(theirs[i])); found {
			return "", true
		}
	}
	return "", false
}

// conflictInItems compares the items that share a key. Of several with one key, the last counts.
func conflictInItems(field member, ours, theirs []any) (path string, found bool) {
	byKey := func(list []any) map[string]object.Map {
		items := make(map[string]object.Map, len(list))
		for _, item := range list {
			items[field.step(field.keyOf(item))] = object.AsMap(item)
		}
		return items
	}
	ourItems, theirItems := byKey(ours), byKey(theirs)
	for _, step := range slices.Sorted(maps.Keys(ourItems)) {
		if other, both := theirItems[step]; both {
			if below, found := conflictInMaps(field.typ.Item(), ourItems[step], other); found {
				return step + below, true
			}
		}
	}
	return "", false
}
