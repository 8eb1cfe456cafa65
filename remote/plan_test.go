package remote_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/argocd"
	"github.com/kubeapply/kubeapply/applyset/flux"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/remote"
)

const (
	definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer, maximum: 9}}}}}}}]}}`
	quota = `{apiVersion: v1, kind: ResourceQuota, metadata: {name: none}, spec: {hard: {configmaps: "0"}}}`
)

func widget(size int) string {
	return fmt.Sprintf(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: %d}}`, size)
}

func pod(spec string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: i}], ` + spec + `}}`
}

func TestWhatTheClusterLacksIsAbsent(t *testing.T) {
	l := newLab(t)
	for document, says := range map[string]string{
		pod("serviceAccountName: missing"): "missing",
		pod("priorityClassName: missing"):  "missing",
		pod("runtimeClassName: missing"):   "missing",
		widget(1):                          "no matches for kind",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: missing}}`: `"missing" not found`,
	} {
		report := l.plan(document)
		if got := report.Objects[0].Error; !strings.Contains(got, says) || strings.Contains(got, "dump") || len(report.Unchecked) > 0 {
			t.Errorf("%s: %s: %s", document, summary(report), got)
		}
	}
}

func TestWhatMayNotBeReadIsUnchecked(t *testing.T) {
	l := newLab(t, definition, widget(1), quota)
	for _, c := range []struct{ forbidden, document, want, right string }{
		{"resourcequotas", configMap("a", "b"), "a created, unchecked list:resourcequotas", "list resourcequotas in the namespace default"},
		{"priorityclasses", pod("priorityClassName: high"), "p created, unchecked get:priorityclasses", "get priorityclasses.scheduling.k8s.io at the cluster scope"},
		{"customresourcedefinitions", widget(2), "w configured, unchecked get:customresourcedefinitions", "get customresourcedefinitions"},
		{"customresourcedefinitions", widget(10), "w refused, unchecked get:customresourcedefinitions", "get customresourcedefinitions"},
	} {
		l.forbid(c.forbidden)
		if report := l.plan(c.document); summary(report) != c.want || !strings.Contains(report.Unchecked[0].Reason, "lacks the right to "+c.right) {
			t.Errorf("without %s: %s: %v", c.forbidden, summary(report), report.Unchecked)
		}
	}
}

func TestAnObjectOfThePlanMustBeReadable(t *testing.T) {
	l := newLab(t, configMap("old", "a"), definition)
	for _, c := range []struct {
		forbidden      []string
		document, says string
	}{
		{[]string{"configmaps"}, configMap("old", "b"), "needs ConfigMap default/old, and the user lacks the right to get configmaps in the namespace default"},
		{[]string{"configmaps"}, configMap("new", "b"), "needs ConfigMap default/new"},
		{[]string{"customresourcedefinitions", "/openapi/"}, widget(1), "lacks the right to get /openapi/v3/apis/example.com/v1"},
	} {
		l.forbid(c.forbidden...)
		if report, err := l.try(applyset.Options{}, c.document); report != nil || err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("without %s: %v, %v", c.forbidden, report, err)
		}
	}
}

func TestAFailureIsNeverAReport(t *testing.T) {
	l := newLab(t, definition, widget(1))
	for _, c := range []struct {
		code       int
		reason     metav1.StatusReason
		path, says string
	}{
		{http.StatusUnauthorized, metav1.StatusReasonUnauthorized, "/", "may have expired"},
		{http.StatusForbidden, metav1.StatusReasonForbidden, "/api", "may have no credentials"},
		{http.StatusBadGateway, "", "/version", "status 502"},
		{http.StatusUnauthorized, metav1.StatusReasonUnauthorized, "resourcequotas", "may have expired"},
		{http.StatusInternalServerError, metav1.StatusReasonInternalError, "webhookconfigurations", "Internal Server Error"},
		{http.StatusNotFound, metav1.StatusReasonNotFound, "/widgets/", "stopped serving the kind"},
		{http.StatusNotFound, metav1.StatusReasonNotFound, "limitranges", "stopped serving the kind"},
		{http.StatusOK, "", "/widgets/", "no object with a name"},
		{http.StatusOK, "", "resourcequotas", "no list"},
	} {
		l.refuse(c.code, c.reason, c.path)
		report, err := l.try(applyset.Options{}, widget(2), pod("restartPolicy: Never"))
		if report != nil || err == nil || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%d for %s: %v, %v", c.code, c.path, report, err)
		}
	}
}

func TestAPlanEndsWithItsContext(t *testing.T) {
	l := newLab(t)
	for _, path := range []string{"/version", "configmaps"} {
		ctx, cancel := context.WithCancel(t.Context())
		l.on(func(_ http.ResponseWriter, r *http.Request) bool {
			if strings.Contains(r.URL.Path, path) {
				cancel()
				<-r.Context().Done()
			}
			return ctx.Err() != nil
		})
		if _, err := remote.Plan(ctx, l.client, setOf(t, configMap("a", "b")), explain.Options{}); !errors.Is(err, context.Canceled) {
			t.Errorf("at %s: %v", path, err)
		}
		cancel()
	}
}

