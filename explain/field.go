package explain

import (
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// slot is a field's value in one version of an object. A field that is null is present.
type slot struct {
	value   any
	present bool
}

func slotOf(content map[string]any) slot {
	if content == nil {
		return slot{}
	}
	return slot{content, true}
}

func (s slot) null() bool { return s.present && s.value == nil }

func (s slot) filled() bool { return s.value != nil }

func (s slot) equal(other slot) bool {
	return s.present == other.present && object.Equal(s.value, other.value)
}

func (s slot) list() []any {
	list, _ := s.value.([]any)
	return list
}

// versions are the values that one field has in everything that an apply reads and writes.
type versions struct {
	before, after slot
	sent          slot // the manifest, with what the tool adds to it
	last          slot
}

func (v *versions) all() [4]*slot { return [4]*slot{&v.before, &v.after, &v.sent, &v.last} }

// field is one place in an object, across all its versions.
type field struct {
	versions
	parent *field
	step   fieldset.Step
	typ    *schema.Type
	member *schema.Field // nil unless the parent is a struct that declares the field

	// liveIndex is where a list item stands in the live object.
	liveIndex int
	// duplicateKey is set where several items of a list have the same key. The field then stands for
	// all of them, and each of its values is a list.
	duplicateKey bool
	// ambiguousKey names the list's merge key, if another item has the same value for it. A strategic
	// patch cannot tell the two apart.
	ambiguousKey string

	// The rest is worked out when it is first needed.
	pathText    string
	shares      []share
	sharesKnown bool
	children    map[fieldset.Step]*field
}

func (f *field) path() fieldset.Path {
	if f.parent == nil {
		return nil
	}
	return append(f.parent.path(), f.step)
}

func (f *field) String() string {
	if f.pathText == "" && f.parent != nil {
		f.pathText = f.parent.String() + f.step.String()
	}
	return f.pathText
}

// is reports whether the field is the one that these names lead to from the root.
func (f *field) is(names ...string) bool {
	for _, want := range slices.Backward(names) {
		if f == nil { // the root has no parent
			return false
		}
		if name, ok := f.step.Field(); !ok || name != want {
			return false
		}
		f = f.parent
	}
	return f != nil && f.parent == nil
}

// under reports whether the field is at or below a top-level one.
func (f *field) under(name string) bool {
	return f.parent != nil && (f.is(name) || f.parent.under(name))
}

func (f *field) changed() bool { return !f.before.equal(f.after) }

func (f *field) hasStrategy(strategy string) bool {
	return f.member != nil && strings.Contains(f.member.PatchStrategy, strategy)
}

// holds reports whether the field has a value before, after or in the manifest, and each of those is a T.
func holds[T any](f *field) bool {
	found := false
	for _, s := range [...]slot{f.before, f.after, f.sent} {
		if _, ok := s.value.(T); ok {
			found = true
		} else if s.filled() {
			return false
		}
	}
	return found
}

// at returns the field that a path leads to. It need not be in any version.
func (f *field) at(path fieldset.Path, engine Engine) *field {
	for _, step := range path {
		if f.children == nil {
			children := f.entries()
			if list := f.keyedType(engine); list != nil {
				children, _ = f.items(list)
			}
			f.children = make(map[fieldset.Step]*field, len(children))
			for i := range children {
				f.children[children[i].step] = &children[i]
			}
		}
		child := f.children[step]
		if child == nil {
			child = &field{parent: f, step: step, typ: step.Type(f.typ)}
		}
		f = child
	}
	return f
}

// entries returns the fields of a map, by name.
func (f *field) entries() []field {
	var names []string
	for _, s := range f.all() {
		for name := range object.AsMap(s.value) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)

	children := make([]field, len(names))
	for i, name := range names {
		child := &children[i]
		child.parent, child.step, child.typ = f, fieldset.Field(name), f.typ.Child(name)
		if f.typ != nil {
			child.member = f.typ.Fields[name]
		}
		for version, s := range child.all() {
			s.value, s.present = object.AsMap(f.all()[version].value)[name]
		}
	}
	return children
}

// keyedType returns the list's type if its items can be told apart, and otherwise nil. A few lists
// are atomic to server-side apply and are yet merged by a strategic patch.
func (f *field) keyedType(engine Engine) *schema.Type {
	switch {
	case fieldset.Associative(f.typ):
		return f.typ
	case engine != StrategicMerge || !f.hasStrategy("merge"):
		return nil
	case f.member.PatchMergeKey == "":
		return &schema.Type{Shape: schema.List, Elem: f.typ.Item(), Topology: schema.Set}
	default:
		return &schema.Type{Shape: schema.List, Elem: f.typ.Item(), Topology: schema.Keyed, Keys: []string{f.member.PatchMergeKey}}
	}
}

// items returns the items of a list of type t, matched by key across the versions, and whether
// those that stay have changed their order.
func (f *field) items(t *schema.Type) (children []field, reordered bool) {
	index := map[fieldset.Step]int{}
	var groups [][4][]any
	for version, s := range f.all() {
		previous := -1
		for i, item := range s.list() {
			step := fieldset.Item(t, item, i)
			at, known := index[step]
			if !known {
				at, index[step] = len(children), len(children)
				children, groups = append(children, field{parent: f, step: step, typ: t.Elem, liveIndex: i}), append(groups, [4][]any{})
			}
			if s == &f.after && len(groups[at][0]) > 0 && len(groups[at][version]) == 0 {
				reordered, previous = reordered || at < previous, at
			}
			groups[at][version] = append(groups[at][version], item)
		}
	}
	for i := range children {
		children[i].fill(t, groups[i])
	}
	f.markAmbiguousKeys(t, children)
	return children, reordered
}

func (f *field) fill(list *schema.Type, groups [4][]any) {
	f.duplicateKey = slices.ContainsFunc(groups[:], func(group []any) bool { return len(group) > 1 })
	if f.duplicateKey {
		f.typ = list
	}
	for version, s := range f.all() {
		switch group := groups[version]; {
		case len(group) == 0:
		case f.duplicateKey:
			*s = slot{group, true}
		default:
			*s = slot{group[0], true}
		}
	}
}

func (f *field) markAmbiguousKeys(t *schema.Type, items []field) {
	if f.member == nil || f.member.PatchMergeKey == "" {
		return
	}
	key := f.member.PatchMergeKey
	values, counts := make([]string, len(items)), map[string]int{}
	for i := 0; i < len(items) && len(t.Keys) > 1; i++ {
		values[i] = string(display.Compact(items[i].step.Keys()[key]))
		counts[values[i]]++
	}
	for i := range items {
		if items[i].duplicateKey || counts[values[i]] > 1 {
			items[i].ambiguousKey = key
		}
	}
}

// order returns the keys of a list's items, which is all that matters of a list that is reordered.
func order(t *schema.Type, list slot) slot {
	if !list.filled() {
		return list
	}
	keys := make([]any, len(list.list()))
	for i, item := range list.list() {
		keys[i] = item
		if fields := fieldset.Item(t, item, i).Keys(); len(t.Keys) == 1 {
			keys[i] = fields[t.Keys[0]]
		} else if fields != nil {
			keys[i] = fields
		}
	}
	return slot{keys, true}
}
