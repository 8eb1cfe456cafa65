package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

const (
	statusSubresource   = "status"
	scaleSubresource    = "scale"
	finalizeSubresource = "finalize"
	bindingSubresource  = "binding"
)

// CreateSubresource posts body to a subresource of the object that gvk and key name.
//
//   - A Pod's "eviction" takes an Eviction, and deletes the Pod if its PodDisruptionBudget allows that.
//   - A Pod's "binding" takes a Binding, and assigns the Pod to a node.
//   - A ServiceAccount's "token" takes a TokenRequest. The token authenticates nowhere.
//
// The result is a Status for the first two, and the TokenRequest with its status for the last.
func (c *Cluster) CreateSubresource(ctx context.Context, gvk runtimeschema.GroupVersionKind, key types.NamespacedName, subresource string, body *unstructured.Unstructured, options metav1.CreateOptions) (*unstructured.Unstructured, error) {
	if err := invalidOptions("CreateOptions", metavalidation.ValidateCreateOptions(&options)); err != nil {
		return nil, err
	}
	if body != nil && len(body.Object) == 0 { // a whole TokenRequest
		body = &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{}}}
	}
	content, err := object.Content("the request's object", body)
	switch {
	case err != nil:
		return nil, badRequest("%w", err)
	case subresource == "" || key.Name == "":
		return nil, badRequest("%s: a request for a subresource needs the object's name and the subresource's", gvk.Kind)
	case object.LargerThan(content, maxRequestBytes):
		return nil, tooLarge(object.Name(content))
	}
	asked := call{gvk: gvk, name: key, subresources: []string{subresource}, verb: inside.Create}
	asked.manager, asked.dryRun, asked.validation = options.FieldManager, len(options.DryRun) > 0, options.FieldValidation
	return c.serve(ctx, asked, func(r *request) (object.Map, error) {
		switch r.view().kind.GVK {
		case schema.EvictionKind:
			return r.evict(content)
		case schema.BindingKind:
			return r.bind(content)
		default:
			return r.issueToken(content)
		}
	})
}

func (r *request) routeSubresource() error {
	if r.subresource = strings.Join(r.subresources, "/"); r.subresource == "" {
		return nil
	}
	switch subresource, served := r.kind.Subresource(r.subresource); {
	case !r.kind.HasSubresource(r.subresource):
		status := apierrors.NewNotFound(r.groupResource(), r.key.Name)
		status.ErrStatus.Message = fmt.Sprintf("%s has no subresource %q", r.key, r.subresource)
		return status
	case !served:
		return badRequest("%s: the subresource %q is not modelled", r.key, r.subresource)
	case !slices.Contains(subresource.Verbs, cmp.Or(r.verb, inside.Get).InDiscovery()):
		return refuse(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed,
			fmt.Errorf("%s: the subresource %q takes only %s", r.key, r.subresource, strings.Join(subresource.Verbs, ", ")))
	default:
		return nil
	}
}

// receive takes a body that will not be stored as far as the mutating plugins and hooks.
func (r *request) receive(body object.Map) (object.Map, error) {
	view := r.view()
	body = object.CopyMap(body)
	body.FillType(view.kind.GVK)
	obj, err := r.decode(view.model, view.kind, body)
	if err != nil {
		return nil, r.undecodable(view.kind.GVK, err)
	}
	if view.kind.GVK != schema.BindingKind { // whose uid is a precondition
		clearSystemFields(view.kind, obj)
	}
	if view.kind.GVK == schema.TokenRequestKind {
		defaultTokenRequest(obj)
	}
	if err := r.checkNamespace(obj); err != nil {
		return nil, err
	}
	if err := r.checkHome(); err != nil {
		return nil, err
	}
	return r.mutate(Create, r.track(fieldmanager.Empty(view.kind), obj), nil)
}

// checkSubject refuses a body that is about another object than its request.
func (r *request) checkSubject(body object.Map) error {
	if name := body.String("metadata", "name"); name != r.key.Name {
		return badRequest("%s: the %s names %q, which does not match", r.key, body.String("kind"), name)
	}
	return nil
}

// onPod is a step of an eviction or a binding. The server writes to its storage directly, so the
// step passes no admission and leaves managedFields alone.
func (r *request) onPod(verb inside.Verb, step func(r *request, live object.Map) error) error {
	asked := call{gvk: podKind.WithVersion("v1"), name: r.key.Key(), verb: verb, manager: r.manager, dryRun: r.dryRun, controllers: r.controllers}
	subresource := r.subresource
	_, err := r.cluster.serve(r.ctx, asked, func(r *request) (object.Map, error) {
		r.subresource = subresource // for the change log
		live, err := r.existing()
		if err != nil {
			return nil, err
		}
		return nil, step(r, live)
	})
	return err
}

// created is the answer to a create that stores nothing.
func created() object.Map {
	return object.Map{"apiVersion": "v1", "kind": "Status", "metadata": map[string]any{}, "status": metav1.StatusSuccess, "code": int64(http.StatusCreated)}
}
