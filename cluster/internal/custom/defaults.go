package custom

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Default fills in, in place, each field that is missing, or null where that is not allowed, and
// has a default. A default is defaulted in turn.
func Default(kind *schema.Kind, obj object.Map) {
	withDefaults(kind.Custom.Schema, map[string]any(obj))
}

func withDefaults(s node, value any) any {
	if s == nil {
		return value
	}
	if value == nil && !s.nullable() {
		value = object.Copy(s["default"])
	}
	switch value := value.(type) {
	case map[string]any:
		for key, property := range s.get().Map("properties") {
			if fallback := object.AsMap(property)["default"]; fallback != nil {
				if _, found := value[key]; !found {
					value[key] = object.Copy(fallback)
				}
			}
		}
		for key, child := range value {
			value[key] = withDefaults(s.child(key), child)
		}
	case []any:
		for i, item := range value {
			value[i] = withDefaults(s.items(), item)
		}
	}
	return value
}

// CheckDefault validates the default of one level of a schema, which lies at path.
func CheckDefault(level object.Map, path *field.Path, minor int) field.ErrorList {
	s := node(level)
	c := coercion{metadata: &schema.Type{Shape: schema.Any}}
	if c.value(s, object.Copy(s["default"]), "", false); len(c.unknown) > 0 {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, "has the unknown field "+slices.Min(c.unknown))}
	}
	return checkSchema(s, compile(s, minor), path.String(), s["default"], storedValue{})
}
