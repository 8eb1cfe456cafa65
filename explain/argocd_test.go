package explain_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset/argocd"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	argoWorkload = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: api, annotations: {example.com/tier: a}}, spec: {replicas: 2,
  selector: {matchLabels: {app: api}}, template: {metadata: {labels: {app: api}}, spec: {containers: [{name: api, image: "api:1"}]}}}}`
	argoSettings    = "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: argocd}}"
	argoApplication = `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop, namespace: argocd},
  spec: {destination: {name: in-cluster, namespace: default}, source: {path: shop}, syncPolicy: {automated: {prune: true}}},
  status: {sync: {status: Synced}}}`
)

func argoManifests(t *testing.T, documents ...string) *manifest.Set {
	t.Helper()
	set, err := manifest.Read("app.yaml", strings.NewReader("# app\n"+strings.Join(documents, "\n---\n")), manifest.Options{})
	if err != nil || set.Err() != nil {
		t.Fatal(err, set.Err())
	}
	return set
}

// driftedFrom syncs the workload, and has another manager patch it.
func driftedFrom(t *testing.T, options argocd.Options, patch string) *cluster.Cluster {
	t.Helper()
	c := cluster.New(cluster.Options{})
	must(argocd.Sync(t.Context(), c, argoManifests(t, argoWorkload), options))
	gvk, key := schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"}, types.NamespacedName{Namespace: "default", Name: "api"}
	must(c.Patch(t.Context(), gvk, key, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "operator"}))
	return c
}

func TestTheRuleThatIsOfferedKeepsTheLiveValues(t *testing.T) {
	const drift = `{"metadata": {"annotations": {"example.com/tier": "b"}},
		"spec": {"replicas": 6, "template": {"spec": {"containers": [{"name": "api", "image": "api:fix"}]}}}}`
	for option, cause := range map[string]explain.Cause{"ServerSideApply=false": explain.Reverted, "ServerSideApply=true": explain.Forced} {
		options := argocd.Options{Name: "shop", Namespace: "default", SyncOptions: []string{option}}
		c, set := driftedFrom(t, options, drift), argoManifests(t, argoWorkload)
		findings := must(explain.PlanOn(t.Context(), c, set, explain.Options{ArgoCD: &explain.ArgoCD{Options: options}})).Findings(cause)
		if len(findings) != 3 || !strings.Contains(findings[0].Reason, "put back at every sync") {
			t.Fatalf("%s: the %s findings are %+v", option, cause, findings)
		}
		var summary string
		for _, remedy := range findings[0].Remedies {
			if text := remedy.Summary + strings.Join(remedy.Commands, " "); strings.Contains(text, "--") {
				t.Errorf("%s: a remedy has a flag: %s", option, text)
			} else if remedy.Action == explain.IgnoreField {
				summary = remedy.Summary
			}
		}
		var rule argocd.IgnoreRule
		if err := json.Unmarshal([]byte(regexp.MustCompile(`\{.*\}`).FindString(summary)), &rule); err != nil {
			t.Fatalf("%s: %q: %v", option, summary, err)
		}
		options.IgnoreDifferences, options.SyncOptions = []argocd.IgnoreRule{rule}, []string{option, regexp.MustCompile(`\w+=true`).FindString(summary)}
		report := must(argocd.Sync(t.Context(), c, set, options))
		stored := object.Map(report.Results[0].After.Object)
		got := []any{stored.Get("metadata", "annotations", "example.com/tier"), stored.Get("spec", "replicas"), stored.Maps("spec", "template", "spec", "containers")[0]["image"], report.Status}
		if diff := cmp.Diff([]any{"b", int64(6), "api:fix", argocd.Synced}, got); diff != "" {
			t.Errorf("%s: after %q (-want +got):\n%s", option, summary, diff)
		}
	}
}

func TestSurprisesOfASync(t *testing.T) {
	replicas := []argocd.IgnoreRule{{Group: "apps", Kind: "Deployment", JSONPointers: []string{"/spec/replicas"}}}
	with := func(from, to string) []string { return []string{strings.Replace(argoWorkload, from, to, 1)} }
	destructive := with("example.com/tier: a}}, spec: {replicas: 2", `argocd.argoproj.io/sync-options: "Force=true,Replace=true"}}, spec: {replicas: -1`)
	for _, c := range []struct {
		reason    string
		options   []string
		rules     []argocd.IgnoreRule
		manifests []string
		want      string
	}{
		{"a rule alone", nil, replicas, []string{argoWorkload}, `^reverted .spec.replicas: .*only hides it from the diff`},
		{"a rule that is respected", []string{"RespectIgnoreDifferences=true"}, replicas, []string{argoWorkload}, `^$`},
		{"an object that is skipped", []string{"ApplyOutOfSyncOnly=true"}, replicas, []string{argoWorkload}, `^$`},
		{"Force with Replace", nil, nil, destructive, `\ncollateral \.: with Force=true and Replace=true.*fails to create it`},
		{"Replace", []string{"Replace=true"}, nil, with("replicas: 2,", ""), `^reset .spec.replicas: .*the value of operator is lost`},
		{"a misspelled field", nil, nil, with("replicas: 2", "replicas: 6, pauzed: true"), `ignored .spec.pauzed: .*keeps the Application OutOfSync right after the sync`},
		{"no pruning", nil, nil, nil, `^left-behind \.: .*keeps the Application OutOfSync`},
	} {
		options := argocd.Options{Name: "shop", Namespace: "default"}
		on := driftedFrom(t, options, `{"spec": {"replicas": 6}}`)
		options.SyncOptions, options.IgnoreDifferences = c.options, c.rules
		var got []string
		for _, f := range must(explain.PlanOn(t.Context(), on, argoManifests(t, c.manifests...), explain.Options{ArgoCD: &explain.ArgoCD{Options: options}})).Findings() {
			if f.Surprising {
				got = append(got, fmt.Sprintf("%s %s: %s", f.Cause, f.Path, f.Reason))
			}
		}
		if !regexp.MustCompile(c.want).MatchString(strings.Join(got, "\n")) {
			t.Errorf("%s: want %s, got %q", c.reason, c.want, got)
		}
	}
}

func trackedBy(application, name string, annotations ...string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: default, annotations: {argocd.argoproj.io/tracking-id: "%s:/ConfigMap:default/%[1]s", %[3]s},
  managedFields: [{manager: argocd-controller, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:metadata": {"f:annotations": {}}}}]}}`,
		name, application, strings.Join(annotations, ", "))
}

