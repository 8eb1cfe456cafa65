package fieldset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// absentKey stands in for a key that a list's item lacks. The server knows such an item by the keys
// that it has, and version 4 of SMD refuses it, so each key without a default gets this one.
// It is put in on the way to SMD and taken out on the way back. JSON text cannot spell it.
const absentKey = "\xffabsent"

// Set gives the tree to SMD, for an object of type root.
func (t Tree) Set(root *schema.Type) (*fieldpath.Set, error) {
	set := &fieldpath.Set{}
	_, err := t.fill(set, root)
	return set, err
}

// fill adds t's children to set, and reports whether it had any that the server would keep.
func (t Tree) fill(set *fieldpath.Set, of *schema.Type) (filled bool, err error) {
	type child struct {
		element fieldpath.PathElement
		step    Step
		below   Tree
	}
	children := make([]child, 0, len(t))
	for key, below := range t {
		if key == self {
			continue
		}
		element, err := Step(key).element(of)
		if errors.Is(err, fieldpath.ErrUnknownPathElementType) {
			continue // the server drops it too: it may be a later release's
		}
		subtree, isMap := below.(map[string]any)
		if err != nil || !isMap && below != nil {
			return false, t.firstFault()
		}
		children = append(children, child{element, Step(key), subtree})
	}
	// SMD keeps its sets in sorted slices, so in this order each insert is an append.
	slices.SortFunc(children, func(a, b child) int { return a.element.Compare(b.element) })
	for _, c := range children {
		var below fieldpath.Set
		hasChildren, err := c.below.fill(&below, c.step.Type(of))
		if err != nil {
			return false, fmt.Errorf("under %q: %w", string(c.step), err)
		}
		if hasChildren {
			*set.Children.Descend(c.element) = below
		}
		if _, marked := c.below[self]; marked || !hasChildren {
			set.Members.Insert(c.element)
		}
	}
	return len(children) > 0, nil
}

// Fits reports whether the tree is such as the server writes for a value of type of: it is well
// formed, has nothing below an atomic value, and has each item together with its keys.
func (t Tree) Fits(of *schema.Type) bool {
	for key, below := range t {
		subtree, isMap := below.(map[string]any)
		if key == self && isMap && len(t) > 1 {
			continue
		}
		step := Step(key)
		if _, toField := step.Field(); !toField {
			if element, err := step.element(nil); err != nil || !Tree(subtree).goesWithKeys(of, element.Key) {
				return false
			}
		}
		if !isMap || !Granular(of) || !Tree(subtree).Fits(step.Type(of)) {
			return false
		}
	}
	return true
}

// goesWithKeys reports whether this subtree of an item has both the item and the keys that are not
// at their default, or neither. If not, pruning can leave an item with other keys than it had.
func (t Tree) goesWithKeys(list *schema.Type, keys *value.FieldList) bool {
	if keys == nil || !Associative(list) || !Granular(list.Elem) {
		return true
	}
	for _, key := range *keys {
		if owned := t.Field(key.Name) != nil; owned != t.Member() && !object.Equal(key.Value.Unstructured(), keyDefault(list, key.Name)) {
			return false
		}
	}
	return true
}

// firstFault describes the same one of several faults on each run.
func (t Tree) firstFault() error {
	for _, step := range t.Steps() {
		_, err := step.element(nil)
		if errors.Is(err, fieldpath.ErrUnknownPathElementType) {
			continue
		}
		if err != nil {
			return fmt.Errorf(`the key %q is none of f:NAME, k:{"KEY":VALUE}, v:VALUE and i:INDEX`, string(step))
		}
		if below := t[string(step)]; below != nil && t.Child(step) == nil {
			return fmt.Errorf("the key %q holds %s, not a map", string(step), object.TypeName(below))
		}
	}
	return errors.New("not a set of fields")
}

