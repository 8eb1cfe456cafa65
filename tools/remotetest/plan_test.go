package remotetest

import (
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kubeapply/kubeapply/explain"
)

// outsideNamespace is what a user of one namespace cannot check of any write.
const outsideNamespace = "unchecked list:mutatingwebhookconfigurations, unchecked list:validatingadmissionpolicybindings, unchecked list:validatingwebhookconfigurations"

func pod(name, spec string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: ` + name + `}, spec: {containers: [{name: c, image: "i:1"}], ` + spec + `}}`
}

// custom returns the definition of a kind of the test's own, and a resource of it.
func custom(kind string) (crd string, resource func(spec string) string) {
	renamed := strings.NewReplacer("Widget", kind, "widgets", strings.ToLower(kind)+"s").Replace
	return renamed(definition), func(spec string) string { return renamed(widget(spec)) }
}

func TestPlanWithRightsToReadAlone(t *testing.T) {
	t.Parallel()
	admin := Admin(t)
	reader, local := admin.Reader(), admin.NamespaceReader()
	web := Join(deployment("replicas: 3", ""), service)
	admin.predicts(reader, "web created, web created", web)
	admin.Kubectl("", "scale", "deployment/web", "--replicas=7")
	for _, user := range []User{reader, local} {
		if refused := user.Run(web, "kubectl", "diff", "-f", "-"); !strings.Contains(refused.Stderr, "Forbidden") {
			t.Fatalf("the user has more than the rights to read: %s", refused)
		}
		if got := user.Run(web, "kubeapply", "plan", "-f", "-", "--context", Context); got.Code != 1 || !strings.Contains(got.Stdout, "reverted .spec.replicas: 7 -> 3") {
			t.Error(got)
		}
	}
	admin.predicts(local, "web refused, web configured, "+outsideNamespace, web, "--server-side")
	admin.predicts(local, "web configured, web unchanged, "+outsideNamespace, web, "--server-side", "--force-conflicts")

	elsewhere := Join(`{apiVersion: v1, kind: ConfigMap, metadata: {name: absent, namespace: default}}`)
	if got := summary(reader.plan(elsewhere)); got != "absent created" {
		t.Errorf("the context's namespace is only a default, but the plan is %q", got)
	}
	wantOneLine(t, local.Run(elsewhere, "kubeapply", "plan", "-f", "-", "--from-cluster"), "lacks the right to get configmaps in the namespace default")
}

func TestAdmissionIsRead(t *testing.T) {
	t.Parallel()
	admin := Admin(t)
	reader, name := admin.Reader(), admin.Namespace
	admin.Apply(
		`{apiVersion: v1, kind: LimitRange, metadata: {name: limits}, spec: {limits: [{type: Container, default: {cpu: 200m}, max: {cpu: "1"}}]}}`,
		`{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {services: "0"}}}`,
		`{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}, imagePullSecrets: [{name: registry}]}`,
		`{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: `+name+`}, value: 7}`,
		configMap("params", `data: {most: "5"}`),
		`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: `+name+`}, spec: {
  paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "object.spec.replicas <= int(params.data.most)", message: too many replicas}],
  matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: `+name+`}},
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]}}}`,
		`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: `+name+`}, spec: {
  policyName: `+name+`, validationActions: [Deny], paramRef: {name: params, parameterNotFoundAction: Deny}}}`)
	admin.Kubectl("", "patch", "quota/quota", "--subresource=status", "-p", `{"status": {"hard": {"services": "0"}, "used": {"services": "0"}}}`)
	admin.Kubectl("", "label", "namespace", name, "pod-security.kubernetes.io/enforce=baseline")
	admin.awaitRefusal(deployment("replicas: 6", ""), "too many replicas")
	admin.awaitRefusal(service, "exceeded quota")

	report := admin.predicts(reader, "web refused, web refused, fits created, privileged refused, no-account refused, no-class refused", Join(
		deployment("replicas: 6", ""), service, pod("fits", "serviceAccountName: app, priorityClassName: "+name),
		pod("privileged", "serviceAccountName: app, hostNetwork: true"), pod("no-account", "serviceAccountName: none"),
		pod("no-class", "serviceAccountName: app, priorityClassName: none")))
	for i, says := range []string{"too many replicas", "quota"} {
		if !strings.Contains(report.Objects[i].Error, says) {
			t.Errorf("%s is refused with %q", report.Objects[i].Ref, report.Objects[i].Error)
		}
	}
	admin.predicts(reader, "web created", Join(deployment("replicas: 5", "")))
}

func TestPruningTakesDependentsAlong(t *testing.T) {
	t.Parallel()
	admin := Admin(t)
	reader, local := admin.Reader(), admin.NamespaceReader()
	set := []string{"--applyset=app", "--prune", "-n", admin.Namespace}
	admin.predicts(reader, "app created, stays created, web created", Join(configMap("stays", "data: {}"), service), set...)
	uid := admin.Kubectl("", "get", "service/web", "-o=jsonpath={.metadata.uid}")
	admin.Apply(`{apiVersion: v1, kind: Secret, metadata: {name: certificate, ownerReferences: [{apiVersion: v1, kind: Service, name: web, uid: ` + uid + `}]}}`)

	next, dependent := Join(configMap("stays", "data: {}")), explain.Ref{APIVersion: "v1", Kind: "Secret", Namespace: admin.Namespace, Name: "certificate"}
	for _, report := range []*explain.Report{local.plan(next, set...), admin.predicts(reader, "app configured, stays unchanged, web deleted", next, set...)} {
		if lost := report.Findings(explain.Collateral); len(lost) != 1 || lost[0].Object != dependent {
			t.Errorf("%s takes along %+v", summary(report), lost)
		}
	}
	Eventually(t, "the dependent is gone", func() bool { return admin.stored(dependent) == nil })
}

func TestANewNamespaceAndANewKind(t *testing.T) {
	t.Parallel()
	admin := Admin(t)
	reader, local := admin.Reader(), admin.NamespaceReader()
	fresh := admin.Namespace + "-new"
	inFresh := Join(`{apiVersion: v1, kind: Namespace, metadata: {name: `+fresh+`}}`, configMap("inside", "data: {}"))
	admin.predicts(reader, fresh+" created, inside created", inFresh, "-n", fresh)

	crd, gizmo := custom("Gizmo")
	if got := summary(reader.plan(Join(crd, gizmo("colour: red")), "--dependencies-first")); got != "gizmos.example.com created, w created" {
		t.Error(got)
	}
	admin.predicts(reader, "gizmos.example.com created", Join(crd))
	Eventually(t, "the kind is served", func() bool {
		return strings.Contains(admin.Kubectl("", "api-resources", "--api-group=example.com"), "gizmos")
	})
	admin.predicts(reader, "w created", Join(gizmo("colour: red")))

	// This user may not read the definition, so the default comes from the cluster's OpenAPI.
	Eventually(t, "the kind is published", func() bool {
		return strings.Contains(admin.Run("", "kubectl", "get", "--raw", "/openapi/v3/apis/example.com/v1").Stdout, "Gizmo")
	})
	admin.predicts(local, "w configured, unchecked get:customresourcedefinitions, "+outsideNamespace, Join(gizmo("colour: blue")))
}

func TestHelmsRecordsAreRead(t *testing.T) {
	t.Parallel()
	admin := Admin(t)
	chart := writeFiles(t, map[string]string{
		"Chart.yaml":        "{apiVersion: v2, name: shop, version: 1.0.0}",
		"templates/all.yml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: dropped\n",
	})
	if got := admin.Run("", "helm4", "install", "shop", chart); got.Code != 0 {
		t.Fatal(got)
	}
	if got := summary(admin.Reader().plan(Join(configMap("added", "data: {}")), "--helm", "shop")); got != "added created, dropped deleted" {
		t.Error(got)
	}
}

// It runs alone, since the kind vanishes for every user of the server.
func TestFailuresAreOneLine(t *testing.T) {
	admin := Admin(t)
	crd, doodad := custom("Doodad")
	admin.Apply(crd)
	Eventually(t, "the kind is served", func() bool { return admin.Run(Join(doodad("")), "kubectl", "create", "-f", "-").Code == 0 })
	folder := t.TempDir()
	plan := func(u User) Result {
		return u.Run(Join(doodad("")), "kubeapply", "plan", "-f", "-", "--from-cluster", "--save-live", filepath.Join(folder, "live.json"))
	}

	reader := admin.Reader()
	stale := *reader.Config
	stale.BearerToken += "no-longer-valid"
	wantOneLine(t, plan(newUser(t, &stale, admin.Namespace)), "may have expired")

	var deleted atomic.Bool
	wantOneLine(t, plan(reader.Through(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.Contains(r.URL.Path, "doodads") && !deleted.Swap(true) {
			admin.Run("", "kubectl", "delete", "crd", "doodads.example.com")
			Eventually(t, "the kind is gone", func() bool { return admin.Run("", "kubectl", "get", "--raw", "/apis/example.com/v1/doodads").Code != 0 })
		}
		server.ServeHTTP(w, r)
	})), "stopped serving the kind")
	Eventually(t, "discovery has dropped the kind", func() bool { return !strings.Contains(admin.Run("", "kubectl", "api-resources").Stdout, "doodads") })

	if left, _ := filepath.Glob(filepath.Join(folder, "*")); len(left) > 0 {
		t.Errorf("a plan that failed left %q", left)
	}
}

func wantOneLine(t *testing.T, got Result, says string) {
	t.Helper()
	if got.Code != 2 || got.Stdout != "" || strings.Count(got.Stderr, "\n") != 1 || !strings.Contains(got.Stderr, says) {
		t.Errorf("want one line with %q and exit code 2, got %s", says, got)
	}
}
