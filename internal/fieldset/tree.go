package fieldset

import (
	"iter"
	"maps"
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// self marks a node that is in the set although it has children.
const self = "."

// Tree is a set of fields as fieldsV1 holds it: each key is a [Step] and each value a subtree. A
// subtree's own root is in the set if it has no children, or has the key ".".
//
// A nil Tree is empty. Methods leave their receiver as it is, and results may share memory with it.
type Tree map[string]any

// TreeOf returns the fields that a manager owns once it has applied content of type t, which must
// pass [Check] without duplicates. It is SMD's ToFieldSet, without the sorted inserts.
func TreeOf(t *schema.Type, content map[string]any) Tree {
	tree, _ := treeOf(t, content)
	return tree
}

func treeOf(t *schema.Type, value any) (below Tree, member bool) {
	switch value := value.(type) {
	case map[string]any:
		if len(value) == 0 || !Granular(t) {
			return nil, true
		}
		below = make(Tree, len(value)+1)
		for name, child := range value {
			subtree, member := treeOf(t.Child(name), child)
			below.put(Field(name), subtree, member || t == nil || t.Fields[name] == nil)
		}
		return below, false
	case []any:
		if !Associative(t) {
			return nil, true
		}
		below = make(Tree, len(value)+1)
		for i, item := range value {
			subtree, _ := treeOf(t.Elem, item)
			below.put(Item(t, item, i), subtree, true)
		}
		return below, false
	default:
		return nil, true
	}
}

// put adds a child, given what is below it and whether it is in the set itself. It keeps below.
func (t Tree) put(step Step, below Tree, member bool) {
	switch {
	case len(below) > 0 && member:
		below[self] = map[string]any{}
		fallthrough
	case len(below) > 0:
		t[string(step)] = map[string]any(below)
	case member:
		t[string(step)] = map[string]any{}
	}
}

// With is for building a tree: it adds a child to t, or to a new tree if t is nil, given what is
// below the child and whether it is in the set itself. below is not changed.
func (t Tree) With(step Step, below Tree, member bool) Tree {
	if len(below) == 0 && !member {
		return t
	}
	if t == nil {
		t = Tree{}
	}
	if member && len(below) > 0 && below[self] == nil {
		below = maps.Clone(below)
	}
	t.put(step, below, member && below[self] == nil)
	return t
}

// Child returns the subtree at a step, or nil where the set has nothing at or below it.
func (t Tree) Child(step Step) Tree { return Tree(object.AsMap(t[string(step)])) }

// Field is Child for the step to a field.
func (t Tree) Field(name string) Tree {
	if t == nil {
		return nil
	}
	return Tree(object.AsMap(t["f:"+name]))
}

// At returns the subtree at a path, or nil where the set has nothing at or below it.
func (t Tree) At(path Path) Tree {
	for _, step := range path {
		t = t.Child(step)
	}
	return t
}

// Member reports whether this subtree's own root is in the set.
func (t Tree) Member() bool { return t != nil && (len(t) == 0 || t[self] != nil) }

// Leaf reports whether this subtree's own root is in the set, and nothing below it is.
func (t Tree) Leaf() bool { return t != nil && (len(t) == 0 || len(t) == 1 && t[self] != nil) }

// Has reports whether the path itself is in the set.
func (t Tree) Has(path Path) bool { return len(path) > 0 && t.At(path).Member() }

// Covers reports whether each field of the subtree other is in this one too.
func (t Tree) Covers(other Tree) bool {
	if t == nil || other.Member() && !t.Member() {
		return other == nil
	}
	for key, below := range other {
		subtree, ok := below.(map[string]any)
		if !ok || key != self && !t.Child(Step(key)).Covers(subtree) {
			return false
		}
	}
	return true
}

// Steps returns the steps to the subtrees, in order.
func (t Tree) Steps() []Step {
	steps := make([]Step, 0, len(t))
	for key := range t {
		if key != self {
			steps = append(steps, Step(key))
		}
	}
	slices.Sort(steps)
	return steps
}

// All yields each path in the set, in order and parents first, with whether it is a leaf.
func (t Tree) All() iter.Seq2[Path, bool] {
	return func(yield func(Path, bool) bool) { t.walk(nil, yield) }
}

func (t Tree) walk(path Path, yield func(Path, bool) bool) bool {
	for _, step := range t.Steps() {
		child, childPath := t.Child(step), path.Child(step)
		if child.Member() && !yield(childPath, child.Leaf()) || !child.walk(childPath, yield) {
			return false
		}
	}
	return true
}

// Without returns the set less the path and all that is below it.
func (t Tree) Without(path Path) Tree { return t.replace(path, nil) }

// Disown returns the set less the path itself. What is below it stays.
func (t Tree) Disown(path Path) Tree {
	node := t.At(path)
	if !node.Member() {
		return t
	}
	below := maps.Clone(node)
	delete(below, self)
	return t.replace(path, below)
}

// replace returns t with another subtree at a path that it has, or with none if that is empty.
func (t Tree) replace(path Path, subtree Tree) Tree {
	if len(path) == 0 || t.At(path) == nil {
		return t
	}
	member := false
	if len(path) > 1 {
		subtree = t.Child(path[0]).replace(path[1:], subtree)
		member = subtree[self] != nil
		delete(subtree, self)
	}
	out := maps.Clone(t)
	delete(out, string(path[0]))
	out.put(path[0], subtree, member)
	return out
}

// Only returns the part of the set that is at or below the path.
func (t Tree) Only(path Path) Tree {
	if t = t.At(path); t == nil {
		return nil
	}
	return t.under(path)
}

// Single is the set of one path.
func Single(path Path) Tree { return Tree{}.under(path) }

func (t Tree) under(path Path) Tree {
	for _, step := range slices.Backward(path) {
		t = Tree{string(step): map[string]any(t)}
	}
	return t
}

// Union returns the fields that are in either set.
func (t Tree) Union(other Tree) Tree {
	out := make(Tree, max(len(t), len(other)))
	maps.Copy(out, t)
	for key, below := range other {
		ours, theirs := t.Child(Step(key)), other.Child(Step(key))
		if ours == nil || key == self {
			out[key] = below
			continue
		}
		both := ours.Union(theirs)
		delete(both, self)
		out.put(Step(key), both, ours.Member() || theirs.Member())
	}
	return out
}

// Difference returns the fields that are not in other.
func (t Tree) Difference(other Tree) Tree {
	if len(other) == 0 {
		return t
	}
	out := maps.Clone(t)
	for _, step := range other.Steps() {
		ours, theirs := t.Child(step), other.Child(step)
		below := maps.Clone(ours.Difference(theirs))
		delete(below, self)
		delete(out, string(step))
		out.put(step, below, ours.Member() && !theirs.Member())
	}
	return out
}
