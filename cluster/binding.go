package cluster

import (
	"errors"
	"fmt"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/conditions"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// bindingDoesMoreSince is the first minor release in which a binding also gives a Pod labels, and
// clears its nominated node.
const bindingDoesMoreSince = 35

// bind assigns a Pod to a node. The request is for the Pod's subresource, or for the resource bindings.
func (r *request) bind(body object.Map) (object.Map, error) {
	binding, err := r.receive(body)
	if err != nil {
		return nil, err
	}
	if err := r.checkSubject(binding); err != nil {
		return nil, err
	}
	if err := validateTarget(binding.Map("target")).ToAggregate(); err != nil {
		return nil, unclassified(err)
	}
	if err := r.admit(Create, binding, nil); err != nil {
		return nil, err
	}
	if r.kind.Minor >= bindingDoesMoreSince {
		r.cluster.warnOnce(r.ctx, "from Kubernetes 1.35 on, a binding also gives its labels and its node's zone and region to the Pod, and clears the Pod's nominated node; that is not modelled")
	}
	return created(), r.onPod(inside.Create, func(r *request, live object.Map) error {
		r.subresource = bindingSubresource
		if err := checkBindable(live, binding); err != nil {
			return err
		}
		pod := object.Map(object.CopyMap(live))
		pod.Ensure("spec")["nodeName"] = binding.String("target", "name")
		maps.Copy(pod.Ensure("metadata", "annotations"), binding.Map("metadata", "annotations"))
		conditions.Set(pod, object.Map{"type": "PodScheduled", "status": "True"}, r.now)
		_, err := r.save(pod)
		return err
	})
}

func validateTarget(target object.Map) (errs field.ErrorList) {
	path := field.NewPath("target")
	if kind := target.String("kind"); kind != "" && kind != "Node" {
		errs = append(errs, field.NotSupported(path.Child("kind"), kind, []string{"Node", "<empty>"}))
	}
	if target.String("name") == "" {
		errs = append(errs, field.Required(path.Child("name"), ""))
	}
	return errs
}

func checkBindable(pod, binding object.Map) error {
	name := pod.ID().Name
	for _, precondition := range []string{"uid", "resourceVersion"} {
		if want, have := binding.String("metadata", precondition), pod.String("metadata", precondition); want != "" && want != have {
			return apierrors.NewConflict(runtimeschema.GroupResource{Resource: "pods"}, name,
				fmt.Errorf("the Binding is for %s %s, but the Pod has %s", precondition, want, have))
		}
	}
	var problem error
	switch node := pod.String("spec", "nodeName"); {
	case isBeingDeleted(pod):
		problem = errors.New("the Pod is being deleted")
	case node != "":
		problem = fmt.Errorf("pod %s is already assigned to node %q", name, node)
	case pod.Has("spec", "schedulingGates"):
		problem = errors.New("the Pod still has .spec.schedulingGates")
	default:
		return nil
	}
	return apierrors.NewConflict(runtimeschema.GroupResource{Resource: "pods/" + bindingSubresource}, name, problem)
}
