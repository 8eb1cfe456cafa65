package typed

import (
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// zero returns the JSON of a type's zero value in Go.
func zero(t *schema.Type) any {
	switch t.Shape {
	case schema.Struct:
		out := map[string]any{}
		addAbsent(t, nil, out)
		return out
	case schema.String:
		return ""
	case schema.Integer, schema.Number, schema.IntOrString:
		return int64(0)
	case schema.Boolean:
		return false
	case schema.Quantity:
		return "0"
	default:
		return nil
	}
}

// addAbsent gives out the fields that in lacks and that Go writes all the same.
func addAbsent(t *schema.Type, in, out map[string]any) {
	for name, field := range t.Fields {
		if omittedWhenUnset(field) || in[name] != nil {
			continue
		}
		if field.Pointer {
			out[name] = nil
		} else {
			out[name] = zero(field.Type)
		}
	}
}

func omittedWhenUnset(field *schema.Field) bool {
	return field.OmitZero || field.OmitEmpty && (field.Pointer || !isGoStruct(field.Type))
}

// isGoStruct tells the types on which omitempty has no effect. An Any without a name is no Go type
// at all: it stands for a field that is newer than the schema.
func isGoStruct(t *schema.Type) bool {
	switch t.Shape {
	case schema.Struct, schema.IntOrString, schema.Quantity, schema.Time, schema.MicroTime:
		return true
	default:
		return t.Shape == schema.Any && t.Name != ""
	}
}

// omitted reports whether Go leaves out a field that was given, and decoded to value.
func omitted(field *schema.Field, value any) bool {
	switch t := field.Type; {
	case field.Pointer, t.Shape == schema.Any:
		return false
	case isGoStruct(t):
		return field.OmitZero && object.Equal(value, zero(t))
	case t.IsScalar() && t.Shape != schema.Bytes:
		return (field.OmitEmpty || field.OmitZero) && object.IsZero(value)
	default:
		return field.OmitEmpty && object.IsZero(value)
	}
}
