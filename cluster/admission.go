package cluster

import (
	"context"
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/cluster/internal/admission"
	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Operation is what a request does, as admission sees it. A patch is an Update, and an apply is a
// Create or an Update.
type Operation string

// The operations.
const (
	Create Operation = "CREATE"
	Update Operation = "UPDATE"
	Delete Operation = "DELETE"
)

// Admission is a write that a [Hook] is asked about. Its objects are the hook's own copies.
type Admission struct {
	Operation Operation
	// Object is what would be stored, or its Scale, or the body of a [Cluster.CreateSubresource]. It
	// is nil for a Delete.
	Object *unstructured.Unstructured
	// Old is what is stored. It is nil for a Create.
	Old         *unstructured.Unstructured
	Subresource string
	Manager     string
	DryRun      bool
	// Cluster is the one that the request is made of. After a Fork, and in a plan, it is the fork.
	Cluster *Cluster
}

// Hook stands in for an admission webhook or plugin. An error refuses the request: as it is if it
// has an API status, and as Forbidden otherwise.
//
// A hook may call [Admission.Cluster], but must not write the object that it is asked about. When
// another write changes what the request has read, that object above all, the hooks may run again.
type Hook func(ctx context.Context, admission *Admission) error

// mutate runs the mutating plugins and hooks. The server decodes and defaults what each hook returns.
func (r *request) mutate(operation Operation, obj, live object.Map) (object.Map, error) {
	obj, err := r.runMutatingPlugins(operation, obj, live)
	if err != nil {
		return nil, err
	}
	for _, hook := range r.cluster.options.Mutating {
		answer, err := r.ask(hook, operation, obj, live)
		if err != nil {
			return nil, err
		}
		if obj != nil {
			if obj, err = r.takeMutation(obj, answer.Object); err != nil {
				return nil, refuse(http.StatusInternalServerError, metav1.StatusReasonInternalError, err)
			}
		}
	}
	return obj, nil
}

func (r *request) takeMutation(before object.Map, answer *unstructured.Unstructured) (object.Map, error) {
	const role = "the object from a mutating hook"
	content, err := object.Content(role, answer)
	if err != nil {
		return nil, err
	}
	if object.Equal(before, content) {
		return before, nil
	}
	after, err := r.decodeMutation(role, before, content)
	if err != nil {
		return nil, err
	}
	return after, r.checkMutated(after)
}

func (r *request) decodeMutation(role string, before, content object.Map) (object.Map, error) {
	view := r.view()
	if err := view.kind.CheckType(content); err != nil {
		return nil, fmt.Errorf("%s: %w", role, err)
	}
	after, _, err := view.model.decode(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", role, err)
	}
	if !fieldmanager.Decodes(after) {
		r.warn(fmt.Sprintf("%s: a mutating hook corrupted .metadata.managedFields; that change is undone", r.key))
		after.Take(before, "metadata", "managedFields")
	}
	return after, nil
}

// checkMutated refuses an object that is no longer the one that the request is about.
func (r *request) checkMutated(obj object.Map) error {
	if r.view().kind.GVK == schema.TokenRequestKind { // which needs no name
		return r.checkNamespace(obj)
	}
	return r.checkAddress(obj)
}

// admit runs the validating plugins and hooks.
func (r *request) admit(operation Operation, obj, live object.Map) error {
	if err := r.admitAddresses(obj, live); err != nil {
		return err
	}
	if err := admission.Validate(r.forAdmission(operation, obj, live)); err != nil {
		return err
	}
	for _, hook := range r.cluster.options.Validating {
		if _, err := r.ask(hook, operation, obj, live); err != nil {
			return err
		}
	}
	return r.chargeQuotas(operation, obj, live)
}

func (r *request) ask(hook Hook, operation Operation, obj, live object.Map) (*Admission, error) {
	admission := &Admission{
		Operation: operation, Object: copyOut(obj), Old: copyOut(live),
		Subresource: r.subresource, Manager: r.manager, DryRun: r.dryRun, Cluster: r.cluster,
	}
	if hook == nil {
		return admission, nil
	}
	defer r.reads.forgetChanged()
	if err := hook(r.ctx, admission); err != nil {
		return nil, refuse(http.StatusForbidden, metav1.StatusReasonForbidden, fmt.Errorf("%s: refused by an admission hook: %w", r.key, err))
	}
	return admission, nil
}

// copyOut returns content for a caller to keep, or nil for none.
func copyOut(content object.Map) *unstructured.Unstructured {
	if content == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: object.CopyMap(content)}
}
