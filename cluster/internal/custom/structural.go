package custom

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/internal/object"
)

// structural returns a schema in the form that the server's CEL package takes, with the keywords
// that it reads. It takes any schema, since one that was loaded has passed no check here.
func structural(s node) *structuralschema.Structural {
	raw := s.get()
	out := &structuralschema.Structural{
		Generic: structuralschema.Generic{Type: raw.String("type"), Nullable: s.nullable(), Default: structuralschema.JSON{Object: s["default"]}},
		Extensions: structuralschema.Extensions{
			XPreserveUnknownFields: s.preservesUnknown(), XEmbeddedResource: s.isResource(), XIntOrString: raw.Bool("x-kubernetes-int-or-string"),
			XListType: optional[string](s["x-kubernetes-list-type"]), XListMapKeys: s.listKeys(), XMapType: optional[string](s["x-kubernetes-map-type"]),
		},
		ValueValidation: &structuralschema.ValueValidation{
			Format: raw.String("format"), Required: raw.Strings("required"),
			MaxLength: number[int64](s["maxLength"]), MaxItems: number[int64](s["maxItems"]), MaxProperties: number[int64](s["maxProperties"]),
		},
	}
	for _, value := range raw.List("enum") {
		out.ValueValidation.Enum = append(out.ValueValidation.Enum, structuralschema.JSON{Object: value})
	}
	if s.items() != nil || out.Type == "array" {
		out.Items = structural(s.items())
	}
	if additional := s["additionalProperties"]; additional != nil {
		out.AdditionalProperties = &structuralschema.StructuralOrBool{Bool: additional != false}
		if values := object.AsMap(additional); values != nil {
			out.AdditionalProperties.Structural = structural(node(values))
		}
	}
	if properties := raw.Map("properties"); len(properties) > 0 {
		out.Properties = make(map[string]structuralschema.Structural, len(properties))
		for name, property := range properties {
			out.Properties[name] = *structural(node(object.AsMap(property)))
		}
	}
	for _, rule := range raw.Maps("x-kubernetes-validations") {
		out.XValidations = append(out.XValidations, validationRule(rule, out))
	}
	return out
}

func validationRule(rule object.Map, s *structuralschema.Structural) apiextensionsv1.ValidationRule {
	out := apiextensionsv1.ValidationRule{
		Rule: rule.String("rule"), Message: rule.String("message"), MessageExpression: rule.String("messageExpression"),
		OptionalOldSelf: optional[bool](rule["optionalOldSelf"]),
	}
	if rule.Has("reason") {
		out.Reason = ptr.To(apiextensionsv1.FieldValueErrorReason(rule.String("reason")))
	}
	if path := rule.String("fieldPath"); path != "" && leadsToField(path, s) {
		out.FieldPath = path
	}
	return out
}

func optional[T string | bool](value any) *T {
	if typed, ok := value.(T); ok {
		return &typed
	}
	return nil
}

// IsFieldPath reports whether a rule's fieldPath names a field below one level of a schema.
func IsFieldPath(path string, level object.Map) bool {
	return leadsToField(path, structural(node(level)))
}

func leadsToField(path string, s *structuralschema.Structural) (valid bool) {
	// ValidFieldPath panics on a path that goes on below additionalProperties: true.
	defer func() { valid = recover() == nil && valid }()
	_, _, err := cel.ValidFieldPath(path, s)
	return err == nil
}
