package helm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

// A resource is an object of a manifest whose kind and namespace are settled.
type resource struct {
	source manifest.Object
	object *unstructured.Unstructured // a copy, with its namespace
	kind   *openapi.Kind
	gvk    schema.GroupVersionKind
	key    types.NamespacedName
}

func (res *resource) id() object.ID { return object.NewID(res.gvk.GroupKind(), res.key) }

// result starts the result for a resource that is being written.
func (res *resource) result() applyset.Result {
	return applyset.Result{GVK: res.gvk, Key: res.key, Manifest: res.source, Sent: res.object}
}

// readChart reads a chart's output. It returns a revision that has only its manifest and hooks, and
// the objects to send.
func (x *run) readChart(set *manifest.Set) (Revision, []*resource, error) {
	if set == nil {
		return Revision{}, nil, errors.New("the set is nil")
	}
	for _, warning := range set.Warnings {
		x.report.Warnings = append(x.report.Warnings, warning.String())
	}
	if err := set.Err(); err != nil {
		return Revision{}, nil, fmt.Errorf("nothing is written, as a document cannot be read: %w", err)
	}
	var targets []*resource
	earlier := len(x.report.Results)
	for _, entry := range x.inOrder(set) {
		if isHook(entry) {
			continue
		}
		res, err := x.resolve(entry)
		if err == nil {
			err = res.validate()
		}
		if err != nil {
			x.finish(res, res.result(), err)
		}
		targets = append(targets, res)
	}
	if len(x.report.Results) > earlier {
		return Revision{}, nil, errInResults
	}
	x.markAll(targets)
	revision := newRevision(set)
	x.warnOfDroppedHooks(revision.Hooks)
	return revision, targets, nil
}

// validate is the validation that Helm does itself, and does not leave to the server.
func (res *resource) validate() error {
	if res.source.List == nil {
		return nil
	}
	return advice.CheckListItem(res.kind, res.object.Object)
}

// resourcesOf reads the manifest of an earlier revision.
func (x *run) resourcesOf(revision Revision) ([]*resource, error) {
	if err := revision.Manifest.Err(); err != nil {
		return nil, fmt.Errorf("the manifest of revision %d cannot be read: %w", revision.Number, err)
	}
	var resources []*resource
	for _, entry := range x.inOrder(revision.Manifest) {
		if isHook(entry) {
			continue
		}
		res, err := x.resolve(entry)
		if err != nil {
			return nil, fmt.Errorf("the manifest of revision %d cannot be used, and only a change to its stored record helps if a kind is gone for good: %w",
				revision.Number, advice.Error(entry, res.object, err, ""))
		}
		resources = append(resources, res)
	}
	return resources, nil
}

// resolve finds an object's kind and settles its namespace. With an error, it returns as much as it knows.
func (x *run) resolve(entry manifest.Object) (*resource, error) {
	res := &resource{source: entry}
	content, err := object.Content("manifest", entry.Unstructured)
	if err != nil {
		return res, err
	}
	res.object = &unstructured.Unstructured{Object: content}
	res.gvk = res.object.GroupVersionKind()
	res.key = object.Map(content).ID().Key()
	if metadata := content["metadata"]; metadata != nil && object.AsMap(metadata) == nil {
		return res, &openapi.FieldError{Path: ".metadata", Problem: "is " + object.TypeName(metadata) + ", and must be a map"}
	}
	if res.kind, err = advice.LookUp(x.catalog, res.gvk); err != nil {
		return res, err
	}
	if res.kind.Namespaced() {
		res.key.Namespace = cmp.Or(res.key.Namespace, x.release.namespace())
		object.Map(content).Ensure("metadata")["namespace"] = res.key.Namespace
	} else {
		res.key.Namespace = ""
		object.Map(content).Remove("metadata", "namespace")
	}
	return res, nil
}

// annotation reads an annotation as Helm does, from the head of the document. So it does not see
// those of a list's items.
func annotation(entry manifest.Object, key string) (value string, found bool) {
	if entry.List != nil || entry.Unstructured == nil {
		return "", false
	}
	switch annotations := object.Map(entry.Object).Get("metadata", "annotations").(type) {
	case map[string]any:
		_, found = annotations[key]
		if annotations[key] != nil {
			value = fmt.Sprint(annotations[key]) // a number or a boolean counts as its text
		}
	case map[string]string:
		value, found = annotations[key]
	}
	return value, found
}

// newRevision returns a revision with a copy of a chart's output, whose hooks it keeps apart.
func newRevision(set *manifest.Set) Revision {
	revision := Revision{Manifest: &manifest.Set{}, Hooks: &manifest.Set{}}
	if set == nil {
		return revision
	}
	revision.Manifest.Errors = slices.Clone(set.Errors)
	for _, entry := range set.Objects {
		// What cannot be copied is kept for resolve to refuse.
		if content, err := object.Content("manifest", entry.Unstructured); err == nil {
			entry.Unstructured = &unstructured.Unstructured{Object: content}
		}
		if isHook(entry) {
			revision.Hooks.Objects = append(revision.Hooks.Objects, entry)
		} else {
			revision.Manifest.Objects = append(revision.Manifest.Objects, entry)
		}
	}
	return revision
}
