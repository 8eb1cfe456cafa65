package manifest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubeapply/kubeapply/internal/object"
)

// kubectl decodes the head of every document into Go types before it sends anything. The types
// are spelled out here so that the answer names the key, and is the same on any apimachinery.

// A check says what is wrong with a value that is not null, and at which keys below it.
type check func(value any) (path []string, problem string)

func headMisfit(content map[string]any) (path []string, problem string) {
	return isStruct(content, func(key string) check {
		switch key {
		case "apiVersion":
			return isString
		case "metadata":
			return func(value any) ([]string, string) { return isStruct(value, metadataField) }
		}
		return nil
	})
}

func isLabelOrAnnotation(path []string) bool {
	return len(path) == 3 && (path[1] == "labels" || path[1] == "annotations")
}

func metadataField(key string) check {
	switch key {
	case "name", "generateName", "namespace", "selfLink", "uid", "resourceVersion":
		return isString
	case "generation", "deletionGracePeriodSeconds":
		return is[int64]("a whole number; remove any quotes")
	case "creationTimestamp", "deletionTimestamp":
		return isTime
	case "labels", "annotations":
		return func(value any) ([]string, string) { return isStruct(value, func(string) check { return isString }) }
	case "finalizers":
		return listOf(isString)
	case "ownerReferences":
		return listOf(func(value any) ([]string, string) { return isStruct(value, ownerField) })
	case "managedFields":
		return listOf(func(value any) ([]string, string) { return isStruct(value, managedField) })
	}
	return nil
}

func ownerField(key string) check {
	switch key {
	case "apiVersion", "kind", "name", "uid":
		return isString
	case "controller", "blockOwnerDeletion":
		return is[bool]("a boolean; write true or false, without quotes")
	}
	return nil
}

func managedField(key string) check {
	switch key {
	case "apiVersion", "manager", "operation", "fieldsType", "subresource":
		return isString
	case "time":
		return isTime
	}
	return nil
}

func is[T any](wanted string) check {
	return func(value any) ([]string, string) {
		if _, ok := value.(T); !ok {
			return nil, "this is read as " + object.TypeName(value) + ", not " + wanted
		}
		return nil, ""
	}
}

func isString(value any) ([]string, string) { return is[string]("a string; quote this value")(value) }

func isTime(value any) ([]string, string) {
	text, _ := value.(string)
	if _, err := time.Parse(time.RFC3339, text); err != nil {
		return nil, "this is not a time such as 2025-01-31T12:00:00Z; correct or remove it"
	}
	return nil, ""
}

func listOf(item check) check {
	return func(value any) ([]string, string) {
		list, ok := value.([]any)
		if !ok {
			return is[[]any](`a list; start each item with "-"`)(value)
		}
		for i, value := range list {
			if value == nil {
				continue
			}
			if path, problem := item(value); problem != "" {
				return nil, joinParts(slices.Concat([]string{fmt.Sprintf("item %d", i+1)}, path, []string{problem})...)
			}
		}
		return nil, ""
	}
}

// isStruct checks each key of a map that fieldOf has a check for.
func isStruct(value any, fieldOf func(key string) check) ([]string, string) {
	m, ok := value.(map[string]any)
	if !ok {
		return is[map[string]any](`a map; write "key: value" lines, with a space after the colon and no "-"`)(value)
	}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if fits := fieldOf(key); fits != nil && m[key] != nil {
			if path, problem := fits(m[key]); problem != "" {
				return append([]string{key}, path...), problem
			}
		}
	}
	return nil, ""
}
