package argocd_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/argocd"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
)

// The recordings in fixtures/testdata/argocd hold Sync to the real controller. These tests are for
// what a scenario cannot say: argocd-cm, automation, the report and bad input.

var configMapKind = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}

const statefulSet = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`

func configMap(name string, annotations ...string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {%s}}, data: {mode: safe}}", name, strings.Join(annotations, ", "))
}

func read(t *testing.T, documents ...string) *manifest.Set {
	t.Helper()
	set, err := manifest.Read("app.yaml", strings.NewReader("# app\n"+strings.Join(documents, "\n---\n")), manifest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func shop() argocd.Options {
	return argocd.Options{Name: "shop", Namespace: "default", Prune: true, SyncOptions: []string{"PrunePropagationPolicy=background"}}
}

func sync(t *testing.T, c applyset.Client, options argocd.Options, documents ...string) *argocd.Report {
	t.Helper()
	report, err := argocd.Sync(t.Context(), c, read(t, documents...), options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func patch(t *testing.T, c *cluster.Cluster, name, text string) {
	t.Helper()
	key := types.NamespacedName{Namespace: "default", Name: name}
	if _, err := c.Patch(t.Context(), configMapKind, key, types.MergePatchType, []byte(text), metav1.PatchOptions{FieldManager: "editor"}); err != nil {
		t.Fatal(err)
	}
}

func wantResults(t *testing.T, report *argocd.Report, want ...string) {
	t.Helper()
	var got []string
	for _, result := range report.Results {
		got = append(got, strings.TrimSpace(result.Key.Name+" "+string(result.Action)+" "+result.Hook))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("results (-want +got):\n%s", diff)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func paths(differences []argocd.Difference) string {
	var all []string
	for _, d := range differences {
		all = append(all, d.Key.Name+" "+d.Path)
	}
	return strings.Join(all, ", ")
}

func TestOrder(t *testing.T) {
	c := cluster.New(cluster.Options{})
	sync(t, c, shop(), configMap("old"))
	report := sync(t, c, shop(),
		configMap("after", "argocd.argoproj.io/hook: PostSync"), configMap("late", `argocd.argoproj.io/sync-wave: "1"`), configMap("b"), configMap("a"),
		"{apiVersion: v1, kind: Secret, metadata: {name: z}}", configMap("before", "helm.sh/hook: pre-upgrade"))
	wantResults(t, report, "before created PreSync", "old pruned", "z created", "a created", "b created", "late created", "after created PostSync")
}

func TestTrackingMethods(t *testing.T) {
	const id = "shop:/ConfigMap:default/a"
	for _, c := range []struct {
		settings                map[string]string
		annotation, label, home string
	}{
		{nil, id, "", ""},
		{map[string]string{"installationID": "east"}, id, "", "east"},
		{map[string]string{"application.resourceTrackingMethod": "label", "application.instanceLabelKey": "app"}, "", "shop", ""},
		{map[string]string{"application.resourceTrackingMethod": "annotation+label", "application.instanceLabelKey": "app"}, id, "shop", ""},
	} {
		options, on := shop(), cluster.New(cluster.Options{})
		options.Settings = c.settings
		stored := sync(t, on, options, configMap("a")).Results[0].After
		got := []string{stored.GetAnnotations()["argocd.argoproj.io/tracking-id"], stored.GetLabels()["app"], stored.GetAnnotations()["argocd.argoproj.io/installation-id"]}
		if diff := cmp.Diff([]string{c.annotation, c.label, c.home}, got); diff != "" {
			t.Errorf("%v (-want +got):\n%s", c.settings, diff)
		}
		other := shop()
		other.Settings = map[string]string{"installationID": "west"}
		wantResults(t, sync(t, on, other))
		wantResults(t, sync(t, on, options), "a pruned")
	}
}

func TestSettingsIgnoreAndExclude(t *testing.T) {
	for _, settings := range []map[string]string{
		{"resource.customizations.ignoreDifferences.ConfigMap": "jsonPointers: [/data/mode]"},
		{"resource.customizations.ignoreDifferences.all": "managedFieldsManagers: [editor]"},
		{"resource.customizations": "ConfigMap:\n  ignoreDifferences: 'jqPathExpressions: [.data.mode]'"},
	} {
		c, options := cluster.New(cluster.Options{}), shop()
		options.Settings, options.SyncOptions = settings, []string{"RespectIgnoreDifferences=true"}
		sync(t, c, options, configMap("a"))
		patch(t, c, "a", `{"data": {"mode": "fast"}}`)
		report := sync(t, c, options, configMap("a"))
		mode := object.Map(report.Results[0].After.Object).String("data", "mode")
		if mode != "fast" || paths(report.Hidden) == "" || paths(report.Respected) != "a .data.mode" {
			t.Errorf("%v: the mode is %s, with %q hidden and %q respected", settings, mode, paths(report.Hidden), paths(report.Respected))
		}
	}
	options := shop()
	options.Settings = map[string]string{"resource.exclusions": `[{apiGroups: [""], kinds: [ConfigMap]}]`}
	report := sync(t, cluster.New(cluster.Options{}), options, configMap("a"))
	if wantResults(t, report); !strings.Contains(fmt.Sprint(report.Warnings), "excludes its kind") {
		t.Errorf("the warnings are %q", report.Warnings)
	}
}

func TestNamesWhatIsNotModelled(t *testing.T) {
	options := shop()
	options.SyncOptions = []string{"ServerSideApply=True", "Validate=false"}
	options.Settings = map[string]string{"resource.exclusions": "[{kinds: [Pod], clusters: [https://east.example.com]}]", "url": "unused"}
	got := sync(t, cluster.New(cluster.Options{}), options, configMap("a")).Unmodelled
	if diff := cmp.Diff([]string{"ServerSideApply=True", "resource.exclusions"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAutomatedSync(t *testing.T) {
	c, options := cluster.New(cluster.Options{}), shop()
	options.Automated, options.IgnoreDifferences = true, []argocd.IgnoreRule{{Kind: "ConfigMap", JSONPointers: []string{"/data"}}}
	if report := sync(t, c, options, configMap("a")); len(report.Warnings) > 0 {
		t.Errorf("a sync that starts warns %q", report.Warnings)
	}
	patch(t, c, "a", `{"data": {"mode": "fast"}}`)
	if report := sync(t, c, options, configMap("a")); !strings.Contains(fmt.Sprint(report.Warnings), "no automated sync starts yet") {
		t.Errorf("a sync that does not start warns %q", report.Warnings)
	}
	report, err := argocd.Sync(t.Context(), c, read(t), options)
	wantError(t, err, "allowEmpty")
	wantResults(t, report)
	options.AllowEmpty = true
	wantResults(t, sync(t, c, options), "a pruned")
}

func TestPruneWaitsForConfirmation(t *testing.T) {
	c, options := cluster.New(cluster.Options{}), shop()
	sync(t, c, options, configMap("guarded", "argocd.argoproj.io/sync-options: Prune=confirm"))
	next := []string{configMap("early", `argocd.argoproj.io/sync-wave: "-1"`), configMap("b")}
	report, err := argocd.Sync(t.Context(), c, read(t, next...), options)
	wantError(t, err, "until someone confirms")
	wantResults(t, report, "early created")
	options.ConfirmPrune = true
	wantResults(t, sync(t, c, options, next...), "early unchanged", "guarded pruned", "b created")
}

func TestInventoryLimitsThePrune(t *testing.T) {
	c, options := cluster.New(cluster.Options{}), shop()
	sync(t, c, options, configMap("a"), configMap("b"))
	for _, name := range []string{"b", "gone"} {
		options.Inventory = append(options.Inventory, argocd.Resource{GVK: configMapKind, Key: types.NamespacedName{Namespace: "default", Name: name}})
	}
	wantResults(t, sync(t, c, options), "b pruned")
}

// A client that is no cluster has to be asked for the defaults.
func TestOutOfSyncNamesTheFieldThroughAnyClient(t *testing.T) {
	const claim = "db .spec.volumeClaimTemplates[0]"
	for option, want := range map[string]string{"ServerSideApply=false": "", "ServerSideApply=true": claim + ".apiVersion, " + claim + ".kind"} {
		for _, c := range []applyset.Client{cluster.New(cluster.Options{}), struct{ applyset.Client }{cluster.New(cluster.Options{})}} {
			options := shop()
			options.SyncOptions = []string{option}
			if got := paths(sync(t, c, options, statefulSet).OutOfSync); got != want {
				t.Errorf("%s through %T: got %q, want %q", option, c, got, want)
			}
		}
	}
}

func TestServerSideDiffKnowsWhatTheServerAdds(t *testing.T) {
	options := shop()
	options.SyncOptions, options.Annotations = []string{"ServerSideApply=true"}, map[string]string{"argocd.argoproj.io/compare-options": "ServerSideDiff=true"}
	if report := sync(t, cluster.New(cluster.Options{}), options, statefulSet); report.Status != argocd.Synced {
		t.Errorf("the status is %q, with %s", report.Status, paths(report.OutOfSync))
	}
}

func TestBadInputWritesNothing(t *testing.T) {
	jq := func(expression string) func(*argocd.Options) {
		return func(o *argocd.Options) {
			o.IgnoreDifferences = []argocd.IgnoreRule{{Kind: "*", JQPathExpressions: []string{expression}}}
		}
	}
	for _, c := range []struct {
		change func(*argocd.Options)
		want   string
	}{
		{func(o *argocd.Options) { o.Name = "" }, "the Application's name"},
		{func(o *argocd.Options) { o.Namespace = "" }, "spec.destination.namespace"},
		{func(o *argocd.Options) { o.Settings = map[string]string{"resource.exclusions": "{"} }, "resource.exclusions cannot be read"},
		{jq(".data["), `the jq expression ".data["`},
		{jq("input"), `the jq expression "input"`},
		{jq("until(false; .)"), "does not end"},
	} {
		t.Run(c.want, func(t *testing.T) {
			t.Parallel()
			on, options := cluster.New(cluster.Options{}), shop()
			sync(t, on, options, configMap("a"))
			c.change(&options)
			report, err := argocd.Sync(t.Context(), on, read(t, configMap("a"), configMap("b")), options)
			wantError(t, err, c.want)
			wantResults(t, report)
		})
	}
}

func TestStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options := shop()
	options.Progress = func(int, int) { cancel() }
	report, err := argocd.Sync(ctx, cluster.New(cluster.Options{}), read(t, configMap("a"), configMap("b")), options)
	if wantResults(t, report, "a created"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestLeavesItsManifestsAlone(t *testing.T) {
	documents := []string{statefulSet, configMap("hook", "argocd.argoproj.io/hook: Sync"), "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {a: b}}"}
	c, set, options := cluster.New(cluster.Options{Stock: true}), read(t, documents...), shop()
	options.IgnoreDifferences = []argocd.IgnoreRule{{Group: "*", Kind: "*", JSONPointers: []string{"/spec/template"}, JQPathExpressions: []string{".data"}}}
	for _, option := range []string{"Validate=false", "RespectIgnoreDifferences=true", "ServerSideApply=true", "Replace=true"} {
		options.SyncOptions = append(options.SyncOptions, option)
		if _, err := argocd.Sync(t.Context(), c, set, options); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(read(t, documents...).Unstructured(), set.Unstructured()); diff != "" {
		t.Errorf("(-before +after):\n%s", diff)
	}
}
