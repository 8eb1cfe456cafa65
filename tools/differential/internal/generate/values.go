package generate

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
)

// maker makes values that are likely to be valid.
type maker struct {
	random *rand.Rand
	hints  hints
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (m *maker) chance(percent int) bool { return m.random.IntN(100) < percent }

func (m *maker) oneOf(values ...any) any { return object.Copy(pick(m.random, values)) }

func sortedKeys(content map[string]any) []string { return slices.Sorted(maps.Keys(content)) }

// value makes a small value: a struct has only what it needs.
func (m *maker) value(n *node, at place) any {
	switch {
	case n.isList():
		list := []any{m.value(n.elem, at)}
		if m.chance(20) {
			list = m.withNewItem(list, n, at)
		}
		return list
	case n.isMap():
		key := m.key(n, at)
		return map[string]any{key: m.value(n.elem, at)}
	}
	if values := m.hints.lookUp("values", at); len(values) > 0 {
		return m.oneOf(values...)
	}
	if n.raw.Bool("x-kubernetes-embedded-resource") {
		return m.oneOf(m.hints.List("types", "embedded")...)
	}
	if len(n.fields) > 0 {
		return m.smallStruct(n)
	}
	return m.scalar(n)
}

func (m *maker) scalar(n *node) any {
	if enum := n.raw.List("enum"); len(enum) > 0 {
		return m.oneOf(enum...)
	}
	name := n.shortName()
	if n.raw.Bool("x-kubernetes-int-or-string") {
		name = "IntOrString"
	}
	for _, name := range []string{name, n.raw.String("format"), n.raw.String("type")} {
		if values := m.hints.List("types", name); len(values) > 0 {
			return m.oneOf(values...)
		}
	}
	return m.oneOf(m.hints.List("types", "any")...)
}

func (m *maker) key(n *node, at place) string {
	keys := m.hints.lookUp("keys", at)
	if keys == nil {
		keys = m.hints.List("keys", "byValue", n.elem.shortName())
	}
	if keys == nil {
		keys = m.hints.List("types", "string")
	}
	key, _ := m.oneOf(keys...).(string)
	return key
}

func (m *maker) smallStruct(n *node) map[string]any {
	content := map[string]any{}
	for _, field := range n.raw.Strings("required") {
		if n.fields[field] != nil {
			content[field] = m.value(n.fields[field], place{n, field})
		}
	}
	for _, group := range m.hints.choices(n) {
		if len(group) > 0 && len(group[0]) > 0 {
			m.choose(content, n, group, pick(m.random, group))
		}
	}
	return content
}

// choose puts one alternative of a group in the place of whichever content had.
func (m *maker) choose(content map[string]any, n *node, group []object.Map, chosen object.Map) {
	for _, alternative := range group {
		for field := range alternative {
			if chosen[field] != generated {
				delete(content, field)
			}
		}
	}
	for _, field := range sortedKeys(chosen) {
		if chosen[field] != generated {
			content[field] = object.Copy(chosen[field])
		} else if content[field] == nil {
			content[field] = m.value(n.fields[field], place{n, field})
		}
	}
}

// makeRoomFor switches to an alternative that has the field, and reports whether that gave the
// field a value that must stay as it is.
func (m *maker) makeRoomFor(content map[string]any, at place) (fixed bool) {
	for _, group := range m.hints.choices(at.owner) {
		fitting := slices.DeleteFunc(slices.Clone(group), func(alternative object.Map) bool { return !alternative.Has(at.field) })
		if len(fitting) > 0 {
			chosen := pick(m.random, fitting)
			m.choose(content, at.owner, group, chosen)
			fixed = chosen[at.field] != generated
		}
	}
	return fixed
}

// withNewItem adds an item unlike the others, if a few tries find one.
func (m *maker) withNewItem(list []any, n *node, at place) []any {
	for range 4 {
		item := m.value(n.elem, at)
		if !slices.ContainsFunc(list, func(other any) bool { return sameItem(n, item, other) }) {
			return slices.Insert(list, m.random.IntN(len(list)+1), item)
		}
	}
	return list
}

func sameItem(list *node, a, b any) bool {
	keys := list.keys()
	if len(keys) == 0 && object.AsMap(a).Has("name") {
		keys = []string{"name"}
	}
	if len(keys) == 0 {
		return object.Equal(a, b)
	}
	return !slices.ContainsFunc(keys, func(key string) bool { return !object.Equal(object.AsMap(a)[key], object.AsMap(b)[key]) })
}

// zero gives null, or the empty value of the type.
func (m *maker) zero(n *node) any {
	if n == nil || m.chance(30) {
		return nil
	}
	switch n.raw.String("type") {
	case "array":
		return []any{}
	case "object":
		return map[string]any{}
	case "string":
		return ""
	case "boolean":
		return false
	default:
		return int64(0)
	}
}
