package cluster

import (
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/conditions"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

const (
	// maxDisruptedPods bounds the evictions that a budget's controller has not yet seen.
	maxDisruptedPods = 2000
	// staleBudgetRetrySeconds is when a client is told to ask again about a budget without a current status.
	staleBudgetRetrySeconds = 10
)

var budgetKind = runtimeschema.GroupVersionKind{Group: "policy", Version: "v1", Kind: "PodDisruptionBudget"}

// evict charges a Pod to its budget, marks it as disrupted and deletes it. As on the server, these
// are three writes.
func (r *request) evict(body object.Map) (object.Map, error) {
	if body.String("apiVersion") == "policy/v1beta1" { // the server still takes it, and it has the same fields
		body["apiVersion"] = schema.EvictionKind.GroupVersion().String()
	}
	eviction, err := r.receive(body)
	if err != nil {
		return nil, err
	}
	if err := r.checkSubject(eviction); err != nil {
		return nil, err
	}
	if r.dryRun && !eviction.Has("deleteOptions", "dryRun") && eviction.Has("deleteOptions") {
		eviction.Map("deleteOptions")["dryRun"] = object.List(metav1.DryRunAll)
	}
	var options metav1.DeleteOptions
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(eviction.Map("deleteOptions"), &options); err != nil {
		return nil, badRequest("%s: deleteOptions: %w", r.key, err)
	}
	if err := r.admit(Create, eviction, nil); err != nil {
		return nil, err
	}
	r.dryRun = r.dryRun || len(options.DryRun) > 0
	pod, err := r.existing()
	if err != nil {
		return nil, err
	}
	if err := r.chargeBudget(pod); err != nil {
		return nil, err
	}
	return created(), r.deleteEvicted(options)
}

func (r *request) deleteEvicted(options metav1.DeleteOptions) error {
	err := r.onPod(inside.Create, func(r *request, live object.Map) error {
		if err := r.checkPreconditions(options.Preconditions, live); err != nil {
			return err
		}
		pod := object.Map(object.CopyMap(live))
		conditions.Set(pod, object.Map{"type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI", "message": "Eviction API: evicting"}, r.now)
		_, err := r.save(pod)
		return err
	})
	if err != nil {
		return err
	}
	if err := invalidOptions("DeleteOptions", metavalidation.ValidateDeleteOptions(&options)); err != nil {
		return err
	}
	uid := r.stored.content.String("metadata", "uid")
	return r.onPod(inside.Delete, func(r *request, live object.Map) error {
		if err := r.checkUID(uid); err != nil {
			return err
		}
		return r.finish(live, options)
	})
}

// chargeBudget takes one disruption from the budget that covers a Pod, or refuses the eviction.
func (r *request) chargeBudget(pod object.Map) error {
	if pod.String("status", "phase") == "Pending" || hasEnded(pod) || isBeingDeleted(pod) {
		return nil
	}
	budgets := slices.DeleteFunc(pluginServer{r}.List(budgetKind, r.key.Namespace), func(budget object.Map) bool {
		selector, err := rules.ParseSelector(budget.Map("spec", "selector"))
		return err != nil || !budget.Has("spec", "selector") || !selector.Matches(labels.Set(pod.StringMap("metadata", "labels")))
	})
	switch {
	case len(budgets) == 0:
		return nil
	case len(budgets) > 1:
		return unclassified(fmt.Errorf("%s has more than one PodDisruptionBudget, so it cannot be evicted: %s and %s",
			r.key, budgets[0].ID().Name, budgets[1].ID().Name))
	case !conditions.Holds(pod, "Ready") && sparesUnready(budgets[0]):
		return nil
	}
	if err := checkBudget(budgets[0]); err != nil || r.dryRun {
		return err
	}
	return r.recordDisruption(budgets[0])
}

// sparesUnready reports whether a budget lets a Pod that is not ready go without a charge.
func sparesUnready(budget object.Map) bool {
	desired := budget.Int("status", "desiredHealthy")
	return budget.String("spec", "unhealthyPodEvictionPolicy") == "AlwaysAllow" || desired > 0 && budget.Int("status", "currentHealthy") >= desired
}

func checkBudget(budget object.Map) error {
	name, status := budget.ID().Name, budget.Map("status")
	// kubectl drain prints these words, and other clients look for them.
	exhausted := func(retryAfterSeconds int, state string) error {
		err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", retryAfterSeconds)
		err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: "DisruptionBudget", Message: fmt.Sprintf("The disruption budget %s %s", name, state)}}
		return err
	}
	switch {
	case status.Int("observedGeneration") < budget.Int("metadata", "generation"):
		return exhausted(staleBudgetRetrySeconds, "is still being processed by the server.")
	case len(status.Map("disruptedPods")) > maxDisruptedPods:
		return apierrors.NewForbidden(runtimeschema.GroupResource{Group: budgetKind.Group, Resource: "poddisruptionbudget"}, name,
			errors.New("status.disruptedPods has too many evictions that its controller has not confirmed"))
	case status.Int("disruptionsAllowed") <= 0:
		return exhausted(0, fmt.Sprintf("needs %d healthy pods and has %d currently", status.Int("desiredHealthy"), status.Int("currentHealthy")))
	default:
		return nil
	}
}

// recordDisruption writes a budget's status as a client would. If another write came first, the
// eviction starts again.
func (r *request) recordDisruption(seen object.Map) error {
	budget := object.Map(object.CopyMap(seen))
	status := budget.Map("status")
	status["disruptionsAllowed"] = status.Int("disruptionsAllowed") - 1
	status.Ensure("disruptedPods")[r.key.Name] = timestamp(r.now)
	if status.Int("disruptionsAllowed") == 0 {
		conditions.Set(budget, object.Map{
			"type": "DisruptionAllowed", "status": "False", "reason": "InsufficientPods", "message": "", "observedGeneration": status["observedGeneration"],
		}, r.now)
	}
	asked := call{
		gvk: budgetKind, name: budget.ID().Key(), subresources: []string{statusSubresource},
		verb: inside.Update, manager: serverManager, cause: r.key, controllers: r.controllers,
	}
	_, err := r.cluster.serve(r.ctx, asked, func(r *request) (object.Map, error) {
		if r.stored.content.String("metadata", "resourceVersion") != seen.String("metadata", "resourceVersion") {
			return nil, errOvertaken
		}
		return r.replaceWith(budget)
	})
	if errors.Is(err, errOvertaken) {
		return errStale
	}
	return err
}
