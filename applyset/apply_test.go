package applyset_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
)

// What kubectl does step by step is held to real recordings by package fixtures. The tests here
// are for what no recording shows: the report, races, cancellation and the options kubectl lacks.

func TestReport(t *testing.T) {
	for _, serverSide := range []bool{false, true} {
		options := applyset.Options{ServerSide: serverSide}
		c := clusterWith(t, options, configMap("same", "a"), configMap("changed", "a"))
		documents := []string{configMap("same", "a"), configMap("Bad", "a"), configMap("changed", "b"), configMap("new", "a")}
		set := read(t, documents...)
		var progress []int
		options.Progress = func(done, total int) { progress = append(progress, done, total) }

		report, err := applyset.Apply(t.Context(), c, set, options)

		wantResults(t, report, "same unchanged", "Bad failed", "changed configured", "new created")
		if !apierrors.IsInvalid(err) || !errors.Is(err, report.Results[1].Err) {
			t.Errorf("the error is %v; want that of the second object", err)
		}
		changed := report.Results[2]
		mode := func(obj *unstructured.Unstructured) string { return object.Map(obj.Object).String("data", "mode") }
		if got := mode(changed.Before) + mode(changed.Sent) + mode(changed.After); got != "abb" || (changed.Patch == nil) != serverSide {
			t.Errorf("before, sent and after are %q, and the patch is %v", got, changed.Patch)
		}
		if want := []int{1, 4, 2, 4, 3, 4, 4, 4}; !slices.Equal(progress, want) {
			t.Errorf("progress is %v, want %v", progress, want)
		}
		if diff := cmp.Diff(read(t, documents...).Unstructured(), set.Unstructured()); diff != "" {
			t.Errorf("the set was changed:\n%s", diff)
		}
	}
}

func TestDependenciesFirst(t *testing.T) {
	set := read(t, widget, configMap("a", "a"), definition, namespace)
	cases := []struct {
		reason  string
		options applyset.Options
		want    []string
	}{
		{"kubectl goes in order", applyset.Options{Namespace: "shop"},
			[]string{"w failed", "a failed", "widgets.example.com created", "shop created"}},
		{"results keep the order of the set", applyset.Options{Namespace: "shop", DependenciesFirst: true},
			[]string{"w created", "a created", "widgets.example.com created", "shop created"}},
		{"an ApplySet may bring its parent's namespace", applyset.Options{Namespace: "shop", DependenciesFirst: true, ApplySet: "app"},
			[]string{"w created", "a created", "widgets.example.com created", "shop created"}},
	}
	for _, c := range cases {
		t.Run(c.reason, func(t *testing.T) {
			report, _ := applyset.Apply(t.Context(), clusterWith(t, c.options), set, c.options)
			wantResults(t, report, c.want...)
		})
	}
}

func TestCancellationStopsBetweenObjectsAndPrunesNothing(t *testing.T) {
	options := applyset.Options{Namespace: "default", ApplySet: "app"}
	for stopAfter, want := range map[int][]string{1: {"a created"}, 2: {"a created", "b created"}} {
		c := clusterWith(t, options, configMap("old", "a"))
		ctx, cancel := context.WithCancel(t.Context())
		options := options
		options.Progress = func(done, _ int) {
			if done == stopAfter {
				cancel()
			}
		}
		report, err := applyset.Apply(ctx, c, read(t, configMap("a", "a"), configMap("b", "b")), options)
		cancel()
		if wantResults(t, report, want...); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want a cancellation", err)
		}
	}
}

// contended answers the first patches of one type with a conflict, as when another writer is quicker.
type contended struct {
	*cluster.Cluster
	patchType types.PatchType
	conflicts int
}

func (c *contended) Patch(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName, patchType types.PatchType,
	data []byte, options metav1.PatchOptions, subresource ...string,
) (*unstructured.Unstructured, error) {
	if patchType == c.patchType && c.conflicts > 0 {
		c.conflicts--
		return nil, apierrors.NewConflict(schema.GroupResource{}, key.Name, errors.New("modified"))
	}
	return c.Cluster.Patch(ctx, gvk, key, patchType, data, options, subresource...)
}

