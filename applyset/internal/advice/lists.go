package advice

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// CheckListItem is the validation that a client does itself for an item of a List, which no server takes.
func CheckListItem(kind *openapi.Kind, content map[string]any) error {
	return checkValue(schema.Of(kind).Root, "", content)
}

// checkValue is as lax as kubectl: any scalar passes for a string, and any number for an integer.
func checkValue(t *schema.Type, path string, value any) error {
	if t == nil || t.Shape == schema.Any || t.Nullable || t.PreserveUnknown {
		return nil
	}
	if want := wantedType(t, value); want != object.TypeName(value) {
		return BadField(path, "is %s, and must be %s", object.TypeName(value), want)
	}
	list, _ := value.([]any)
	for i, item := range list {
		if err := checkValue(t.Elem, fmt.Sprintf("%s[%d]", path, i), item); err != nil {
			return err
		}
	}
	if entries := object.AsMap(value); entries != nil {
		return checkEntries(t, path, entries)
	}
	return nil
}

func wantedType(t *schema.Type, value any) string {
	switch t.Shape {
	case schema.Struct, schema.Map:
		return object.TypeName(map[string]any{})
	case schema.List:
		return object.TypeName([]any{})
	case schema.Integer, schema.Number:
		return object.TypeName(0)
	case schema.Boolean:
		return object.TypeName(true)
	}
	switch value.(type) {
	case bool, int64, float64:
		return object.TypeName(value)
	default:
		return object.TypeName("")
	}
}

func checkEntries(t *schema.Type, path string, entries map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		child := t.Child(key)
		switch {
		case t.Shape == schema.Struct && entries[key] == nil:
		case child == nil && !t.Open:
			return BadField(path+"."+key, "unknown field: check its spelling and its indentation")
		default:
			if err := checkValue(child, path+"."+key, entries[key]); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Fields)) {
		if field := t.Fields[name]; field.Required && !field.Type.Nullable && entries[name] == nil {
			return BadField(path+"."+name, "is required: add it")
		}
	}
	return nil
}
