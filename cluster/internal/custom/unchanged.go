package custom

import (
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
)

// storedValue is what stood in a value's place before an update, where that can be told.
type storedValue struct {
	value any
	known bool
}

// field returns what a map had under key. The server pairs old and new only where it has a schema.
func (old storedValue) field(s node, key string) storedValue {
	value, found := object.AsMap(old.value)[key]
	return storedValue{value, found && s.child(key) != nil}
}

// items returns a function that finds what an item of a list was. Only the items of a keyed list
// can be told, and only if they have all their keys.
func (old storedValue) items(s node) func(item any) storedValue {
	oldItems, _ := old.value.([]any)
	if s.listType() != "map" || len(oldItems) == 0 {
		return func(any) storedValue { return storedValue{} }
	}
	keys := s.listKeys()
	byKey := make(map[string]any, len(oldItems))
	for _, item := range slices.Backward(oldItems) {
		if hasScalarKeys(item, keys) {
			byKey[identity(keyFields(item, keys))] = item
		}
	}
	return func(item any) storedValue {
		value, found := byKey[identity(keyFields(item, keys))]
		return storedValue{value, found}
	}
}

func hasScalarKeys(item any, keys []string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool {
		value := object.AsMap(item)[key]
		return value == nil || !object.IsScalar(value)
	})
}

// sameAs reports whether the server takes value for unchanged. It compares pair by pair, so the
// order of a keyed list does not count, and a map with a field that has no schema is never the same.
func (old storedValue) sameAs(s node, value any) bool {
	if !old.known {
		return false
	}
	switch value := value.(type) {
	case map[string]any:
		if before, isMap := old.value.(map[string]any); !isMap || len(before) != len(value) {
			return false
		}
		for key, child := range value {
			if !old.field(s, key).sameAs(s.child(key), child) {
				return false
			}
		}
		return true
	case []any:
		if before, isList := old.value.([]any); isList && len(before) == len(value) && s.listType() == "map" {
			itemBefore := old.items(s)
			return !slices.ContainsFunc(value, func(item any) bool { return !itemBefore(item).sameAs(s.items(), item) })
		}
	}
	return object.Equal(value, old.value)
}