// element gives the step to SMD, for a value of type parent.
func (s Step) element(parent *schema.Type) (fieldpath.PathElement, error) {
	if name, ok := s.Field(); ok {
		return fieldpath.PathElement{FieldName: &name}, nil
	}
	element, ok := s.plainKey()
	if !ok {
		var err error
		if element, err = fieldpath.DeserializePathElement(string(s)); err != nil {
			return element, err
		}
	}
	if element.Key != nil && parent != nil && len(*element.Key) < len(parent.Keys) {
		addAbsentKeys(element.Key, parent)
	}
	return element, nil
}

// plainKey reads the commonest step into a list, one string that needs no escape, without a decoder.
func (s Step) plainKey() (fieldpath.PathElement, bool) {
	text, opens := strings.CutPrefix(string(s), `k:{"`)
	text, closes := strings.CutSuffix(text, `"}`)
	name, key, isPair := strings.Cut(text, `":"`)
	if !opens || !closes || !isPair || !needsNoEscape(name) || !needsNoEscape(key) {
		return fieldpath.PathElement{}, false
	}
	return fieldpath.PathElement{Key: &value.FieldList{{Name: name, Value: value.NewValueInterface(key)}}}, true
}

func addAbsentKeys(keys *value.FieldList, list *schema.Type) {
	for _, name := range list.Keys {
		present := slices.ContainsFunc(*keys, func(key value.Field) bool { return key.Name == name })
		if !present && keyDefault(list, name) == nil {
			*keys = append(*keys, value.Field{Name: name, Value: value.NewValueInterface(absentKey)})
		}
	}
	keys.Sort()
}

func withoutAbsentKeys(element fieldpath.PathElement) fieldpath.PathElement {
	absent := func(key value.Field) bool { return key.Value.IsString() && key.Value.AsString() == absentKey }
	if element.Key != nil && slices.ContainsFunc(*element.Key, absent) {
		keys := slices.DeleteFunc(slices.Clone(*element.Key), absent)
		element.Key = &keys
	}
	return element
}

// SortItems returns the items of a keyed list or a set in the order that SMD's sets have.
func SortItems(t *schema.Type, list []any) []any {
	type keyed struct {
		element fieldpath.PathElement
		item    any
	}
	items := make([]keyed, len(list))
	for i, item := range list {
		items[i].item = item
		if t.Topology == schema.Set {
			member := value.NewValueInterface(item)
			items[i].element.Value = &member
		} else {
			items[i].element, _ = Item(t, item, i).element(t) // a step of our own making always parses
		}
	}
	slices.SortFunc(items, func(a, b keyed) int { return a.element.Compare(b.element) })
	out := make([]any, len(list))
	for i := range items {
		out[i] = items[i].item
	}
	return out
}

// FromSet takes a set back from SMD.
func FromSet(set *fieldpath.Set) Tree {
	tree := make(Tree, set.Members.Size()+1)
	set.Members.Iterate(func(element fieldpath.PathElement) { tree.put(stepOf(element), nil, true) })
	set.Children.Iterate(func(element fieldpath.PathElement) {
		step := stepOf(element)
		tree.put(step, FromSet(set.WithPrefix(element)), tree.Child(step) != nil)
	})
	return tree
}

// FromPath takes a path back from SMD.
func FromPath(elements fieldpath.Path) Path {
	path := make(Path, len(elements))
	for i, element := range elements {
		path[i] = stepOf(element)
	}
	return path
}

// ServerSpelling is the path as the server's conflicts print it. That differs from [Path.String]
// only for a numeric key from a million up, which the server has read as a float: [id=1e+06].
func ServerSpelling(elements fieldpath.Path) string {
	var text strings.Builder
	for _, element := range elements {
		text.WriteString(withoutAbsentKeys(element).String())
	}
	return text.String()
}

func stepOf(element fieldpath.PathElement) Step {
	switch {
	case element.FieldName != nil:
		return Field(*element.FieldName)
	case element.Key != nil:
		text := append(make([]byte, 0, 96), "k:{"...)
		for _, key := range *withoutAbsentKeys(element).Key {
			text = appendKey(text, key.Name, key.Value.Unstructured())
		}
		return Step(append(text, '}'))
	case element.Value != nil:
		return Step(appendJSON([]byte("v:"), (*element.Value).Unstructured()))
	default:
		return Index(*element.Index)
	}
}
