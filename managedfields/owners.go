package managedfields

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// Owners returns who owns the field at path, a field below it, or the atomic list or map that holds
// it. A field that nobody owns, such as a default, has none. kind may be nil.
//
// A path that the object lacks is an error. With a kind, it is [ErrUnset] unless the kind lacks it too.
func Owners(kind *openapi.Kind, obj *unstructured.Unstructured, path string) ([]Owner, error) {
	subject, err := read(kind, obj)
	if err != nil {
		return nil, err
	}
	resolved, err := subject.resolve(path)
	if err != nil {
		return nil, err
	}
	unit := subject.unit(resolved)
	var owners []Owner
	for _, entry := range subject.entries {
		if entry.Fields.At(unit) != nil {
			owners = append(owners, ownerOf(entry))
		}
	}
	return owners, nil
}

// Owned returns the fields that a manager owns in any of its entries, in order. It lists only those
// with no owned field below them.
func Owned(obj *unstructured.Unstructured, manager string) ([]string, error) {
	subject, err := read(nil, obj)
	if err != nil {
		return nil, err
	}
	var all fieldset.Tree
	for _, entry := range subject.entries {
		if entry.Manager == manager {
			all = all.Union(entry.Fields)
		}
	}
	var paths []string
	for path, leaf := range all.All() {
		if leaf {
			paths = append(paths, path.String())
		}
	}
	return paths, nil
}

// Field is a field with its owners.
type Field struct {
	Path string `json:"path"`
	// Owners is empty for a field that nobody owns.
	Owners []Owner `json:"owners"`
}

// Fields returns each field at or below path with its owners, in order. An empty path is the whole
// object, and [*] stands for every item of a list or key of a map. kind may be nil.
//
// The fields are the scalars and the atomic lists and maps, and whatever else an entry owns with
// nothing below it. A field that is owned but not stored, such as a Secret's stringData, is listed.
// Those that cannot be owned, such as the name and the uid, are not.
func Fields(kind *openapi.Kind, obj *unstructured.Unstructured, path string) ([]Field, error) {
	values, err := Values(kind, obj, path)
	var fields []Field
	for _, value := range values {
		fields = append(fields, value.Field)
	}
	return fields, err
}

// Value is a field with what it holds.
type Value struct {
	Field
	// Value is nil for a field that is not stored, and for one whose own fields are listed after it.
	Value any `json:"value,omitempty"`
}

// Values is [Fields] with each field's value. Those of a Secret are not masked.
func Values(kind *openapi.Kind, obj *unstructured.Unstructured, path string) ([]Value, error) {
	subject, err := read(kind, obj)
	if err != nil {
		return nil, err
	}
	units, err := subject.units(path)
	var values []Value
	for _, unit := range units {
		start := node{path: unit, t: unit.Type(subject.root), schemaless: subject.root == nil}
		start.value, _ = unit.Value(subject.root, map[string]any(subject.content))
		for _, entry := range subject.entries {
			if below := entry.Fields.At(unit); below != nil {
				start.owned = append(start.owned, ownedFields{ownerOf(entry), below})
			}
		}
		values = start.appendFields(values)
	}
	return values, err
}

// node is a place in an object, with what each entry has there.
type node struct {
	path       fieldset.Path
	t          *schema.Type
	value      any
	owned      []ownedFields
	schemaless bool
}

// ownedFields is what one entry has at and below a place.
type ownedFields struct {
	owner Owner
	tree  fieldset.Tree
}

func (n node) appendFields(fields []Value) []Value {
	if n.path.Bookkeeping() && n.path[len(n.path)-1] != fieldset.Field("metadata") {
		return fields
	}
	children := n.children()
	owners := []Owner{}
	for _, entry := range n.owned {
		if entry.tree.Leaf() {
			owners = append(owners, entry.owner)
		}
	}
	if len(n.path) > 0 && !n.path.Bookkeeping() && (len(children) == 0 || len(owners) > 0) {
		field := Value{Field: Field{n.path.String(), owners}}
		if len(children) == 0 {
			field.Value = n.value
		}
		fields = append(fields, field)
	}
	for _, step := range slices.Sorted(maps.Keys(children)) {
		fields = children[step].appendFields(fields)
	}
	return fields
}

func (n node) children() map[fieldset.Step]*node {
	children := map[fieldset.Step]*node{}
	child := func(step fieldset.Step) *node {
		if children[step] == nil {
			children[step] = &node{path: n.path.Child(step), t: step.Type(n.t), schemaless: n.schemaless}
		}
		return children[step]
	}
	for _, parent := range n.owned {
		for _, step := range parent.tree.Steps() {
			child(step).owned = append(child(step).owned, ownedFields{parent.owner, parent.tree.Child(step)})
		}
	}
	ownedWhole := n.schemaless && len(n.owned) > 0 && len(children) == 0 && len(n.path) > 0
	if fieldset.Divisible(n.t, n.value) && !ownedWhole {
		for step, value := range fieldset.Children(n.t, n.value) {
			child(step).value = value
		}
	} else {
		for step, child := range children {
			child.value, _ = step.Value(n.t, n.value)
		}
	}
	return children
}
