package operator_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/examples/operator"
)

var shop = client.ObjectKey{Namespace: "default", Name: "shop"}

func shopMeta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: shop.Namespace, Name: shop.Name}
}

// Each row has a server of its own. It reconciles a Website, changes something, and reconciles again.
func TestReconcile(t *testing.T) {
	for _, row := range []struct {
		name         string
		scaledTo     int32 // by an autoscaler, if not 0
		then         operator.WebsiteSpec
		wantReplicas int32
	}{
		{name: "the CRD's default holds", then: operator.WebsiteSpec{Image: "shop:2"}, wantReplicas: 2},
		{name: "a new count is applied", then: operator.WebsiteSpec{Image: "shop:1", Replicas: 3}, wantReplicas: 3},
		{name: "another's count is put back", scaledTo: 5, then: operator.WebsiteSpec{Image: "shop:1"}, wantReplicas: 2},
		{name: "an autoscaler's count stays", scaledTo: 5, then: operator.WebsiteSpec{Image: "shop:1", Autoscaled: true}, wantReplicas: 5},
		// Nobody else owns the field yet, so letting go of it resets it.
		{name: "a handover before the autoscaler has written", then: operator.WebsiteSpec{Image: "shop:1", Autoscaled: true}, wantReplicas: 1},
	} {
		t.Run(row.name, func(t *testing.T) {
			t.Parallel()
			server := apiserver.Start(t, apiserver.Options{CRDPaths: []string{"config/crd"}})
			c := clientOf(t, server)
			reconcile := func() {
				_, err := (&operator.Reconciler{Client: c}).Reconcile(t.Context(), ctrl.Request{NamespacedName: shop})
				check(t, err)
			}

			site := &operator.Website{ObjectMeta: shopMeta(), Spec: operator.WebsiteSpec{Image: "shop:1"}}
			check(t, c.Create(t.Context(), site))
			reconcile()
			if row.scaledTo != 0 {
				scale(t, c, row.scaledTo)
			}
			check(t, c.Get(t.Context(), shop, site))
			site.Spec = row.then
			check(t, c.Update(t.Context(), site))
			reconcile()

			deployment := &appsv1.Deployment{}
			check(t, c.Get(t.Context(), shop, deployment))
			if got := deployment.Spec.Template.Spec.Containers[0].Image; got != row.then.Image {
				t.Errorf("the image is %s, want %s", got, row.then.Image)
			}
			if got := *deployment.Spec.Replicas; got != row.wantReplicas {
				t.Errorf("there are %d replicas, want %d:\n%s", got, row.wantReplicas, historyOfReplicas(t, server))
			}
		})
	}
}

func historyOfReplicas(t *testing.T, server *apiserver.Server) *apiserver.History {
	t.Helper()
	history, err := server.History(t.Context(), appsv1.SchemeGroupVersion.WithKind("Deployment"), shop, ".spec.replicas")
	check(t, err)
	return history
}

// scale does what an autoscaler does.
func scale(t *testing.T, c client.Client, replicas int32) {
	t.Helper()
	body := &autoscalingv1.Scale{ObjectMeta: shopMeta(), Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
	check(t, c.SubResource("scale").Update(t.Context(), &appsv1.Deployment{ObjectMeta: shopMeta()},
		client.WithSubResourceBody(body), client.FieldOwner("autoscaler")))
}

func clientOf(t *testing.T, server *apiserver.Server) client.Client {
	t.Helper()
	scheme := runtime.NewScheme()
	check(t, clientgoscheme.AddToScheme(scheme))
	check(t, operator.AddToScheme(scheme))
	c, err := client.New(server.Config(), client.Options{Scheme: scheme})
	check(t, err)
	return c
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
