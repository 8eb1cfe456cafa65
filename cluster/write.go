package cluster

import (
	"context"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Create stores a new object and returns it as stored. A Binding is not stored: it assigns its Pod
// to a node, and the result is a Status.
func (c *Cluster) Create(ctx context.Context, obj *unstructured.Unstructured, options metav1.CreateOptions) (*unstructured.Unstructured, error) {
	if err := invalidOptions("CreateOptions", metavalidation.ValidateCreateOptions(&options)); err != nil {
		return nil, err
	}
	body, asked, err := bodyOf(obj)
	if err != nil {
		return nil, err
	}
	asked.verb = inside.Create
	asked.manager, asked.dryRun, asked.validation = options.FieldManager, len(options.DryRun) > 0, options.FieldValidation
	return c.serve(ctx, asked, func(r *request) (object.Map, error) {
		if r.kind.GVK == schema.BindingKind {
			return r.bind(body)
		}
		next, err := r.decode(r.model, r.kind, body)
		if err != nil {
			return nil, r.undecodable(r.kind.GVK, err)
		}
		if next.String("metadata", "name") == "" {
			r.generateName(next)
		}
		clearSystemFields(r.kind, next)
		if err := r.checkAddress(next); err != nil {
			return nil, err
		}
		r.dropRepeatedOwners(next) // as in an update, before tracking; a patch is tracked with them
		return r.create(r.track(fieldmanager.Empty(r.kind), next), refuseResourceVersion)
	})
}

// Update replaces an object and returns it as stored. A uid or a resourceVersion in obj is a
// precondition. The subresource may be "status", "finalize", "resize", "ephemeralcontainers" or "approval".
//
// A Scale does not say what it scales, so that subresource has [Cluster.UpdateScale].
func (c *Cluster) Update(ctx context.Context, obj *unstructured.Unstructured, options metav1.UpdateOptions, subresource ...string) (*unstructured.Unstructured, error) {
	body, asked, err := bodyOf(obj)
	if err != nil {
		return nil, err
	}
	if asked.subresources = subresource; strings.Join(subresource, "/") == scaleSubresource {
		return nil, badRequest("%s: use UpdateScale to replace the scale subresource", object.Name(body))
	}
	return c.replace(ctx, asked, body, options)
}

// UpdateScale replaces the scale subresource of an object of the given kind, as an autoscaler does.
// scale is an autoscaling/v1 Scale with the object's name and namespace, and so is the result.
func (c *Cluster) UpdateScale(ctx context.Context, gvk runtimeschema.GroupVersionKind, scale *unstructured.Unstructured, options metav1.UpdateOptions) (*unstructured.Unstructured, error) {
	body, asked, err := bodyOf(scale)
	if err != nil {
		return nil, err
	}
	asked.gvk, asked.subresources = gvk, []string{scaleSubresource}
	return c.replace(ctx, asked, body, options)
}

func (c *Cluster) replace(ctx context.Context, asked call, body object.Map, options metav1.UpdateOptions) (*unstructured.Unstructured, error) {
	if err := invalidOptions("UpdateOptions", metavalidation.ValidateUpdateOptions(&options)); err != nil {
		return nil, err
	}
	asked.verb = inside.Update
	asked.manager, asked.dryRun, asked.validation = options.FieldManager, len(options.DryRun) > 0, options.FieldValidation
	return c.serve(ctx, asked, func(r *request) (object.Map, error) { return r.replaceWith(body) })
}

func (r *request) replaceWith(body object.Map) (object.Map, error) {
	view := r.view()
	next, err := r.decode(view.model, view.kind, body)
	if err != nil {
		return nil, r.undecodable(view.kind.GVK, err)
	}
	if err := r.checkAddress(next); err != nil {
		return nil, err
	}
	if err := r.checkUID(next.String("metadata", "uid")); err != nil {
		return nil, err
	}
	r.dropRepeatedOwners(next)
	return r.modify(r.model.rules().CreateOnUpdate, func(current object.Map) (object.Map, error) {
		return r.track(current, next), nil
	})
}

// view is what a request's body is about: the object, or another kind such as its Scale.
type view struct {
	model   model
	kind    *schema.Kind
	tracker fieldmanager.Manager
}

func (r *request) view() view {
	if subresource, found := r.kind.Subresource(r.subresource); found && subresource.GVK != r.kind.GVK {
		return r.bodyView(subresource.GVK)
	}
	tracker := fieldmanager.Manager{Kind: r.kind, Subresource: r.subresource, Now: r.now, Convert: r.convertForTracking}
	return view{r.model, r.kind, tracker}
}

// convertForTracking gives what was converted as the server then compares it: as a Go value.
func (r *request) convertForTracking(content map[string]any, apiVersion string) (map[string]any, *schema.Kind, error) {
	if wellknown.IsEvent(r.key.GroupKind) && apiVersion != r.kind.GVK.GroupVersion().String() { // the server drops the other group's entries
		return nil, nil, fmt.Errorf("%w: %s", fieldmanager.ErrVersionGone, apiVersion)
	}
	converted, kind, err := r.model.convert(content, apiVersion)
	if err == nil && kind.Custom == nil && content["apiVersion"] != apiVersion {
		converted = typed.AsCompared(kind, converted, converted)
	}
	return converted, kind, err
}

// track records an update in next's managedFields.
func (r *request) track(current, next object.Map) object.Map {
	compared, tracker := next, r.view().tracker
	if r.kind.Custom == nil && r.stored.exists() && tracker.Kind == r.kind {
		compared = typed.AsCompared(r.kind, next, r.undecoded)
	}
	tracked, err := tracker.Update(current, compared, r.manager)
	if err != nil {
		untracked, keepsEntries := tracker.Untracked(current, next)
		outcome := "loses all its managedFields"
		if keepsEntries {
			outcome = "keeps its old managedFields"
		}
		r.untracked = fmt.Sprintf("%s %s, as it does on the server, because the write cannot be tracked: %v", r.key, outcome, err)
		return untracked
	}
	result := maps.Clone(next)
	result["metadata"] = tracked["metadata"]
	return result
}

// change turns what a request addresses into what it asks for, with ownership tracked. The result
// shares no memory with the store.
type change func(current object.Map) (object.Map, error)

// modify sends the result of a change down the rest of the pipeline.
func (r *request) modify(mayCreate bool, apply change) (object.Map, error) {
	if !r.stored.exists() && mayCreate && r.subresource == "" {
		next, err := apply(fieldmanager.Empty(r.kind))
		if err != nil {
			return nil, err
		}
		if uid := next.String("metadata", "uid"); uid != "" {
			return nil, r.conflict("the manifest has uid %s and there is no such object; remove metadata.uid to create it", uid)
		}
		if r.kind.Minor >= everyCreateClearsSince {
			clearSystemFields(r.kind, next)
		}
		return r.create(next, ignoreResourceVersion)
	}
	live, err := r.existing()
	if err != nil {
		return nil, err
	}
	if r.subresource == scaleSubresource {
		return r.modifyScale(live, apply)
	}
	next, err := apply(live)
	if err != nil {
		return nil, err
	}
	if next, err = r.mutate(Update, next, live); err != nil {
		return nil, err
	}
	return r.update(next, live)
}

// checkAddress refuses a body that names another object than its request, and settles its namespace.
func (r *request) checkAddress(obj object.Map) error {
	if name := obj.String("metadata", "name"); name != r.key.Name {
		return badRequest("%s: the name in the body is %q; a request cannot rename an object", r.key, name)
	}
	return r.checkNamespace(obj)
}

func (r *request) checkNamespace(obj object.Map) error {
	metadata := obj.Ensure("metadata")
	switch namespace := metadata.String("namespace"); {
	case !r.kind.Namespaced:
		delete(metadata, "namespace")
	case namespace == "":
		metadata["namespace"] = r.key.Namespace
	case namespace != r.key.Namespace:
		return badRequest("%s: the namespace in the body is %q; a request cannot move an object", r.key, namespace)
	}
	return nil
}

func (r *request) checkUID(uid string) error {
	if stored := r.stored.content.String("metadata", "uid"); r.stored.exists() && uid != "" && uid != stored {
		return r.replacedSince(uid, stored)
	}
	return nil
}
