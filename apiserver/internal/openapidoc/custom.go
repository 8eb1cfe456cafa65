package openapidoc

import (
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// custom returns a definition's schema as a server publishes it.
func (w writer) custom(kind *schema.Kind) object.Map {
	root := object.Map(object.CopyMap(kind.Custom.Schema))
	if root == nil || w.dialect == v2 && kind.Root.PreserveUnknown {
		return object.Map{"type": "object"}
	}
	w.publish(root)
	w.addResourceFields(root)
	addSelectableFields(root, kind.Custom)
	return root
}

func addSelectableFields(s object.Map, custom *schema.Custom) {
	const key = "x-kubernetes-selectable-fields"
	for _, field := range custom.Declared.Maps("selectableFields") {
		s[key] = append(s.List(key), object.Map{"fieldPath": strings.TrimPrefix(field.String("jsonPath"), ".")})
	}
}

// publish changes a schema, which may be nil, and those inside it.
func (w writer) publish(s object.Map) {
	if s == nil {
		return
	}
	delete(s, "example")
	delete(s, "externalDocs")
	if w.dialect == v2 {
		loosen(s)
	} else if s.Bool(schema.ExtIntOrString) {
		spellOutIntOrString(s)
	}
	for _, property := range s.Map("properties") {
		w.publish(object.AsMap(property))
	}
	w.publish(s.Map("items"))
	w.publish(s.Map("additionalProperties"))
	if s.Bool(schema.ExtEmbedded) && s.Has("type") {
		w.addResourceFields(s)
		for _, name := range [...]string{"kind", "apiVersion"} {
			if !slices.Contains(s.Strings("required"), name) {
				s["required"] = append(s.List("required"), name)
			}
		}
	}
}

// spellOutIntOrString adds the two types, unless the definition has them in one of the two allowed places.
func spellOutIntOrString(s object.Map) {
	both := []any{map[string]any{"type": "integer"}, map[string]any{"type": "string"}}
	switch all := s.List("allOf"); {
	case object.Equal(s["anyOf"], both), len(all) > 0 && object.Equal(object.AsMap(all[0])["anyOf"], both):
	case s.Has("anyOf"):
		s["allOf"] = append([]any{object.Map{"anyOf": both}}, all...)
	default:
		s["anyOf"] = both
	}
}

// anyObject is a type that describes the fields which all kinds have.
const anyObject = "meta.v1.PartialObjectMetadata"

func (w writer) addResourceFields(s object.Map) {
	w.addTypeFields(s)
	s.Map("properties")["metadata"] = w.reference(schema.LongName(schema.ObjectMetaName), w.described(object.Map{}, anyObject, "metadata"))
}

func (w writer) addTypeFields(s object.Map) {
	for _, name := range [...]string{"apiVersion", "kind"} {
		s.Ensure("properties")[name] = w.described(object.Map{"type": "string"}, anyObject, name)
	}
}

// loosen takes out what v2 cannot say, so that kubectl refuses nothing that the server would take.
func loosen(s object.Map) {
	if s.Bool("nullable") || s.Bool(schema.ExtPreserveUnknown) {
		delete(s, "type")
		delete(s, "items")
		delete(s, "properties")
	}
	required := slices.DeleteFunc(s.Strings("required"), func(name string) bool {
		return s.Bool("properties", name, "nullable") || s.Bool("additionalProperties", "nullable")
	})
	for _, key := range [...]string{"allOf", "anyOf", "oneOf", "not", "nullable", "default", "required"} {
		delete(s, key)
	}
	if len(required) > 0 {
		s["required"] = object.List(required...)
	}
}
