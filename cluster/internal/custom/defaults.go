package custom

import (
	"context"
	"maps"
	"slices"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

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

// checkDefaults validates the defaults at and below s, which lies at path. rules is s in the form
// for CEL. The server does not look below additionalProperties.
func (d Definition) checkDefaults(s node, rules *structuralschema.Structural, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	if s["default"] != nil {
		errs = d.checkDefault(s, rules, path.Child("default"))
	}
	properties := s.get().Map("properties")
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		property := rules.Properties[name]
		errs = append(errs, d.checkDefaults(s.child(name), &property, path.Child("properties").Key(name))...)
	}
	if s.items() != nil {
		errs = append(errs, d.checkDefaults(s.items(), rules.Items, path.Child("items"))...)
	}
	return errs
}

// checkDefault goes in the server's stages, where a fault in one hides those of the next.
func (d Definition) checkDefault(s node, rules *structuralschema.Structural, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	value := s["default"]
	c := coercion{metadata: &schema.Type{Shape: schema.Any}}
	if c.value(s, object.Copy(value), "", false); len(c.unknown) > 0 {
		errs = append(errs, field.Invalid(path, field.OmitValueType{}, "has the unknown field "+slices.Min(c.unknown)))
	}
	faults := checkResources(s, value, path)
	if len(faults) == 0 {
		faults = checkSchema(s, compile(s, d.Minor), path.String(), value, storedValue{})
	}
	if len(faults) == 0 && !d.Unchanged {
		faults = checkDefaultByRules(rules, value, path)
	}
	return append(errs, faults...)
}

// checkDefaultByRules tries a default as an update that keeps it, and then as a new value.
func checkDefaultByRules(rules *structuralschema.Structural, value any, path *field.Path) field.ErrorList {
	validator := cel.NewValidator(rules, rules.XEmbeddedResource, celconfig.PerCallLimit)
	for _, old := range []any{value, nil} {
		if faults, _ := validator.Validate(context.Background(), path, rules, value, old, celconfig.RuntimeCELCostBudget); len(faults) > 0 {
			return inOrder(withoutValues(faults))
		}
	}
	return nil
}
