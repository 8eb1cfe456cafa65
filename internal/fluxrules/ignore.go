package fluxrules

import (
	"errors"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeapply/kubeapply/internal/jsonpointer"
)

// Ignores are the rules of a Kustomization's spec.ignore.
type Ignores []ignoreRule

type ignoreRule struct {
	paths []jsonpointer.Pointer
	// matches is nil for every object.
	matches func(*unstructured.Unstructured) bool
}

// Target has the fields of flux.Target, which converts to it.
type Target struct{ Group, Version, Kind, Namespace, Name, LabelSelector, AnnotationSelector string }

// Add reads the next rule. Of several without a target, Flux uses only the last.
func (rules *Ignores) Add(paths []string, target *Target) (err error) {
	var rule ignoreRule
	if target != nil {
		rule.matches, err = target.matcher()
	} else {
		*rules = slices.DeleteFunc(*rules, func(earlier ignoreRule) bool { return earlier.matches == nil })
	}
	for _, text := range paths {
		path, malformed := jsonpointer.Parse(text)
		rule.paths, err = append(rule.paths, path), errors.Join(err, malformed)
	}
	if err == nil {
		*rules = append(*rules, rule)
	}
	return err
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

// PathsFor returns what the rules ignore in an object.
func (rules *Ignores) PathsFor(obj *unstructured.Unstructured) (paths []jsonpointer.Pointer) {
	for _, rule := range *rules {
		if rule.matches == nil || rule.matches(obj) {
			paths = append(paths, rule.paths...)
		}
	}
	return paths
}
