package flux_test

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/flux"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

// The recordings in fixtures/testdata/flux cover what a scenario can set. These tests cover the rest.

func apps() flux.Options { return flux.Options{Namespace: "flux-system", Name: "apps", Prune: true} }

func configMap(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: default}, data: {%s}}", name, data)
}

func read(t *testing.T, documents ...string) *manifest.Set {
	t.Helper()
	set, err := manifest.Read("m.yaml", strings.NewReader("# YAML\n"+strings.Join(documents, "\n---\n")), manifest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func reconcile(t *testing.T, c applyset.Client, options flux.Options, documents ...string) *flux.Report {
	t.Helper()
	report, err := flux.Reconcile(t.Context(), c, read(t, documents...), options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func apply(t *testing.T, c applyset.Client, manager, document string) {
	t.Helper()
	if _, err := applyset.Apply(t.Context(), c, read(t, document), applyset.Options{ServerSide: true, Manager: manager}); err != nil {
		t.Fatal(err)
	}
}

func wantResults(t *testing.T, report *flux.Report, want ...string) {
	t.Helper()
	var got []string
	for _, result := range report.Results {
		got = append(got, result.Key.Name+" "+string(result.Action))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("results (-want +got):\n%s", diff)
	}
}

func TestOrderOfStagesAndOfPruning(t *testing.T) {
	documents := []string{
		"{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook}}",
		"{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: custom, namespace: default}}",
		"{apiVersion: v1, kind: Endpoints, metadata: {name: other, namespace: default}}",
		configMap("b", ""), configMap("a", ""),
		"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: class}, value: 1}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: space}}",
	}
	c, options := cluster.New(cluster.Options{}), apps()
	options.CustomStageKinds = []schema.GroupKind{{Group: "coordination.k8s.io", Kind: "Lease"}}
	var done []int
	options.Progress = func(n, total int) { done = append(done, n*10+total) }
	report := reconcile(t, c, options, documents...)
	wantResults(t, report, "space created", "class created", "custom created", "a created", "b created", "other created", "hook created")
	if diff := cmp.Diff([]int{17, 27, 37, 47, 57, 67, 77}, done); diff != "" {
		t.Errorf("progress (-want +got):\n%s", diff)
	}
	options.Inventory = report.Inventory
	wantResults(t, reconcile(t, c, options), "hook pruned", "custom pruned", "other pruned", "b pruned", "a pruned", "class pruned", "space pruned")
}

func TestCommonMetadataComesLastAndChangesNoInput(t *testing.T) {
	const document = "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: default, labels: {team: red}}, stringData: {a: b}}"
	set, options := read(t, document), apps()
	options.CommonLabels, options.CommonAnnotations = map[string]string{"team": "blue"}, map[string]string{"note": "hello"}
	report, err := flux.Reconcile(t.Context(), cluster.New(cluster.Options{}), set, options)
	if err != nil {
		t.Fatal(err)
	}
	if after := report.Results[0].After; after.GetLabels()["team"] != "blue" || len(after.GetLabels()) != 3 || after.GetAnnotations()["note"] != "hello" {
		t.Errorf("got %v and %v", after.GetLabels(), after.GetAnnotations())
	}
	if diff := cmp.Diff(read(t, document).Unstructured(), set.Unstructured()); diff != "" {
		t.Errorf("the set changed:\n%s", diff)
	}
}

func TestOverriddenManagersAreTakenOver(t *testing.T) {
	c, options := cluster.New(cluster.Options{}), apps()
	apply(t, c, "terraform-1", configMap("a", "taken: x"))
	apply(t, c, "operator", configMap("a", "kept: x"))
	options.OverrideManagers = []string{"terraform"}
	after := reconcile(t, c, options, configMap("a", "own: x")).Results[0].After
	if diff := cmp.Diff(map[string]any{"own": "x", "kept": "x"}, after.Object["data"]); diff != "" {
		t.Error(diff)
	}
}

func TestMigrateAPIVersionRestampsEveryEntry(t *testing.T) {
	const version = "{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}"
	definition := fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gauges.example.com},
  spec: {group: example.com, scope: Cluster, names: {kind: Gauge, plural: gauges}, versions: [`+version+","+version+"]}}", "v1", true, "v2", false)
	for migrate, want := range map[bool]string{false: "example.com/v1", true: "example.com/v2"} {
		c, options := cluster.New(cluster.Options{}), apps()
		apply(t, c, "operator", definition)
		apply(t, c, "operator", "{apiVersion: example.com/v1, kind: Gauge, metadata: {name: a}, spec: {low: 1}}")
		options.MigrateAPIVersion = migrate
		versions := map[string]string{}
		for _, entry := range reconcile(t, c, options, "{apiVersion: example.com/v2, kind: Gauge, metadata: {name: a}}").Results[0].After.GetManagedFields() {
			versions[entry.Manager] = entry.APIVersion
		}
		if versions["operator"] != want {
			t.Errorf("with the gate at %t: got %v", migrate, versions)
		}
	}
}

func TestOnlyAUsableCABundleIsSent(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for bundle, kept := range map[string]bool{base64.StdEncoding.EncodeToString(certificate): true, "Cg==": false, "placeholder!": false} {
		report, _ := flux.Reconcile(t.Context(), cluster.New(cluster.Options{}), read(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: gauges.example.com}, spec: {conversion: {webhook: {clientConfig: {caBundle: "`+bundle+`"}}}}}`), apps())
		if got := object.Map(report.Results[0].Sent.Object).Has("spec", "conversion", "webhook", "clientConfig", "caBundle"); got != kept {
			t.Errorf("%.20s: sent is %t", bundle, got)
		}
	}
}

func TestAFieldOfANewerReleaseIsSentAndRefused(t *testing.T) {
	older, err := openapi.Release("1.33")
	if err != nil {
		t.Fatal(err)
	}
	pod := read(t, "{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: default}, spec: {hostnameOverride: b, containers: [{name: a, image: a}]}}")
	if _, err := flux.Reconcile(t.Context(), cluster.New(cluster.Options{Catalog: older}), pod, apps()); err == nil || !strings.Contains(err.Error(), "hostnameOverride") {
		t.Errorf("got %v", err)
	}
}

// refusing is a cluster whose webhook denies a change to a live object, or a deletion.
type refusing struct {
	*cluster.Cluster
	change, deletion error
}

func (c refusing) Patch(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName, patchType types.PatchType, data []byte, options metav1.PatchOptions, _ ...string) (*unstructured.Unstructured, error) {
	if _, err := c.Get(ctx, gvk, key); err == nil && c.change != nil {
		return nil, c.change
	}
	return c.Cluster.Patch(ctx, gvk, key, patchType, data, options)
}

func (c refusing) Delete(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName, options metav1.DeleteOptions) error {
	if c.deletion != nil && key.Name == "b" {
		return c.deletion
	}
	return c.Cluster.Delete(ctx, gvk, key, options)
}

func TestForceGoesByTheWordsOfADenial(t *testing.T) {
	for message, want := range map[string]string{"size is immutable": "a replaced", "cannot change an immutable field": "a replaced", "not today": "a failed"} {
		c, options := cluster.New(cluster.Options{}), apps()
		reconcile(t, c, options, configMap("a", "size: s"))
		options.Force = true
		report, _ := flux.Reconcile(t.Context(), refusing{Cluster: c, change: apierrors.NewBadRequest(message)}, read(t, configMap("a", "size: m")), options)
		wantResults(t, report, want)
	}
}

func TestWhatCannotBePrunedStaysInTheInventory(t *testing.T) {
	c, options, denial := cluster.New(cluster.Options{}), apps(), apierrors.NewBadRequest("protected")
	options.Inventory = reconcile(t, c, options, configMap("a", ""), configMap("b", "")).Inventory
	report, err := flux.Reconcile(t.Context(), refusing{Cluster: c, deletion: denial}, read(t), options)
	wantResults(t, report, "b failed", "a pruned")
	if !errors.Is(err, denial) || !cmp.Equal(report.Inventory, options.Inventory[1:]) {
		t.Errorf("got %v and the inventory %v", err, report.Inventory)
	}
}

func TestNothingIsWrittenForBadInput(t *testing.T) {
	ignoring := func(rule flux.IgnoreRule) flux.Options {
		options := apps()
		options.Ignore = []flux.IgnoreRule{rule}
		return options
	}
	good := configMap("a", "")
	for want, c := range map[string]struct {
		set     *manifest.Set
		options flux.Options
	}{
		"one of them is nil":           {nil, apps()},
		"name of its Kustomization":    {read(t, good), flux.Options{}},
		"a document cannot be read":    {read(t, good, "{kind: ["), apps()},
		"must start with a slash":      {read(t, good), ignoring(flux.IgnoreRule{Paths: []string{"spec/replicas"}})},
		"spec.ignore[0]: unable to pa": {read(t, good), ignoring(flux.IgnoreRule{Target: &flux.Target{LabelSelector: "a in"}})},
		"needs spec.decryption":        {read(t, good, "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: default}, sops: {}}"), apps()},
	} {
		empty := cluster.New(cluster.Options{})
		_, err := flux.Reconcile(t.Context(), empty, c.set, c.options)
		stored, _ := empty.List(t.Context(), schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, "", metav1.ListOptions{})
		if err == nil || !strings.Contains(err.Error(), want) || len(stored) > 0 {
			t.Errorf("want %q, got %v and %d objects", want, err, len(stored))
		}
	}
}

func TestAFailureOverAnObjectOfNoManifestNamesTheInventory(t *testing.T) {
	options := apps()
	options.Inventory = []flux.Resource{{GVK: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Gone"}}}
	options.Inventory[0].Key.Name = "old"
	_, err := flux.Reconcile(t.Context(), cluster.New(cluster.Options{}), read(t, configMap("a", "")), options)
	if err == nil || !strings.Contains(err.Error(), "it is in the inventory and not among the manifests") {
		t.Errorf("got %v", err)
	}
}
