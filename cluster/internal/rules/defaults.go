package rules

import (
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// typeDefaults is what the tables have for one type in one release.
type typeDefaults struct {
	static  []staticDefault
	derived []func(object.Map)
}

type staticDefault struct {
	field *schema.Field
	value any
}

// Default fills in, in place, every default of a built-in kind.
func Default(kind *schema.Kind, obj object.Map) {
	schema.Derived(kind, routeToDefaults).follow(map[string]any(obj), func(defaults *typeDefaults, value object.Map) {
		for _, static := range defaults.static {
			if isUnset(static.field, value[static.field.Name]) {
				value[static.field.Name] = object.Copy(static.value)
			}
		}
		for _, derive := range defaults.derived {
			derive(value)
		}
	})
}

func routeToDefaults(kind *schema.Kind) *route[typeDefaults] {
	all := tables()
	return routeTo(kind.Root, func(t *schema.Type) *typeDefaults {
		var defaults typeDefaults
		for name, value := range all.staticDefaults[t.Name] {
			if field := t.Fields[name]; field != nil {
				defaults.static = append(defaults.static, staticDefault{field, value})
			}
		}
		if derive := all.derivedDefaults[t.Name]; derive != nil {
			defaults.derived = append(defaults.derived, derive)
		}
		if later, found := all.laterDefaults[t.Name]; found && kind.Minor >= later.since {
			defaults.derived = append(defaults.derived, later.derive)
		}
		if defaults.static == nil && defaults.derived == nil {
			return nil
		}
		return &defaults
	})
}

// isUnset reports whether the server cannot tell value from a field that was left out.
func isUnset(field *schema.Field, value any) bool {
	return value == nil || !field.Pointer && object.IsZero(value)
}

// fillMissing sets each of the fields that value lacks. It keeps zeros, so it suits pointers.
func fillMissing(value object.Map, fallbacks fields) {
	for name, fallback := range fallbacks {
		if value[name] == nil {
			value[name] = object.Copy(fallback)
		}
	}
}
