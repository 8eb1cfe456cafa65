package cluster_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/ssa"
)

func TestRefusalsNameTheirCauseAndChangeNothing(t *testing.T) {
	itself := map[string]any{}
	itself["again"] = itself
	tests := []struct {
		reason string
		obj    *unstructured.Unstructured
		code   int32
		says   string
	}{
		{"nil", nil, 400, "nil or empty"},
		{"empty", &unstructured.Unstructured{}, 400, "nil or empty"},
		{"no kind", parse(`{apiVersion: v1, metadata: {name: a}}`), 400, ".kind"},
		{"a name that is no string", with(settings, 1, "metadata", "name"), 400, ".metadata.name"},
		{"a Go value without JSON", with(settings, func() {}, "data", "a"), 400, ".data.a"},
		{"not a number", with(web, math.NaN(), "spec", "replicas"), 400, ".spec.replicas"},
		{"content that contains itself", with(settings, itself, "data"), 400, "contains itself"},
		{"an unknown kind", with(settings, "Configmap", "kind"), 404, "ConfigMap"},
		{"a missing namespace", with(settings, "staging", "metadata", "namespace"), 404, "staging"},
		{"over 3 MiB", with(settings, strings.Repeat("x", 3<<20), "data", "a"), 413, "3 MiB"},
		{"over 3 MiB once escaped", with(settings, strings.Repeat("<", 1<<20), "data", "a"), 413, "3 MiB"},
		{"over 256 KiB of annotations", with(settings, strings.Repeat("x", 256<<10), "metadata", "annotations", "a"), 422, "metadata.annotations"},
		{"a finalizer without a domain", with(settings, []string{"hold"}, "metadata", "finalizers"), 422, "metadata.finalizers[0]"},
	}
	for _, test := range tests {
		t.Run(test.reason, func(t *testing.T) {
			h := start(t, cluster.Options{})
			before := h.Objects()
			_, createErr := h.Create(h.ctx, test.obj, metav1.CreateOptions{})
			_, applyErr := h.Apply(h.ctx, test.obj, metav1.ApplyOptions{FieldManager: "test"})
			for _, err := range []error{createErr, applyErr} {
				if codeOf(err) != test.code || !strings.Contains(err.Error(), test.says) {
					t.Errorf("got %d %.300v, want %d with %q", codeOf(err), err, test.code, test.says)
				}
			}
			if diff := cmp.Diff(before, h.Objects()); diff != "" {
				t.Errorf("the store changed:\n%s", diff)
			}
		})
	}
}

func TestStatusErrorsWrapTypedOnes(t *testing.T) {
	h := start(t, cluster.Options{})
	h.apply(parse(settings))
	other := metav1.ApplyOptions{FieldManager: "other"}

	var conflict *ssa.ConflictError
	if _, err := h.Apply(h.ctx, with(settings, "2", "data", "a"), other); !errors.As(err, &conflict) || !apierrors.IsConflict(err) || codeOf(err) != 409 {
		t.Errorf("a conflict gave %#v", err)
	}
	var misfit *openapi.FieldError
	if _, err := h.Apply(h.ctx, with(settings, true, "data", "a"), other); !errors.As(err, &misfit) || misfit.Path != ".data.a" {
		t.Errorf("a misfit gave %v", err)
	}
	var unknown *openapi.UnknownKindError
	if _, err := h.get(parse(widget)); !errors.As(err, &unknown) || !apierrors.IsNotFound(err) {
		t.Errorf("an unknown kind gave %v", err)
	}
}

func TestAKindThatIsNotServedIsNoMissingObject(t *testing.T) {
	h := start(t, cluster.Options{})
	_, missing := h.get(parse(settings))
	if !apierrors.IsNotFound(missing) || meta.IsNoMatchError(missing) {
		t.Errorf("a missing object gave %v", missing)
	}
	for _, obj := range []*unstructured.Unstructured{parse(widget), with(settings, "v2", "apiVersion"), parse(`{kind: ConfigMap, metadata: {name: a}}`)} {
		_, getErr := h.get(obj)
		_, listErr := h.List(h.ctx, obj.GroupVersionKind(), "", metav1.ListOptions{})
		_, createErr := h.Create(h.ctx, obj, metav1.CreateOptions{})
		_, patchErr := h.merge(obj, "{}")
		for _, err := range []error{getErr, listErr, createErr, patchErr, h.remove(obj, metav1.DeleteOptions{})} {
			if !meta.IsNoMatchError(err) || codeOf(err) != 404 {
				t.Errorf("%v gave %v", obj.GroupVersionKind(), err)
			}
		}
	}
}

