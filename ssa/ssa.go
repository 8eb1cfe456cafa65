package ssa

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/openapi"
)

// Options is for [Apply] and [Update]. The zero value does what kubectl does.
type Options struct {
	// Manager names the writer. The default is "kubectl" for Apply and "kubectl-replace" for Update.
	Manager string
	// ForceConflicts makes Apply take the fields that it conflicts over.
	ForceConflicts bool
	// Subresource is "status", or empty for the main resource.
	Subresource string
	// Now gives the time for the entries that change. The default is [time.Now].
	Now func() time.Time
}

// ConflictError refuses an apply. Its one field, Fields, has a [Conflict] for each path and owner.
// Its text is the server's, and apierrors.IsConflict holds for it.
type ConflictError = fieldmanager.ConflictError

// Conflict is a field that an apply would change although another manager owns it. Path is the
// field, as in .spec.containers[name="web"].image. Manager, Operation, APIVersion and Subresource
// name the owner's entry in managedFields.
type Conflict = fieldmanager.Conflict

// Apply returns live with the manifest desired merged in. A nil live stands for an object that does
// not exist yet.
//
// A conflict is a [*ConflictError]. An object that does not fit the kind is an [*openapi.FieldError].
func Apply(kind *openapi.Kind, live, desired *unstructured.Unstructured, options Options) (*unstructured.Unstructured, error) {
	options.Manager = cmp.Or(options.Manager, wellknown.KubectlServerSide)
	w, err := newWrite(kind, live, desired, options)
	if err != nil {
		return nil, err
	}
	if live == nil {
		w.live = w.manager.Kind.TypeMeta()
	}
	return w.result(w.manager.Apply(w.live, w.desired, options.Manager, options.ForceConflicts))
}

// Update returns desired, the whole object as a create, a replace or a patch leaves it, with
// managedFields that record how it differs from live. A nil live stands for a create.
//
// As on the server, managedFields in desired replace live's if they can be read, and [{}] clears
// them. An object that does not fit the kind is an [*openapi.FieldError].
func Update(kind *openapi.Kind, live, desired *unstructured.Unstructured, options Options) (*unstructured.Unstructured, error) {
	options.Manager = cmp.Or(options.Manager, wellknown.KubectlReplace)
	w, err := newWrite(kind, live, desired, options)
	if err != nil {
		return nil, err
	}
	if live == nil {
		w.live = fieldmanager.Empty(w.manager.Kind)
	} else if _, err := fieldset.RawEntries(w.live); err != nil {
		return nil, fmt.Errorf("live object: %w", err)
	}
	return w.result(w.manager.Update(w.live, w.desired, options.Manager))
}

// write is one call's checked arguments. The objects are private copies.
type write struct {
	manager       fieldmanager.Manager
	live, desired object.Map
	creates       bool
}

func newWrite(kind *openapi.Kind, live, desired *unstructured.Unstructured, options Options) (*write, error) {
	manager, err := newManager(schema.Of(kind), options)
	if err != nil {
		return nil, err
	}
	w := &write{manager: manager, creates: live == nil}
	if w.desired, err = manager.Kind.Content("desired object", desired); err != nil {
		return nil, err
	}
	if live == nil {
		if options.Subresource != "" {
			return nil, fmt.Errorf("there is no live object whose %s could be written", options.Subresource)
		}
		return w, nil
	}
	if w.live, err = manager.Kind.Content("live object", live); err != nil {
		return nil, err
	}
	for _, key := range []string{"name", "namespace"} {
		if is, wants := w.live.String("metadata", key), w.desired.String("metadata", key); is != "" && wants != "" && is != wants {
			return nil, fault(w.desired, ".metadata."+key, fmt.Sprintf("the live object's is %q", is))
		}
	}
	w.manager.Convert = converter(manager.Kind, w.live)
	return w, nil
}

func newManager(kind *schema.Kind, options Options) (fieldmanager.Manager, error) {
	m := fieldmanager.Manager{Kind: kind, Subresource: options.Subresource, Now: time.Now()}
	if options.Now != nil {
		m.Now = options.Now()
	}
	if kind == nil {
		return m, errors.New("no kind given: take one from an openapi.Catalog")
	}
	if faults := validation.ValidateFieldManager(options.Manager, field.NewPath("Options", "Manager")); len(faults) > 0 {
		return m, faults[0]
	}
	switch {
	case m.Subresource == "":
	case !kind.HasSubresource(m.Subresource):
		return m, fmt.Errorf("%s has no subresource %q", kind.GVK.Kind, m.Subresource)
	case m.Subresource != "status":
		return m, fmt.Errorf("the subresource %q has rules of its own: use package cluster", m.Subresource)
	}
	return m, nil
}

// result puts back the live values of the fields that this write cannot change.
func (w *write) result(content map[string]any, err error) (*unstructured.Unstructured, error) {
	if err != nil {
		return nil, err
	}
	if w.creates {
		w.live = nil
	}
	fieldmanager.Restore(w.manager.Kind, w.manager.Subresource, content, w.live)
	return &unstructured.Unstructured{Object: content}, nil
}

func fault(content object.Map, path, problem string) error {
	return &object.FieldError{Object: object.Name(content), Path: path, Problem: problem}
}
