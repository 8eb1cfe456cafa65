package managedfields

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// subject is a private copy of the object that a call is about.
type subject struct {
	kind    *openapi.Kind
	root    *schema.Type // nil without a kind
	content object.Map
	entries []fieldset.Entry
}

func read(kind *openapi.Kind, obj *unstructured.Unstructured) (*subject, error) {
	s := &subject{kind: kind}
	var err error
	if compiled := schema.Of(kind); compiled != nil {
		s.root = compiled.Root
		s.content, err = compiled.Content("object", obj)
	} else {
		s.content, err = object.Content("object", obj)
	}
	if err != nil {
		return nil, err
	}
	if metadata := s.content["metadata"]; metadata != nil && object.AsMap(metadata) == nil {
		return nil, s.fault(".metadata", "must be a map, not "+object.TypeName(metadata))
	}
	s.entries, err = fieldset.Entries(s.content)
	return s, err
}

func (s *subject) fault(path, problem string) error {
	return &object.FieldError{Object: object.Name(s.content), Path: path, Problem: problem}
}

func (s *subject) trees() []fieldset.Tree {
	trees := make([]fieldset.Tree, len(s.entries))
	for i, entry := range s.entries {
		trees[i] = entry.Fields
	}
	return trees
}

// units returns the least that can have an owner at each place that a pattern fits, once.
func (s *subject) units(pattern string) (units []fieldset.Path, err error) {
	path, err := s.resolve(pattern)
	if err == nil {
		return []fieldset.Path{s.unit(path)}, nil
	}
	if _, plain := fieldset.Parse(pattern, s.root, map[string]any(s.content), s.trees()...); errors.Is(plain, fieldset.ErrNoField) {
		for _, path := range fieldset.Match(pattern, s.root, map[string]any(s.content), s.trees()...) {
			units = append(units, s.unit(path))
		}
	}
	if len(units) == 0 {
		return nil, err
	}
	return slices.CompactFunc(units, slices.Equal), nil
}

func (s *subject) resolve(text string) (fieldset.Path, error) {
	path, err := fieldset.Parse(text, s.root, map[string]any(s.content), s.trees()...)
	var fault *object.FieldError
	if !errors.As(err, &fault) {
		return path, err
	}
	fault.Object = object.Name(s.content)
	if s.root == nil || !errors.Is(err, fieldset.ErrNoField) {
		return nil, fault
	}
	var typo *object.FieldError
	if _, err := s.kind.Field(text); errors.As(err, &typo) {
		fault.Problem += ", in the object or in its kind: " + typo.Problem
		return nil, fault
	}
	fault.Problem = "is not set, so it has no owner: the kind allows this path"
	if len(path) > 0 {
		fault.Problem += ", and the object has it as far as " + path.String()
	}
	return nil, object.Tag(fault, ErrUnset)
}

// unit returns the path, or the atomic value that holds it: the least that can have an owner.
func (s *subject) unit(path fieldset.Path) fieldset.Path {
	t := s.root
	for i := 1; i < len(path); i++ {
		t = path[i-1].Type(t)
		_, byIndex := path[i].Index()
		if byIndex || !fieldset.Granular(t) && !s.ownedWithin(path[:i]) || s.root == nil && s.ownedWhole(path[:i]) {
			return path[:i]
		}
	}
	return path
}

// ownedWithin reports whether some entry has a field below the path.
func (s *subject) ownedWithin(path fieldset.Path) bool {
	return slices.ContainsFunc(s.entries, func(entry fieldset.Entry) bool {
		node := entry.Fields.At(path)
		return node != nil && !node.Leaf()
	})
}

// ownedWhole reports whether some entry has the path, and none has a field below it.
func (s *subject) ownedWhole(path fieldset.Path) bool {
	return slices.ContainsFunc(s.entries, func(entry fieldset.Entry) bool { return entry.Fields.Has(path) }) && !s.ownedWithin(path)
}

// result returns the object with other entries. The server reads a missing managedFields as "leave
// them alone", so where the last entry went, [{}] says "none".
func (s *subject) result(entries []fieldset.Entry) *unstructured.Unstructured {
	content := fieldset.WithEntries(s.content, entries)
	if len(entries) == 0 && len(s.content.List("metadata", "managedFields")) > 0 {
		object.Map(content).Ensure("metadata")["managedFields"] = []any{map[string]any{}}
	}
	return &unstructured.Unstructured{Object: content}
}
