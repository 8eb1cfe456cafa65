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
	})
}

// isUnset reports whether the server cannot tell value from a field that was left out.
func isUnset(field *schema.Field, value any) bool {
	return value == nil || !field.Pointer && object.IsZero(value)
}

// DropGated removes the fields whose feature gate is off, unless the stored object uses them.
func DropGated(w *Write) {
	type gate struct{ typeName, field string }
	eachGated := func(obj object.Map, visit func(gate, object.Map)) {
		all := tables()
		eachStruct(w.Kind.Root, map[string]any(obj), func(t *schema.Type, value object.Map) {
			for name, since := range all.gated[t.Name] {
				if w.Kind.Minor < since && value[name] != nil {
					visit(gate{t.Name, name}, value)
				}
			}
		})
	}
	var inUse map[gate]bool
	eachGated(w.Object, func(g gate, holder object.Map) {
		if inUse == nil {
			inUse = map[gate]bool{}
			eachGated(w.Old, func(g gate, _ object.Map) { inUse[g] = true })
		}
		if !inUse[g] {
			delete(holder, g.field)
		}
	})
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
