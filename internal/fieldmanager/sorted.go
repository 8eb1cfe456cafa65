package fieldmanager

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// wide is the number of entries from which it pays to sort a map or a list for SMD.
const wide = 100

// sorted shows content to SMD with its keys and items in the order of SMD's sets.
// Those are sorted slices: filling one in any other order is quadratic.
func sorted(t *schema.Type, content any) value.Value {
	plain := value.NewValueInterface(content)
	if !fieldset.Divisible(t, content) {
		return plain
	}
	return sortedValue{plain, t}
}

type sortedValue struct {
	value.Value
	t *schema.Type
}

func (v sortedValue) AsMap() value.Map {
	return sortedMap{v.Value.AsMap(), v.t, object.AsMap(v.Unstructured())}
}

func (v sortedValue) AsList() value.List {
	items, _ := v.Unstructured().([]any)
	items = fieldset.SortItems(v.t, items)
	return sortedList{value.NewValueInterface(items).AsList(), v.t, items}
}

func (v sortedValue) AsMapUsing(value.Allocator) value.Map   { return v.AsMap() }
func (v sortedValue) AsListUsing(value.Allocator) value.List { return v.AsList() }

type sortedList struct {
	value.List
	t     *schema.Type
	items []any
}

func (l sortedList) At(i int) value.Value                         { return sorted(l.t.Elem, l.items[i]) }
func (l sortedList) AtUsing(_ value.Allocator, i int) value.Value { return l.At(i) }

type sortedMap struct {
	value.Map
	t      *schema.Type
	fields map[string]any
}

func (m sortedMap) Iterate(visit func(string, value.Value) bool) bool {
	return m.Zip(nil, value.Unordered, func(name string, v, _ value.Value) bool { return visit(name, v) })
}

func (m sortedMap) IterateUsing(_ value.Allocator, visit func(string, value.Value) bool) bool {
	return m.Iterate(visit)
}

// Zip sorts the other side too, which may be a result of SMD's own.
func (m sortedMap) Zip(other value.Map, _ value.MapTraverseOrder, visit func(string, value.Value, value.Value) bool) bool {
	var others map[string]any
	if wrapped, ok := other.(sortedMap); ok {
		others = wrapped.fields
	} else if other != nil {
		others = make(map[string]any, other.Length())
		other.Iterate(func(name string, v value.Value) bool { others[name] = v.Unstructured(); return true })
	}
	names := make([]string, 0, len(m.fields)+len(others))
	names = slices.AppendSeq(slices.AppendSeq(names, maps.Keys(m.fields)), maps.Keys(others))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if !visit(name, m.child(m.fields, name), m.child(others, name)) {
			return false
		}
	}
	return true
}

func (m sortedMap) ZipUsing(_ value.Allocator, other value.Map, order value.MapTraverseOrder, visit func(string, value.Value, value.Value) bool) bool {
	return m.Zip(other, order, visit)
}

func (m sortedMap) child(fields map[string]any, name string) value.Value {
	if content, found := fields[name]; found {
		return sorted(m.t.Child(name), content)
	}
	return nil
}
