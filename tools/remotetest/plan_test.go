package remotetest

import (
	"strings"
	"testing"
)

func TestPlanWithRightsToReadAlone(t *testing.T) {
	admin := Admin(t)
	web := Join(deployment("replicas: 3", ""))
	admin.Apply(web)
	admin.Kubectl("", "scale", "deployment/web", "--replicas=7")
	for _, user := range []User{admin.Reader(), admin.NamespaceReader()} {
		if refused := user.Run(web, "kubectl", "diff", "-f", "-"); !strings.Contains(refused.Stderr, "Forbidden") {
			t.Fatalf("the user has more than the rights to read: %s", refused)
		}
		got := user.Run(web, "kubeapply", "plan", "-f", "-", "--from-cluster")
		if got.Code != 1 || !strings.Contains(got.Stdout, "reverted .spec.replicas: 7 -> 3") {
			t.Error(got)
		}
		t.Log(got)
	}
}
