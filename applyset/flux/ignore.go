package flux

import (
	"fmt"
	"slices"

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

func compile(rules []IgnoreRule) (compiled fluxrules.Ignores, err error) {
	for i, rule := range rules {
		if err := compiled.Add(rule.Paths, (*fluxrules.Target)(rule.Target)); err != nil {
			return nil, fmt.Errorf("the Kustomization's spec.ignore[%d]: %w", i, err)
		}
	}
	return compiled, nil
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