func TestConflictsAreRetried(t *testing.T) {
	cases := []struct {
		reason    string
		options   applyset.Options
		patchType types.PatchType
		conflicts int
		want      string
		warns     bool
	}{
		{"a patch has five retries", applyset.Options{}, types.StrategicMergePatchType, 5, "a configured", false},
		{"and no sixth", applyset.Options{}, types.StrategicMergePatchType, 6, "a failed", false},
		{"after which force recreates the object", applyset.Options{Force: true}, types.StrategicMergePatchType, 6, "a configured", false},
		{"the migration has five tries", applyset.Options{ServerSide: true}, types.JSONPatchType, 4, "a configured", false},
		{"and its failure is only a warning", applyset.Options{ServerSide: true}, types.JSONPatchType, 5, "a configured", true},
	}
	for _, c := range cases {
		t.Run(c.reason, func(t *testing.T) {
			client := &contended{clusterWith(t, applyset.Options{}, configMap("a", "a")), c.patchType, c.conflicts}
			report, _ := applyset.Apply(t.Context(), client, read(t, configMap("a", "b")), c.options)
			if wantResults(t, report, c.want); client.conflicts != 0 || (len(report.Warnings) > 0) != c.warns {
				t.Errorf("%d conflicts were not reached, and the warnings are %q", client.conflicts, report.Warnings)
			}
		})
	}
}

func TestForceDoesNotWaitForAFinalizer(t *testing.T) {
	held := func(value string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: [example.com/hold]}, immutable: true, data: {mode: " + value + "}}"
	}
	_, err := applyset.Apply(t.Context(), clusterWith(t, applyset.Options{}, held("a")), read(t, held("b")), applyset.Options{Force: true})
	if err == nil || !strings.Contains(err.Error(), "finalizers") {
		t.Errorf("got %v", err)
	}
}

func TestARefusedDeletionKeepsTheScope(t *testing.T) {
	refuse := true
	c := cluster.New(cluster.Options{Validating: []cluster.Hook{func(_ context.Context, a *cluster.Admission) error {
		if refuse && a.Operation == cluster.Delete {
			return errors.New("not today")
		}
		return nil
	}}})
	options := applyset.Options{Namespace: "default", ApplySet: "app"}
	if _, err := applyset.Apply(t.Context(), c, read(t, service("port: 53")), options); err != nil {
		t.Fatal(err)
	}
	report, err := applyset.Apply(t.Context(), c, read(t, configMap("a", "a")), options)
	if wantResults(t, report, "a created", "dns failed"); !apierrors.IsForbidden(err) {
		t.Errorf("got %v", err)
	}
	refuse = false
	report, _ = applyset.Apply(t.Context(), c, read(t, configMap("a", "a")), options)
	wantResults(t, report, "a unchanged", "dns pruned")
}

func TestUnusableInputWritesNothing(t *testing.T) {
	good := read(t, configMap("a", "a"))
	handMade := func(content map[string]any) *manifest.Set {
		return &manifest.Set{Objects: []manifest.Object{{Unstructured: &unstructured.Unstructured{Object: content}}}}
	}
	withMetadata := func(metadata any) *manifest.Set {
		return handMade(map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
	}
	cases := []struct {
		reason  string
		verb    func(context.Context, applyset.Client, *manifest.Set, applyset.Options) (*applyset.Report, error)
		set     *manifest.Set
		options applyset.Options
		want    string
	}{
		{"a nil set", applyset.Apply, nil, applyset.Options{}, "nil"},
		{"a nil object", applyset.Apply, &manifest.Set{Objects: []manifest.Object{{}}}, applyset.Options{}, "nil or empty"},
		{"an object without a kind", applyset.Create, handMade(map[string]any{"kind": 1}), applyset.Options{}, "kind"},
		{"metadata that is a list", applyset.Apply, withMetadata([]string{"a"}), applyset.Options{}, ".metadata: is a list"},
		{"a namespace that would be taken for none", applyset.Apply, withMetadata(map[string]any{"name": "a", "namespace": 1}), applyset.Options{}, ".metadata.namespace"},
		{"a misspelt dry run must not write", applyset.Apply, good, applyset.Options{DryRun: "true"}, "--dry-run"},
		{"a misspelt validation", applyset.Apply, good, applyset.Options{Validate: "Strict"}, "--validate"},
		{"an option of apply", applyset.Create, good, applyset.Options{ServerSide: true}, "create takes none"},
		{"an option of create", applyset.Apply, good, applyset.Options{SaveConfig: true}, "--save-config"},
		{"a parent without a namespace", applyset.Apply, good, applyset.Options{ApplySet: "app"}, "--namespace"},
	}
	for _, c := range cases {
		target := clusterWith(t, c.options)
		before := len(target.Objects())
		report, err := c.verb(t.Context(), target, c.set, c.options)
		if report == nil || err == nil || !strings.Contains(err.Error(), c.want) || len(target.Objects()) != before {
			t.Errorf("%s: got %v; want %q, a report and no write", c.reason, err, c.want)
		}
	}
}
