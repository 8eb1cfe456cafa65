package operator

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	appsconfig "k8s.io/client-go/applyconfigurations/apps/v1"
	coreconfig "k8s.io/client-go/applyconfigurations/core/v1"
	metaconfig "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// FieldManager is the name under which the operator writes.
const FieldManager = "website-operator"

// Reconciler applies each Website's Deployment. Nothing in it knows what server it runs on.
type Reconciler struct {
	Client client.Client
}

// SetupWithManager makes a Manager call the reconciler when a Website or its Deployment changes.
func (r *Reconciler) SetupWithManager(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).For(&Website{}).Owns(&appsv1.Deployment{}).Complete(r)
}

// Reconcile brings one Website's Deployment and status up to date.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	site := &Website{}
	if err := r.Client.Get(ctx, request.NamespacedName, site); err != nil || site.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err) // the garbage collector takes the Deployment
	}
	deployment := deploymentOf(site)
	if err := r.Client.Apply(ctx, deployment, client.FieldOwner(FieldManager), client.ForceOwnership); err != nil {
		return ctrl.Result{}, fmt.Errorf("applying the Deployment: %w", err)
	}
	before := *site
	site.Status = WebsiteStatus{ObservedGeneration: site.Generation, ReadyReplicas: ptr.Deref(deployment.Status.ReadyReplicas, 0)}
	return ctrl.Result{}, client.IgnoreNotFound(r.Client.Status().Patch(ctx, site, client.MergeFrom(&before), client.FieldOwner(FieldManager)))
}

func deploymentOf(site *Website) *appsconfig.DeploymentApplyConfiguration {
	labels := map[string]string{"website": site.Name}
	spec := appsconfig.DeploymentSpec().
		WithSelector(metaconfig.LabelSelector().WithMatchLabels(labels)).
		WithTemplate(coreconfig.PodTemplateSpec().WithLabels(labels).WithSpec(
			coreconfig.PodSpec().WithContainers(coreconfig.Container().WithName("web").WithImage(site.Spec.Image))))
	if !site.Spec.Autoscaled {
		spec.WithReplicas(site.Spec.Replicas)
	}
	owner := metaconfig.OwnerReference().
		WithAPIVersion(GroupVersion.String()).WithKind("Website").WithName(site.Name).WithUID(site.UID).WithController(true)
	return appsconfig.Deployment(site.Name, site.Namespace).WithOwnerReferences(owner).WithSpec(spec)
}
