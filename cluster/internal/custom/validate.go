package custom

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	pathvalidation "k8s.io/apimachinery/pkg/api/validation/path"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/cluster/internal/objectmeta"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Validate checks an object against its schema. old is nil on create; on update, a value that did
// not change may stay invalid, so that a stricter schema does not lock stored objects.
func Validate(kind *schema.Kind, obj, old object.Map) field.ErrorList {
	errs := checkSchema(kind.Custom.Schema, compiled(kind), "", map[string]any(obj), storedValue{map[string]any(old), old != nil})
	errs = append(errs, checkResources(kind.Custom.Schema, map[string]any(obj), nil)...)
	if scale := kind.Custom.Scale; scale != nil {
		errs = append(errs, checkReplicas(obj, scale.SpecReplicas)...)
	}
	return finish(kind, obj, old, errs)
}

// ValidateStatus is [Validate] for a write to the status subresource.
func ValidateStatus(kind *schema.Kind, obj, old object.Map) field.ErrorList {
	var errs field.ErrorList
	status, hasSchema := compiled(kind).Properties["status"]
	if value, found := obj["status"]; found && hasSchema {
		errs = checkSchema(node(kind.Custom.Schema).child("status"), &status, "status", value, storedValue{old["status"], true}) // so a null passes where there was none
	}
	return finish(kind, obj, old, errs)
}

func finish(kind *schema.Kind, obj, old object.Map, errs field.ErrorList) field.ErrorList {
	if scale := kind.Custom.Scale; scale != nil {
		errs = append(errs, checkReplicas(obj, scale.StatusReplicas)...)
		errs = append(errs, checkSelector(obj, scale.LabelSelector)...)
	}
	if repeats := repeatedItems(kind, obj); len(repeats) > 0 && len(repeatedItems(kind, old)) == 0 {
		errs = append(errs, repeats...)
	}
	return inOrder(errs)
}

// inOrder makes the faults of a walk over maps repeatable.
func inOrder(errs field.ErrorList) field.ErrorList {
	slices.SortStableFunc(errs, func(a, b *field.Error) int {
		return cmp.Or(strings.Compare(a.Field, b.Field), strings.Compare(a.Detail, b.Detail))
	})
	return errs
}

// walk visits each map and list that has a schema.
func walk(s node, value any, path *field.Path, visit func(node, any, *field.Path)) {
	if s == nil || object.IsScalar(value) {
		return
	}
	visit(s, value, path)
	entries, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if s.get().Has("properties", key) {
			walk(s.child(key), entries[key], path.Child(key), visit)
		} else {
			walk(s.child(key), entries[key], path.Key(key), visit)
		}
	}
	items, _ := value.([]any)
	for i, item := range items {
		walk(s.items(), item, path.Index(i), visit)
	}
}

// repeatedItems reports the second of the items of a set or a keyed list that are the same.
func repeatedItems(kind *schema.Kind, obj object.Map) field.ErrorList {
	var errs field.ErrorList
	walk(kind.Custom.Schema, map[string]any(obj), nil, func(s node, value any, path *field.Path) {
		if s.listType() != "set" && s.listType() != "map" {
			return
		}
		items, _ := value.([]any)
		if i := slices.IndexFunc(items, isNoMap); i >= 0 && s.listType() == "map" {
			errs = append(errs, field.Invalid(path.Index(i), field.OmitValueType{}, "an item of a keyed list must be an object"))
			return
		}
		seen := make(map[string]int, len(items))
		for i, item := range items {
			if s.listType() == "map" {
				item = keyFields(item, s.listKeys())
			}
			id := identity(item)
			if seen[id]++; seen[id] == 2 {
				errs = append(errs, field.Duplicate(path.Index(i), item))
			}
		}
	})
	return errs
}

func isNoMap(item any) bool { return item != nil && object.AsMap(item) == nil }

func keyFields(item any, keys []string) map[string]any {
	picked := object.Map{}
	for _, key := range keys {
		picked.Take(object.AsMap(item), key)
	}
	return picked
}

func identity(value any) string {
	text, _ := json.Marshal(value) // normal content always encodes
	return string(text)
}

// checkResources checks the resources that are embedded in a value.
func checkResources(s node, value any, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	walk(s, value, path, func(s node, value any, path *field.Path) {
		if resource := object.AsMap(value); s.isResource() && resource != nil && path != nil {
			errs = append(errs, checkResource(resource, path)...)
		}
	})
	return errs
}

func checkResource(resource object.Map, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	check := func(name string, wellFormed func(string) bool) {
		if _, found := resource[name]; !found {
			errs = append(errs, field.Required(path.Child(name), "an embedded resource needs it"))
		} else if text := resource.String(name); text == "" || !wellFormed(text) {
			errs = append(errs, field.Invalid(path.Child(name), text, "is not a valid "+name))
		}
	}
	check("apiVersion", func(text string) bool {
		_, err := runtimeschema.ParseGroupVersion(text)
		return err == nil
	})
	check("kind", func(text string) bool { return len(validation.IsDNS1035Label(strings.ToLower(text))) == 0 })

	if !resource.Has("metadata") {
		return errs
	}
	metadata := maps.Clone(resource.Map("metadata"))
	metadata["name"] = cmp.Or(metadata.String("name"), "unnamed") // an embedded resource needs none
	return append(errs, objectmeta.Validate(metadata, metadata.Has("namespace"), pathvalidation.ValidatePathSegmentName, path.Child("metadata"))...)
}

func checkReplicas(obj object.Map, path []string) field.ErrorList {
	if count, _, err := unstructured.NestedInt64(obj, path...); len(path) == 0 || err == nil && count >= 0 && count <= math.MaxInt32 {
		return nil
	}
	return scaleFault(obj, path, fmt.Sprintf("an integer from 0 to %d", math.MaxInt32))
}

func checkSelector(obj object.Map, path []string) field.ErrorList {
	if _, _, err := unstructured.NestedString(obj, path...); len(path) == 0 || err == nil {
		return nil
	}
	return scaleFault(obj, path, "a string")
}

func scaleFault(obj object.Map, path []string, needed string) field.ErrorList {
	return field.ErrorList{field.Invalid(field.NewPath("."+strings.Join(path, ".")), obj.Get(path...), "the scale subresource needs "+needed)}
}
