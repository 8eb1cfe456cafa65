package typed

import (
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Stored returns decoded content as it is after being written to etcd and read again. Protobuf does
// not tell an empty list or map from none, so each becomes null, or is left out where Go omits that.
//
// Protobuf also drops the apiVersion and kind of a StatefulSet's claim templates. They are kept
// here, since the server puts them back before anyone sees the object.
func Stored(kind *schema.Kind, content map[string]any) map[string]any {
	switch group := kind.GVK.Group; {
	case kind.Custom != nil:
		return object.CopyMap(content)
	case wellknown.IsExtensionGroup(group): // stored as JSON
		if again, unknown, err := Decode(kind, content); err == nil && len(unknown) == 0 {
			return again
		}
		return object.CopyMap(content)
	default:
		return storedEntries(kind.Root, content)
	}
}

func stored(t *schema.Type, value any) any {
	if t == nil || t.Shape == schema.Any {
		if t != nil && t.Name == schema.FieldsV1Name {
			return value
		}
		return object.Copy(value)
	}
	switch v := value.(type) {
	case map[string]any:
		if len(v) == 0 && t.Shape == schema.Map {
			return nil
		}
		return storedEntries(t, v)
	case []any:
		if len(v) == 0 {
			return nil
		}
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = storedElement(t.Elem, item)
		}
		return out
	default:
		return value
	}
}

func storedEntries(t *schema.Type, in map[string]any) map[string]any {
	out := make(map[string]any, len(in))
	for key, value := range in {
		field := t.Fields[key]
		if field == nil {
			out[key] = storedElement(t.Elem, value)
		} else if kept := stored(field.Type, value); kept != nil || value == nil || !omittedWhenUnset(field) {
			out[key] = kept
		}
	}
	return out
}

// storedElement is for a list's item or a map's value, which can be empty but not absent.
func storedElement(t *schema.Type, value any) any {
	switch kept := stored(t, value); {
	case kept != nil || t == nil:
		return kept
	case t.Shape == schema.Bytes:
		return ""
	case t.Shape == schema.List:
		return []any{}
	default:
		return nil
	}
}