func TestTheApplicationGivesTheOptions(t *testing.T) {
	with := func(changes ...string) string { return strings.NewReplacer(changes...).Replace(argoApplication) }
	source := func(setting string) string { return with("{path: shop}", "{path: shop, "+setting+"}") }
	elsewhere := with("namespace: argocd", "namespace: team", "status: {sync", "status: {controllerNamespace: argocd, sync")
	for _, c := range []struct {
		reason, name string
		live         []string
		want         string
	}{
		{"each pruned object", "shop", []string{argoApplication, argoSettings, trackedBy("shop", "a"), trackedBy("shop", "b"), trackedBy("other", "c")}, "a deleted, b deleted, api created"},
		{"a manual sync", "shop", []string{with("prune: true", "prune: true, enabled: false"), argoSettings, trackedBy("shop", "a")}, "a kept!, api created"},
		{"one that is meant to stay", "shop", []string{argoApplication, argoSettings,
			trackedBy("shop", "a", "argocd.argoproj.io/sync-options: Prune=false", "argocd.argoproj.io/compare-options: IgnoreExtraneous")}, "a kept, api created"},
		{"one in another namespace", "shop", []string{elsewhere, argoSettings, trackedBy("team_shop", "a"), trackedBy("shop", "b")}, "a deleted, api created"},
		{"one of two", "team/shop", []string{argoApplication, elsewhere, argoSettings, trackedBy("team_shop", "a")}, "a deleted, api created"},
		{"another installation's object", "shop", []string{argoApplication, strings.Replace(argoSettings, "}}", "}, data: {installationID: east}}", 1), trackedBy("shop", "a")}, "api created"},
		{"no settings", "shop", []string{argoApplication}, "api created, argocd-cm?"},
		{"a plugin", "shop", []string{source("plugin: {}"), argoSettings}, "api created, spec.source.plugin?"},
		{"a plugin that chose itself", "shop", []string{with("status: {sync", "status: {sourceType: Plugin, sync"), argoSettings}, "api created, spec.source.plugin?"},
		{"overrides", "shop", []string{source("helm: {values: 'a: b'}, kustomize: {images: [a]}, directory: {recurse: true, jsonnet: {}}"), argoSettings},
			"api created, spec.source.helm.values?, spec.source.kustomize.images?"},
		{"two sources", "shop", []string{with("source: {path: shop}", "sources: [{path: a}, {chart: b, helm: {valueFiles: [c]}}]"), argoSettings},
			"api created, spec.sources?, spec.sources.helm.valueFiles?"},
		{"no status", "shop", []string{with("{sync: {status: Synced}}", "{}"), argoSettings}, "api created, no-inventory?"},
		{"an inventory that the dump lacks", "shop", []string{with("status: {sync", "status: {resources: [{version: v1, kind: Secret, namespace: default, name: s, status: Synced}], sync"), argoSettings},
			"api created, inventory-absent?, inventory-not-dumped?"},
		{"no Application", "shop", []string{argoSettings}, "the live objects lack the Application shop"},
		{"two that may be meant", "shop", []string{elsewhere, with("namespace: argocd", "namespace: crew")}, "the namespaces crew and team each have"},
		{"another cluster", "shop", []string{with("name: in-cluster", "server: 'https://east.example.com'")}, `Application argocd/shop has the spec.destination.server`},
		{"no cluster", "shop", []string{with("name: in-cluster, ", "")}, "Application argocd/shop: spec.destination names no cluster"},
		{"a wrong type", "shop", []string{with("prune: true", "prune: often")}, "Application argocd/shop: json: cannot unmarshal"},
	} {
		options := explain.Options{ArgoCD: &explain.ArgoCD{Options: argocd.Options{Name: c.name}, FromLive: true}}
		report, err := explain.Plan(t.Context(), argoManifests(t, c.live...).Unstructured(), argoManifests(t, argoWorkload), options)
		if err != nil {
			if !strings.HasPrefix(err.Error(), c.want) {
				t.Errorf("%s: want %q, got %v", c.reason, c.want, err)
			}
			continue
		}
		var got []string
		for _, o := range report.Objects {
			got = append(got, o.Ref.Name+" "+string(o.Outcome))
			if slices.ContainsFunc(o.Findings, func(f explain.Finding) bool { return f.Surprising }) {
				got[len(got)-1] += "!"
			}
		}
		for _, item := range report.Unchecked {
			got = append(got, item.Name+"?")
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: want %q, got %q", c.reason, c.want, got)
		}
	}
}

