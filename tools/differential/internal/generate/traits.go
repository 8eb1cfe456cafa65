package generate

import (
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
)

// expanded returns a copy of a template of themes.yaml or hints.yaml with its choices made.
func (m *maker) expanded(template any) any {
	switch template := template.(type) {
	case []any:
		list := make([]any, len(template))
		for i, item := range template {
			list[i] = m.expanded(item)
		}
		return list
	case map[string]any:
		if options := object.Map(template).List("$one"); options != nil {
			return m.expanded(pick(m.random, options))
		}
		if options := object.Map(template).List("$some"); options != nil {
			return m.expanded(m.someOf(options))
		}
		entries := map[string]any{}
		for _, key := range sortedKeys(template) {
			entries[key] = m.expanded(template[key])
		}
		return entries
	default:
		return template
	}
}

// someOf gives one or two different items.
func (m *maker) someOf(options []any) (some []any) {
	for _, i := range m.random.Perm(len(options))[:min(len(options), 1+m.random.IntN(2))] {
		some = append(some, options[i])
	}
	return some
}

// addTrait makes the choices of a template, and lays the result over content.
func (m *maker) addTrait(content object.Map, trait any) {
	overlay(content, object.AsMap(m.expanded(trait)))
}

// overlay is a merge patch that also merges the containers and volumes of one name.
func overlay(content, trait object.Map) {
	for key, value := range trait {
		switch {
		case value == nil:
			delete(content, key)
		case object.AsMap(value) != nil:
			if content.Map(key) == nil {
				content[key] = map[string]any{}
			}
			overlay(content.Map(key), object.AsMap(value))
		case key == "containers" || key == "initContainers" || key == "volumes":
			for _, item := range trait.Maps(key) {
				items := content.Maps(key)
				i := slices.IndexFunc(items, func(other object.Map) bool { return other.String("name") == item.String("name") })
				if i < 0 {
					i, items = len(items), append(items, object.Map{})
					content[key] = append(content.List(key), map[string]any(items[i]))
				}
				overlay(items[i], item)
			}
		default:
			content[key] = withoutNulls(value)
		}
	}
}

func withoutNulls(value any) any {
	list, _ := value.([]any)
	for i, item := range list {
		if entries := object.AsMap(item); entries != nil {
			kept := map[string]any{}
			overlay(kept, entries)
			list[i] = kept
		}
	}
	return value
}