func TestABusyServerIsAskedAgain(t *testing.T) {
	l := newLab(t, configMap("a", "old"))
	busy := 2
	l.on(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/configmaps/a") || busy == 0 {
			return false
		}
		busy--
		w.Header().Set("Retry-After", "0")
		return status(w, http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests)
	})
	if got := summary(l.plan(configMap("a", "new"))); got != "a configured" || len(l.sent("/configmaps/a")) != 3 {
		t.Errorf("%s after %q", got, l.sent(""))
	}
}

func TestOneDefinitionIsReadByName(t *testing.T) {
	l := newLab(t, definition, strings.NewReplacer("widgets", "gadgets", "Widget", "Gadget").Replace(definition))
	got := summary(l.plan(widget(10)))
	if sent := l.sent("customresourcedefinitions"); got != "w refused" || len(sent) != 1 || !strings.HasSuffix(sent[0], "/widgets.example.com") {
		t.Errorf("%s after %q", got, sent)
	}
}

func TestAReleaseThatIsNotEmbedded(t *testing.T) {
	l := newLab(t, configMap("a", "old"))
	l.on(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/version" {
			fmt.Fprint(w, `{"gitVersion": "v1.99.0-vendor.1"}`)
		}
		return r.URL.Path == "/version"
	})
	if got := summary(l.plan(configMap("a", "new"))); got != "a configured, unchecked kube-version" || len(l.sent("/openapi/v3/api/v1")) != 1 {
		t.Errorf("%s after %q", got, l.sent(""))
	}
}

func TestPruningThatCannotBeSeenWhole(t *testing.T) {
	l, set := newLab(t), applyset.Options{Namespace: "default", ApplySet: "app"}
	l.apply(set, configMap("stays", "a"), `{apiVersion: v1, kind: ServiceAccount, metadata: {name: goes}}`)
	for forbidden, want := range map[string]string{
		"nothing":          "app configured, stays unchanged, goes deleted",
		"/jobs":            "app configured, stays unchanged, goes deleted, unchecked dependents",
		"serviceaccounts?": "app configured, stays unchanged, unchecked list:serviceaccounts",
	} {
		l.forbid(forbidden)
		if report, err := l.try(set, configMap("stays", "a")); err != nil {
			t.Error(err)
		} else if summary(report) != want {
			t.Errorf("without %s: %s", forbidden, summary(report))
		}
	}
	l.forbid("secrets")
	if _, err := l.try(set, configMap("stays", "a")); err == nil || !strings.Contains(err.Error(), "right to get secrets") {
		t.Errorf("without the parent: %v", err)
	}
}

func TestAnUnavailableAPIIsNotPassedOver(t *testing.T) {
	l, set := newLab(t), applyset.Options{Namespace: "default", ApplySet: "app"}
	l.apply(set, configMap("stays", "a"), configMap("goes", "a"))
	l.on(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/apis" {
			return false
		}
		w.Header().Set("Content-Type", discovery.AcceptV2)
		fmt.Fprint(w, `{"apiVersion": "apidiscovery.k8s.io/v2", "kind": "APIGroupDiscoveryList",
			"items": [{"metadata": {"name": "example.com"}, "versions": [{"version": "v1", "freshness": "Stale"}]}]}`)
		return true
	})
	if got := summary(l.plan(configMap("stays", "a"))); strings.Contains(got, "unchecked") {
		t.Errorf("a plan that deletes nothing: %s", got)
	}
	report, err := l.try(set, configMap("stays", "a"))
	if err != nil {
		t.Fatal(err)
	}
	if got := summary(report); !strings.HasSuffix(got, "goes deleted, unchecked dependents") || !strings.Contains(report.Unchecked[0].Reason, "example.com/v1 is unavailable") {
		t.Errorf("a plan that deletes: %s, %v", got, report.Unchecked)
	}
	if _, err := l.try(applyset.Options{}, widget(1)); err == nil || !strings.Contains(err.Error(), "example.com/v1 is unavailable") {
		t.Errorf("a plan of one of its objects: %v", err)
	}
}

func TestAClusterWithoutTheTool(t *testing.T) {
	l := newLab(t)
	for tool, options := range map[string]explain.Options{
		"Flux":    {Flux: &explain.Flux{FromLive: true, Options: flux.Options{Namespace: "flux-system", Name: "apps"}}},
		"Argo CD": {ArgoCD: &explain.ArgoCD{FromLive: true, Options: argocd.Options{Name: "shop"}}},
	} {
		_, err := remote.Plan(t.Context(), l.client, setOf(t, configMap("a", "b")), options)
		if unknown := (*openapi.UnknownKindError)(nil); !errors.As(err, &unknown) || !strings.Contains(err.Error(), "in which "+tool+" runs") {
			t.Errorf("%s: %v", tool, err)
		}
	}
}

func TestUnusableArguments(t *testing.T) {
	l := newLab(t)
	set := setOf(t, configMap("a", "b"))
	_, noConfig := remote.New(nil)
	_, noClient := remote.Plan(t.Context(), nil, set, explain.Options{})
	_, noManifests := remote.Plan(t.Context(), l.client, nil, explain.Options{})
	_, catalog := remote.Plan(t.Context(), l.client, set, explain.Options{Catalog: openapi.Builtin()})
	for says, err := range map[string]error{"config is nil": noConfig, "remote.New": noClient, "manifests are nil": noManifests, "has its own": catalog} {
		if err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}
