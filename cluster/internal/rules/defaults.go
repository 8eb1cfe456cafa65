package rules

import (
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Default fills in, in place, every default of a built-in kind.
func Default(kind *schema.Kind, obj object.Map) {
	all := tables()
	eachStruct(kind.Root, map[string]any(obj), func(t *schema.Type, value object.Map) {
		for name, fallback := range all.static[t.Name] {
			if field := t.Fields[name]; field != nil && isUnset(field, value[name]) {
				value[name] = object.Copy(fallback)
			}
		}
		if derive := all.derived[t.Name]; derive != nil {
			derive(value)
		}
		if later, found := all.later[t.Name]; found && kind.Minor >= later.since {
			later.derive(value)
		}
	})
}

// isUnset reports whether the server cannot tell value from a field that was left out.
func isUnset(field *schema.Field, value any) bool {
	return value == nil || !field.Pointer && object.IsZero(value)
}

// eachStruct visits every struct in value, parents first, so that what a visit adds is visited too.
func eachStruct(t *schema.Type, value any, visit func(*schema.Type, object.Map)) {
	if t == nil {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		if t.Shape == schema.Struct && value != nil {
			visit(t, value)
		}
		for key, child := range value {
			switch child.(type) {
			case map[string]any, []any:
				eachStruct(t.Child(key), child, visit)
			}
		}
	case []any:
		for _, item := range value {
			eachStruct(t.Item(), item, visit)
		}
	}
}

// fillMissing sets each of the fields that value lacks. It keeps zeros, so it suits pointers.
func fillMissing(value object.Map, fallbacks fields) {
	for name, fallback := range fallbacks {
		if value[name] == nil {
			value[name] = object.Copy(fallback)
		}
	}
}