func TestGoValuesAreTakenAsTheirJSON(t *testing.T) {
	h := start(t, cluster.Options{})
	obj := with(web, 4, "spec", "replicas")
	metadata := object.Map(obj.Object).Map("metadata")
	metadata["labels"], metadata["finalizers"] = map[string]string{"a": "b"}, []string{"example.com/hold"}

	stored := object.Map(h.apply(obj).Object)
	if stored.Int("spec", "replicas") != 4 || stored.String("metadata", "labels", "a") != "b" || len(stored.List("metadata", "finalizers")) != 1 {
		t.Errorf("stored %v", stored)
	}
	if _, stillInt := object.Map(obj.Object).Get("spec", "replicas").(int); !stillInt || len(metadata) != 3 {
		t.Errorf("the input changed: %v", obj)
	}
}

func TestResultsShareNoMemoryWithTheStore(t *testing.T) {
	h := start(t, cluster.Options{})
	sent := parse(settings)
	for _, obj := range []*unstructured.Unstructured{sent, h.apply(sent), h.must(h.get(sent)), h.Objects()[0]} {
		object.Map(obj.Object).Map("data")["a"] = "changed"
	}
	if got := object.Map(h.must(h.get(sent)).Object).String("data", "a"); got != "1" {
		t.Errorf("stored %q", got)
	}
}

func TestAWriteThatChangesNothingIsNotStored(t *testing.T) {
	h := start(t, cluster.Options{})
	manifest := with(web, []any{}, "metadata", "finalizers")
	first := h.apply(manifest)
	for _, again := range []*unstructured.Unstructured{
		h.apply(manifest), h.must(h.Update(h.ctx, first, metav1.UpdateOptions{})), h.must(h.merge(first, `{"status":{"replicas":1}}`)),
	} {
		if diff := cmp.Diff(first, again); diff != "" {
			t.Error(diff)
		}
	}
}

func TestPreconditions(t *testing.T) {
	h := start(t, cluster.Options{})
	stale := h.apply(parse(settings))
	current := h.apply(with(settings, "2", "data", "a"))
	version, uid := stale.GetResourceVersion(), types.UID("another")

	_, staleUpdate := h.Update(h.ctx, stale, metav1.UpdateOptions{})
	_, foreignUpdate := h.Update(h.ctx, with(settings, string(uid), "metadata", "uid"), metav1.UpdateOptions{})
	for reason, err := range map[string]error{
		"update of an old version": staleUpdate,
		"update of another uid":    foreignUpdate,
		"delete of an old version": h.remove(stale, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &version}}),
		"delete of another uid":    h.remove(stale, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}}),
	} {
		if !apierrors.IsConflict(err) {
			t.Errorf("%s: got %v, want a conflict", reason, err)
		}
	}
	h.check(h.remove(current, *metav1.NewPreconditionDeleteOptions(string(current.GetUID()))))
	if again := h.apply(parse(settings)); again.GetUID() == current.GetUID() {
		t.Errorf("a new object has its predecessor's uid %s", again.GetUID())
	}
}

func TestDryRunsStoreNothing(t *testing.T) {
	h := start(t, cluster.Options{})
	stored := h.apply(parse(settings))
	before, dry := h.Objects(), []string{metav1.DryRunAll}

	created := h.must(h.Create(h.ctx, parse(web), metav1.CreateOptions{DryRun: dry}))
	if object.Map(created.Object).Int("spec", "revisionHistoryLimit") != 10 {
		t.Errorf("no defaults in %v", created)
	}
	h.must(h.Apply(h.ctx, parse(widgets), metav1.ApplyOptions{FieldManager: "test", DryRun: dry}))
	h.must(h.Update(h.ctx, with(settings, "2", "data", "a"), metav1.UpdateOptions{DryRun: dry}))
	h.check(h.remove(stored, metav1.DeleteOptions{DryRun: dry}))
	if diff := cmp.Diff(before, h.Objects()); diff != "" {
		t.Error(diff)
	}
	if _, err := h.Create(h.ctx, parse(widget), metav1.CreateOptions{}); codeOf(err) != 404 {
		t.Errorf("the dry run's definition is served: %v", err)
	}
}

func TestGenerateName(t *testing.T) {
	h := start(t, cluster.Options{})
	obj := with(settings, map[string]any{"generateName": "settings-"}, "metadata")
	first, second := h.must(h.Create(h.ctx, obj, metav1.CreateOptions{})), h.must(h.Create(h.ctx, obj, metav1.CreateOptions{}))
	if first.GetName() == second.GetName() || len(first.GetName()) != len("settings-")+5 {
		t.Errorf("named %s and %s", first.GetName(), second.GetName())
	}
}

