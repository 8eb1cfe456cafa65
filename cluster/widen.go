package cluster

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/kubeapply/kubeapply/internal/schema"
)

// fieldAddress names a field by the type that holds it, so that it stands for the field wherever
// that type appears.
type fieldAddress struct{ typeName, field string }

// newerFields lists the fields of content that a built-in kind's schema lacks.
func newerFields(root *schema.Type, content map[string]any) []fieldAddress {
	found := map[fieldAddress]bool{}
	var walk func(t *schema.Type, value any)
	walk = func(t *schema.Type, value any) {
		switch value := value.(type) {
		case map[string]any:
			for name, child := range value {
				if childType := t.Child(name); childType != nil {
					walk(childType, child)
				} else if t != nil && t.Shape == schema.Struct && t.Name != "" {
					found[fieldAddress{t.Name, name}] = true
				}
			}
		case []any:
			for _, item := range value {
				walk(t.Item(), item)
			}
		}
	}
	walk(root, content)
	return slices.SortedFunc(maps.Keys(found), func(a, b fieldAddress) int {
		return slices.Compare([]string{a.typeName, a.field}, []string{b.typeName, b.field})
	})
}

type widenings struct{ byFields sync.Map }

// widen returns a kind that also has the given fields, without a schema for their values. The
// cluster that a dump came from knows them, so the pipeline must not drop them.
func widen(kind *schema.Kind, newer []fieldAddress) *schema.Kind {
	cache, cacheKey := schema.Derived(kind, func(*schema.Kind) *widenings { return &widenings{} }), fmt.Sprintf("%q", newer)
	cached, found := cache.byFields.Load(cacheKey)
	if !found {
		cached, _ = cache.byFields.LoadOrStore(cacheKey, &schema.Kind{
			GVK: kind.GVK, Resource: kind.Resource, Namespaced: kind.Namespaced, Subresources: kind.Subresources,
			Minor: kind.Minor, Root: widenType(kind.Root, newer, map[*schema.Type]*schema.Type{}),
		})
	}
	wide, _ := cached.(*schema.Kind)
	return wide
}

func widenType(t *schema.Type, newer []fieldAddress, done map[*schema.Type]*schema.Type) *schema.Type {
	if t == nil || done[t] != nil {
		return done[t]
	}
	wide := *t
	done[t] = &wide
	wide.Elem = widenType(t.Elem, newer, done)
	wide.Fields = make(map[string]*schema.Field, len(t.Fields))
	for name, field := range t.Fields {
		wideField := *field
		wideField.Type = widenType(field.Type, newer, done)
		wide.Fields[name] = &wideField
	}
	for _, address := range newer {
		if address.typeName == t.Name && wide.Fields[address.field] == nil {
			wide.Fields[address.field] = &schema.Field{Name: address.field, Type: &schema.Type{Shape: schema.Any}, Pointer: true, OmitEmpty: true}
		}
	}
	return &wide
}
