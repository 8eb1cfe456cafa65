package cluster

import (
	"context"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

var endpointsKind = runtimeschema.GroupKind{Kind: "Endpoints"}

// Delete removes an object. One that has finalizers, or a Pod on a node, only gets a
// deletionTimestamp; the write that removes the last finalizer removes the object.
//
// Deleting a CustomResourceDefinition deletes its objects, and deleting a Service its Endpoints.
// A stock cluster also collects dependents and empties a Namespace. On any other they stay, and so
// do the finalizers that the Orphan and Foreground policies add.
func (c *Cluster) Delete(ctx context.Context, gvk runtimeschema.GroupVersionKind, key types.NamespacedName, options metav1.DeleteOptions) error {
	if err := invalidOptions("DeleteOptions", metavalidation.ValidateDeleteOptions(&options)); err != nil {
		return err
	}
	_, err := c.serve(ctx, call{gvk: gvk, name: key, verb: inside.Delete, dryRun: len(options.DryRun) > 0, deleteOptions: &options}, func(r *request) (object.Map, error) {
		return nil, r.delete(options)
	})
	return err
}

func (r *request) delete(options metav1.DeleteOptions) error {
	live, err := r.existing()
	if err != nil {
		return err
	}
	if _, err := r.mutate(Delete, nil, live); err != nil {
		return err
	}
	if err := r.checkPreconditions(options.Preconditions, live); err != nil {
		return err
	}
	if err := r.admit(Delete, nil, live); err != nil {
		return err
	}
	return r.finish(live, options)
}

func (r *request) checkPreconditions(want *metav1.Preconditions, live object.Map) error {
	if want == nil {
		return nil
	}
	if stored := live.String("metadata", "uid"); want.UID != nil && string(*want.UID) != stored {
		return r.unmet("UID", string(*want.UID), stored)
	}
	if stored := live.String("metadata", "resourceVersion"); want.ResourceVersion != nil && *want.ResourceVersion != stored {
		return r.unmet("ResourceVersion", *want.ResourceVersion, stored)
	}
	return nil
}

// finish removes an admitted object, or marks it if something holds it.
func (r *request) finish(live object.Map, options metav1.DeleteOptions) error {
	next := maps.Clone(live) // most objects just go, so the whole is copied only for one that stays
	next["metadata"] = map[string]any(maps.Clone(live.Map("metadata")))
	grace := r.gracePeriod(live, options)
	switch kind, first := r.key.GroupKind, !isBeingDeleted(live); {
	case kind == namespaceKind && first:
		r.setCollectorFinalizers(next, options)
		if err := r.terminate(next); err != nil {
			return err
		}
	case kind == namespaceKind && len(live.List("spec", "finalizers")) > 0:
		// Nothing more happens until it is empty.
	case !first && grace > 0 && grace == live.Int("metadata", "deletionGracePeriodSeconds"):
		// A Pod that is stopping takes nothing but a shorter period.
	case kind == definitionKind && first: // this ignores the policy
		held, err := r.deleteDefined(live)
		if err != nil {
			return err
		}
		setFinalizer(next, cleanupFinalizer, held)
		next.Map("metadata")["deletionTimestamp"] = timestamp(r.now)
	default:
		r.setCollectorFinalizers(next, options)
		r.markDeleted(next, grace)
	}
	if grace == 0 && !r.isHeld(next) {
		r.tellGone(live, next)
		return r.remove()
	}
	saved, err := r.save(object.CopyMap(next))
	r.tellMarked(saved)
	return err
}

// setCollectorFinalizers records the propagation policy for a garbage collector to act on.
func (r *request) setCollectorFinalizers(obj object.Map, options metav1.DeleteOptions) {
	if wellknown.IsEvent(r.key.GroupKind) { // no collector would take them off
		return
	}
	policy := metav1.DeletePropagationBackground
	orphan := options.OrphanDependents //nolint:staticcheck // deprecated, and still honoured by the server
	switch {
	case options.PropagationPolicy != nil:
		policy = *options.PropagationPolicy
	case orphan != nil:
		if *orphan {
			policy = metav1.DeletePropagationOrphan
		}
	case hasFinalizer(obj, metav1.FinalizerDeleteDependents):
		policy = metav1.DeletePropagationForeground
	case hasFinalizer(obj, metav1.FinalizerOrphanDependents), r.model.rules().OrphansByDefault:
		policy = metav1.DeletePropagationOrphan
	}
	setFinalizer(obj, metav1.FinalizerOrphanDependents, policy == metav1.DeletePropagationOrphan)
	setFinalizer(obj, metav1.FinalizerDeleteDependents, policy == metav1.DeletePropagationForeground)
}

func setFinalizer(obj object.Map, name string, wanted bool) {
	finalizers := obj.Strings("metadata", "finalizers")
	switch has := slices.Contains(finalizers, name); {
	case has == wanted:
		return
	case wanted:
		finalizers = append(finalizers, name)
	default:
		finalizers = slices.DeleteFunc(finalizers, func(other string) bool { return other == name })
	}
	obj.Map("metadata")["finalizers"] = object.List(finalizers...)
}

// gracePeriod is how many seconds a node gets to stop a Pod. A later delete can only shorten it.
func (r *request) gracePeriod(live object.Map, options metav1.DeleteOptions) int64 {
	period, asked := r.model.rules().GracePeriod, options.GracePeriodSeconds
	if asked != nil && *asked < 0 {
		asked = ptr.To[int64](1)
	}
	switch pending := live.Int("metadata", "deletionGracePeriodSeconds"); {
	case period == nil:
		return 0
	case !live.Has("metadata", "deletionTimestamp"):
		return period(live, asked)
	case asked == nil:
		return pending
	default:
		return min(*asked, pending)
	}
}

func (r *request) markDeleted(obj object.Map, grace int64) {
	metadata := obj.Map("metadata")
	first := !metadata.Has("deletionTimestamp")
	if generation := metadata.Int("generation"); first && generation > 0 {
		metadata["generation"] = generation + 1
	}
	if first || grace < metadata.Int("deletionGracePeriodSeconds") {
		metadata["deletionTimestamp"] = timestamp(r.now.Add(time.Duration(grace) * time.Second))
	}
	metadata["deletionGracePeriodSeconds"] = grace
}

func (r *request) isHeld(obj object.Map) bool {
	return len(obj.List("metadata", "finalizers")) > 0 || r.key.GroupKind == namespaceKind && len(obj.List("spec", "finalizers")) > 0
}

// lastFinalizerGone reports whether an update lets a deleted object go.
func (r *request) lastFinalizerGone(next, live object.Map) bool {
	return live.Has("metadata", "deletionTimestamp") && live.Int("metadata", "deletionGracePeriodSeconds") == 0 && !r.isHeld(next)
}

func (r *request) remove() error {
	if r.dryRun {
		return nil
	}
	if err := r.creditQuotas(nil); err != nil {
		return err
	}
	removal := r.writeOf(r.stored, &record{key: r.key})
	if err := r.reads.commit(append([]write{removal}, r.releaseDefinition()...)...); err != nil {
		return err
	}
	if r.key.GroupKind == serviceKind && r.reads.get(object.ID{GroupKind: endpointsKind, Namespace: r.key.Namespace, Name: r.key.Name}).exists() {
		return r.deleteAlong(endpointsKind.WithVersion("v1"), r.key.Key())
	}
	return nil
}

// deleteAlong is a deletion that the server itself makes because of this request. It passes no admission.
func (r *request) deleteAlong(gvk runtimeschema.GroupVersionKind, name types.NamespacedName) error {
	asked := call{gvk: gvk, name: name, verb: inside.Delete, manager: serverManager, cause: r.key, controllers: r.controllers}
	_, err := r.cluster.serve(r.ctx, asked, func(r *request) (object.Map, error) {
		live, err := r.live()
		if live == nil {
			return nil, err
		}
		return nil, r.finish(live, metav1.DeleteOptions{})
	})
	return err
}