func TestScaleSubresource(t *testing.T) {
	h := start(t, cluster.Options{})
	deployment := h.apply(parse(web))
	scale := h.must(h.Get(h.ctx, deployment.GroupVersionKind(), keyOf(deployment), "scale"))
	want := map[string]any{"replicas": int64(0), "selector": "app=web"}
	if diff := cmp.Diff(want, scale.Object["status"]); diff != "" {
		t.Error(diff)
	}

	scale.Object["spec"] = map[string]any{"replicas": 5}
	h.must(h.UpdateScale(h.ctx, deployment.GroupVersionKind(), scale, metav1.UpdateOptions{FieldManager: "autoscaler"}))
	if got := object.Map(h.must(h.get(deployment)).Object).Int("spec", "replicas"); got != 5 {
		t.Errorf("replicas are %d", got)
	}
	if _, err := h.UpdateScale(h.ctx, deployment.GroupVersionKind(), scale, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
		t.Errorf("a stale Scale gave %v", err)
	}
	if _, err := h.merge(h.apply(parse(settings)), `{}`, "scale"); codeOf(err) != 404 {
		t.Errorf("a ConfigMap's scale gave %v", err)
	}
}

func TestList(t *testing.T) {
	h := start(t, cluster.Options{})
	for _, metadata := range []string{`{name: b, labels: {tier: front}}`, `{name: a}`, `{name: c, namespace: kube-system, labels: {tier: front}}`} {
		h.apply(with(settings, parse(metadata).Object, "metadata"))
	}
	tests := []struct {
		reason, namespace string
		options           metav1.ListOptions
		want              string
		code              int32
	}{
		{"all, in order", "", metav1.ListOptions{}, "abc", 200},
		{"one namespace", "default", metav1.ListOptions{}, "ab", 200},
		{"by label", "", metav1.ListOptions{LabelSelector: "tier=front"}, "bc", 200},
		{"by name", "", metav1.ListOptions{FieldSelector: "metadata.name!=b"}, "ac", 200},
		{"a field that is not modelled is not ignored", "", metav1.ListOptions{FieldSelector: "data.a=1"}, "", 400},
	}
	for _, test := range tests {
		found, err := h.List(h.ctx, parse(settings).GroupVersionKind(), test.namespace, test.options)
		var names string
		for _, obj := range found {
			names += obj.GetName()
		}
		if names != test.want || codeOf(err) != test.code {
			t.Errorf("%s: got %q, %v", test.reason, names, err)
		}
	}
}

func TestUnknownFieldsByValidation(t *testing.T) {
	for validation, want := range map[string]struct {
		code     int32
		warnings int
	}{"": {200, 1}, "Warn": {200, 1}, "Ignore": {200, 0}, "Strict": {400, 0}} {
		h := start(t, cluster.Options{})
		_, err := h.Create(h.ctx, with(web, 2, "spec", "Replicas"), metav1.CreateOptions{FieldValidation: validation})
		if codeOf(err) != want.code || h.warningsWith(`did you mean "replicas"`) != want.warnings {
			t.Errorf("%q: got %v and %q", validation, err, h.warnings)
		}
	}
}

func TestUnusableClusterOrContext(t *testing.T) {
	var missing *cluster.Cluster
	for _, c := range []*cluster.Cluster{missing, {}, missing.Fork()} {
		if _, err := c.Create(t.Context(), parse(settings), metav1.CreateOptions{}); codeOf(err) != 400 {
			t.Errorf("got %v", err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := cluster.New(cluster.Options{}).Create(ctx, parse(settings), metav1.CreateOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// Programs assert the type of a refusal, as they do with a real client's.
func TestRefusalsArePlainStatusErrors(t *testing.T) {
	const frozen = "{apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: default}, immutable: true, data: {a: b}}"
	h := start(t, cluster.Options{})
	obj := h.apply(parse(frozen))
	_, immutable := h.merge(obj, `{"data":{"a":"c"}}`)
	_, invalid := h.merge(obj, `{"metadata":{"labels":{"a":"-"}}}`)
	_, stale := h.merge(obj, `{"metadata":{"resourceVersion":"999"}}`)
	_, missing := h.get(with(frozen, "y", "metadata", "name"))
	for _, err := range []error{immutable, invalid, stale, missing} {
		if _, plain := err.(*apierrors.StatusError); !plain { //nolint:errorlint // the type itself is what is tested
			t.Errorf("got a %T: %v", err, err)
		}
	}
}
