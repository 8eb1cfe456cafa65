package operator_test

import (
	"context"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/examples/operator"
)

// The stock server collects garbage, and ReadyWorkloads stands in for the Deployment's controller.
func TestUnderAManager(t *testing.T) {
	server := apiserver.Start(t, apiserver.Options{CRDPaths: []string{"config/crd"}, Stock: true, ReadyWorkloads: true})
	c := clientOf(t, server)
	manager, err := ctrl.NewManager(server.Config(), ctrl.Options{
		Scheme:     c.Scheme(),
		Metrics:    metrics.Options{BindAddress: "0"},                   // no port, so that tests can run at once
		Controller: config.Controller{SkipNameValidation: ptr.To(true)}, // each test has its own Manager
	})
	check(t, err)
	check(t, (&operator.Reconciler{Client: manager.GetClient()}).SetupWithManager(manager))
	stopped := make(chan error)
	go func() { stopped <- manager.Start(t.Context()) }()
	t.Cleanup(func() { check(t, <-stopped) }) // before the server stops

	site, deployment := &operator.Website{ObjectMeta: shopMeta(), Spec: operator.WebsiteSpec{Image: "shop:1"}}, &appsv1.Deployment{}
	check(t, c.Create(t.Context(), site))
	eventually(t, "the Website is ready", func(ctx context.Context) (bool, error) {
		err := c.Get(ctx, shop, site)
		return site.Status.ReadyReplicas == 2, err
	})

	scale(t, c, 5)
	eventually(t, "the count is put back", func(ctx context.Context) (bool, error) {
		err := c.Get(ctx, shop, deployment)
		return ptr.Deref(deployment.Spec.Replicas, 0) == 2, err
	})
	history := historyOfReplicas(t, server)
	var writers []string
	for _, change := range history.Changes {
		writers = append(writers, change.Manager)
	}
	if want := []string{operator.FieldManager, "autoscaler", operator.FieldManager}; !slices.Equal(writers, want) {
		t.Errorf("the count should have been written by %v:\n%s", want, history)
	}

	check(t, c.Delete(t.Context(), site))
	eventually(t, "the Deployment is collected", func(ctx context.Context) (bool, error) {
		return apierrors.IsNotFound(c.Get(ctx, shop, deployment)), nil
	})
}

func eventually(t *testing.T, what string, holds wait.ConditionWithContextFunc) {
	t.Helper()
	if err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, holds); err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}
