package kubeapply_test

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsv1 "k8s.io/client-go/applyconfigurations/apps/v1"
	typedapps "k8s.io/client-go/kubernetes/typed/apps/v1"

	"github.com/kubeapply/kubeapply/apiserver"
)

func TestTheAutoscalerOwnsTheReplicas(t *testing.T) {
	server := apiserver.Start(t, apiserver.Options{DumpPaths: []string{"docs/replicas/live.yaml"}}) // stops with the test
	deployments := typedapps.NewForConfigOrDie(server.Config()).Deployments("default")

	three := appsv1.Deployment("web", "default").WithSpec(appsv1.DeploymentSpec().WithReplicas(3))
	if _, err := deployments.Apply(t.Context(), three, metav1.ApplyOptions{FieldManager: "ci"}); !apierrors.IsConflict(err) {
		t.Errorf("want a conflict, got %v", err)
	}
}