func TestEachChangeOfARecordedSyncHasOneFinding(t *testing.T) {
	for _, file := range must(filepath.Glob("../fixtures/testdata/argocd/*.yaml")) {
		scenario := must(fixtures.Load(file))
		if scenario.Stock { // the world has no controllers
			continue
		}
		w := newWorld(t)
		for i, step := range scenario.Steps {
			if step.Op != fixtures.ArgoCD {
				w.play(step)
				continue
			}
			fail := func(format string, args ...any) { t.Errorf("%s, step %d: %s", file, i+1, fmt.Sprintf(format, args...)) }
			options := argocd.Options{Name: "app", Namespace: step.Namespace, Prune: !step.NoPrune}
			if step.Spec != nil {
				options.SyncOptions, options.IgnoreDifferences = step.Spec.SyncOptions, step.Spec.IgnoreDifferences
			}
			if options.Namespace == "" {
				options.Namespace = "default"
			}
			report, before := must(explain.PlanOn(t.Context(), w.cluster, setOf(step), explain.Options{ArgoCD: &explain.ArgoCD{Options: options}, ShowSecrets: true})), w.fork()
			if _, err := argocd.Sync(t.Context(), w.cluster, setOf(step), options); (err != nil) != report.Refused() {
				fail("the sync ends with %v, and Refused() is %v", err, report.Refused())
			}
			for n, o := range report.Objects {
				if w.get(o.Ref) == nil { // one that is destroyed has the server's objections besides its loss
					report.Objects[n].Findings = slices.DeleteFunc(o.Findings, func(f explain.Finding) bool { return f.Cause == explain.Refusal })
				}
			}
			checkCoverage(before, w, report, fail)
		}
	}
}
