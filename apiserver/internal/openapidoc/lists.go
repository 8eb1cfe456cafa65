package openapidoc

import (
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// No list is stored, so the embedded tables have none. kubectl checks a file that holds one, such
// as a ConfigMapList, against its schema.

const (
	listMetaName = "meta.v1.ListMeta"
	// anyList is a type that describes the fields which all lists have.
	anyList = "core.v1.PodList"
)

func listNameOf(kind *schema.Kind) string {
	return strings.TrimSuffix(nameOf(kind), kind.GVK.Kind) + kind.ListGVK().Kind
}

func (w writer) list(kind *schema.Kind) object.Map {
	name := schema.ShortName(listNameOf(kind))
	metadata := w.described(object.Map{}, anyList, "metadata")
	if kind.Custom == nil && w.dialect == v3 {
		metadata["default"] = object.Map{}
	}
	list := object.Map{
		"type": "object", "required": []any{"items"}, schema.ExtGVK: []any{gvkOf(kind.ListGVK())},
		"properties": map[string]any{
			"metadata": w.reference(schema.LongName(listMetaName), metadata),
			"items":    w.described(object.Map{"type": "array", "items": w.reference(nameOf(kind), object.Map{})}, name, "items"),
		},
	}
	w.addTypeFields(list)
	if kind.Custom != nil {
		addSelectableFields(list, kind.Custom)
	}
	return w.described(list, name, "")
}

func (w writer) listMeta() object.Map {
	properties := object.Map{"remainingItemCount": w.described(object.Map{"type": "integer", "format": "int64"}, listMetaName, "remainingItemCount")}
	for _, field := range [...]string{"continue", "resourceVersion", "selfLink"} {
		properties[field] = w.described(object.Map{"type": "string"}, listMetaName, field)
	}
	return w.described(object.Map{"type": "object", "properties": properties}, listMetaName, "")
}
