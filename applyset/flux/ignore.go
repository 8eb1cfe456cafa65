package flux

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/fluxrules"
	"github.com/kubeapply/kubeapply/internal/jsonpointer"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// IgnoreRule is an item of spec.ignore. Its fields keep their live values: a difference in them is no
// reason to apply, and an apply for another reason sends the live value, or none if another applier
// holds the field. A new object gets the manifest's values.
type IgnoreRule struct {
	// Paths are JSON pointers, such as /spec/replicas.
	Paths []string `json:"paths"`
	// Target is nil for every object. Of several rules without one, Flux uses only the last.
	Target *Target `json:"target,omitempty"`
}

// Target chooses objects. An empty field matches any. The first five are regular expressions that
// must match the whole value, and the other two are label selectors.
type Target struct {
	Group              string `json:"group,omitempty"`
	Version            string `json:"version,omitempty"`
	Kind               string `json:"kind,omitempty"`
	Namespace          string `json:"namespace,omitempty"`
	Name               string `json:"name,omitempty"`
	LabelSelector      string `json:"labelSelector,omitempty"`
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}

// Ignored returns the JSON pointers that the ignore rules have for an object. The error is for a rule
// that cannot be used.
func (o Options) Ignored(obj *unstructured.Unstructured) (paths []string, err error) {
	rules, err := compile(o.Ignore)
	if err != nil || obj == nil {
		return nil, err
	}
	for _, path := range rules.pathsFor(obj) {
		paths = append(paths, path.String())
	}
	return paths, nil
}

type ignoreRules []ignoreRule

type ignoreRule struct {
	paths []jsonpointer.Pointer
	// matches is nil for every object.
	matches func(*unstructured.Unstructured) bool
}

func compile(rules []IgnoreRule) (compiled ignoreRules, err error) {
	for i, rule := range rules {
		var c ignoreRule
		if rule.Target != nil {
			c.matches, err = rule.Target.matcher()
		} else {
			compiled = slices.DeleteFunc(compiled, func(earlier ignoreRule) bool { return earlier.matches == nil })
		}
		for _, text := range rule.Paths {
			path, malformed := jsonpointer.Parse(text)
			c.paths, err = append(c.paths, path), errors.Join(err, malformed)
		}
		if err != nil {
			return nil, fmt.Errorf("the Kustomization's spec.ignore[%d]: %w", i, err)
		}
		compiled = append(compiled, c)
	}
	return compiled, nil
}

func (t Target) matcher() (func(*unstructured.Unstructured) bool, error) {
	byLabels, labelErr := labels.Parse(t.LabelSelector)
	byAnnotations, annotationErr := labels.Parse(t.AnnotationSelector)
	errs := []error{labelErr, annotationErr}
	patterns := make([]*regexp.Regexp, 5)
	for i, text := range []string{t.Group, t.Version, t.Kind, t.Namespace, t.Name} {
		if text != "" {
			pattern, err := regexp.Compile("^(?:" + text + ")$")
			patterns[i], errs = pattern, append(errs, err)
		}
	}
	return func(obj *unstructured.Unstructured) bool {
		gvk := obj.GroupVersionKind()
		for i, value := range []string{gvk.Group, gvk.Version, gvk.Kind, obj.GetNamespace(), obj.GetName()} {
			if patterns[i] != nil && !patterns[i].MatchString(value) {
				return false
			}
		}
		return byLabels.Matches(labels.Set(obj.GetLabels())) && byAnnotations.Matches(labels.Set(obj.GetAnnotations()))
	}, errors.Join(errs...)
}

func (rules ignoreRules) pathsFor(obj *unstructured.Unstructured) (paths []jsonpointer.Pointer) {
	for _, rule := range rules {
		if rule.matches == nil || rule.matches(obj) {
			paths = append(paths, rule.paths...)
		}
	}
	return paths
}

// without removes one path after another, so an index counts the items that are left.
func without(content object.Map, paths []jsonpointer.Pointer) object.Map {
	if len(paths) == 0 {
		return content
	}
	content = object.CopyMap(content)
	for _, path := range paths {
		path.Remove(content)
	}
	return content
}

// edit is what becomes of an ignored field that an apply would change.
type edit struct {
	path jsonpointer.Pointer
	// omit leaves it out. Otherwise it gets the live value, which is null if there is none.
	omit bool
	live any
}

func editsFor(root *schema.Type, live, tried map[string]any, ignored []jsonpointer.Pointer) (edits []edit) {
	for _, path := range ignored {
		before, was := path.Get(live)
		if after, is := path.Get(tried); was != is || !object.Equal(before, after) {
			edits = append(edits, edit{path: path, omit: heldByAnotherApplier(root, live, path), live: before})
		}
	}
	return edits
}

// heldByAnotherApplier finds no owner below a second list, or in a list without keys, as Flux does not.
func heldByAnotherApplier(root *schema.Type, live map[string]any, pointer jsonpointer.Pointer) bool {
	path, found := pointer.Path(root, live)
	items := slices.DeleteFunc(slices.Clone(path), func(step fieldset.Step) bool { _, named := step.Field(); return named })
	if !found || len(items) > 1 || len(items) == 1 && items[0].Keys() == nil {
		return false
	}
	entries, _ := fieldset.RawEntries(live)
	return slices.ContainsFunc(entries, func(e fieldset.Entry) bool {
		return e.Operation == fieldset.Apply && e.Subresource == "" && e.Manager != fluxrules.Manager && e.Fields.At(path) != nil
	})
}

// edited returns the manifest as it is sent.
func edited(manifest object.Map, edits []edit) (object.Map, error) {
	if len(edits) == 0 {
		return manifest, nil
	}
	content := object.CopyMap(manifest)
	for _, e := range edits {
		if e.omit {
			e.path.Remove(content)
		}
	}
	for _, e := range edits {
		if e.omit {
			continue
		}
		if _, declared := e.path.Get(content); !declared {
			return nil, fmt.Errorf("the ignored field %s would change, and Flux fails to keep its live value because the manifest lacks it: "+
				"put it back into the manifest, or take it out of spec.ignore", e.path)
		}
		e.path.Set(content, object.Copy(e.live))
	}
	return content, nil
}
