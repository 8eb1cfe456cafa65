package remotetest

import (
	"regexp"
	"strings"
	"testing"
)

func TestOwnersInACluster(t *testing.T) {
	admin := Admin(t)
	admin.Apply(deployment("replicas: 3", ""), `{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2}}`)
	admin.Kubectl("", "scale", "deployment/web", "--replicas=7")
	const replicas = `kubectl \(update of scale\) +\.spec\.replicas +7 +`
	reader, local := admin.Reader(), admin.NamespaceReader()
	for _, tt := range []struct {
		user      User
		arguments string
		code      int
		prints    string
	}{
		{local, "deploy/web .spec.replicas", 0, replicas},
		{local, "--manager kubectl", 0, `^Deployment \S+/web\n +` + replicas + `\S+\n$`},
		{local, "deployment.spec.template.spec.containers[*].image", 0, `\.containers\[name="web"\]\.image +"\S+" +20\d\d-`},
		{local, "", 0, `^MANAGER .*\nkubectl-client-side-apply \(update\) +2 `},
		{local, "--summary=false", 0, `\.data\.password +"\*\*\*"`},
		{reader, "-A deployments .spec.replicas", 0, admin.Namespace + `/web\n +` + replicas},
		{reader, "namespace/" + admin.Namespace, 0, `kubectl-create \(update\)`},
		{local, "-A deployments", 2, `lacks the right to list deployments.apps at the cluster scope\n$`},
		{local, "deploy web", 2, `write a name as TYPE/NAME`},
		{local, "deploy/none", 2, `has no Deployment "none"\n$`},
	} {
		got := tt.user.Run("", "kubeapply", append([]string{"owners", "--from-cluster"}, strings.Fields(tt.arguments)...)...)
		printed := map[int]string{0: got.Stdout, 2: got.Stderr}[tt.code]
		if got.Code != tt.code || !regexp.MustCompile(tt.prints).MatchString(printed) || strings.Contains(got.String(), "aHVudGVyMg") {
			t.Errorf("owners %s: want %s, got %s", tt.arguments, tt.prints, got)
		}
	}
}

func TestThePrintedPatchPreventsTheNextConflict(t *testing.T) {
	admin := Admin(t)
	settings := func(name, data string) string {
		return Join(`{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `}, data: {` + data + `}}`)
	}
	// A hotfix, which the manifest then catches up with.
	for _, name := range []string{"cleaned", "left"} {
		admin.Apply(settings(name, "a: one"))
		admin.Kubectl("", "patch", "configmap", name, "-p", `{"data": {"b": "two"}}`)
		admin.Apply(settings(name, "a: one, b: two"))
	}
	plan := admin.NamespaceReader().Run("", "kubeapply", "plan", "--from-cluster", "--from-last-applied", "--field-manager", "ci")
	patch := regexp.MustCompile(`kubectl patch \S+/cleaned .*`).FindString(plan.Stdout)
	if plan.Code != 1 || !strings.Contains(plan.Stdout, "will conflict") || patch == "" {
		t.Fatal(plan)
	}
	run := func() Result {
		words := strings.Fields(strings.ReplaceAll(patch, "'", ""))
		return admin.Run("", words[0], words[1:]...)
	}
	if first, second := run(), run(); first.Code != 0 || second.Code == 0 {
		t.Fatalf("the patch should work once: %s\n%s", first, second)
	}
	for name, code := range map[string]int{"cleaned": 0, "left": 1} {
		apply := []string{"apply", "--server-side", "--field-manager", "ci", "-f", "-"}
		admin.Kubectl(settings(name, "a: one, b: two"), apply...)
		if next := admin.Run(settings(name, "a: one, b: new"), "kubectl", apply...); next.Code != code {
			t.Errorf("the next change to %s: %s", name, next)
		}
	}
}
