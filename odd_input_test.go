package kubeapply_test

import (
	"io"
	"reflect"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/argocd"
	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/explain/render"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/managedfields"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/ssa"
	"github.com/kubeapply/kubeapply/threeway"
)

// Each function is called with every mix of zero values and odd ones that its parameters take.
func TestNothingPanics(t *testing.T) {
	for _, function := range publicFunctions() {
		name := runtime.FuncForPC(function.Pointer()).Name()
		t.Run(name[strings.LastIndexByte(name, '/')+1:], func(t *testing.T) {
			defer func() {
				if cause := recover(); cause != nil {
					t.Errorf("%v\n%s", cause, debug.Stack())
				}
			}()
			callWithEach(function, oddValues(t), nil)
		})
	}
}

func callWithEach(function reflect.Value, values []any, args []reflect.Value) {
	switch signature := function.Type(); {
	case len(args) < signature.NumIn():
		parameter := signature.In(len(args))
		callWithEach(function, values, append(args, reflect.Zero(parameter)))
		for _, value := range values {
			if reflect.TypeOf(value).AssignableTo(parameter) {
				callWithEach(function, values, append(args, reflect.ValueOf(value)))
			}
		}
	case signature.IsVariadic():
		function.CallSlice(args)
	default:
		function.Call(args)
	}
}

func publicFunctions() (functions []reflect.Value) {
	for _, function := range []any{
		openapi.FromDocuments, openapi.Release,
		managedfields.Decode, managedfields.Encode, managedfields.Extract, managedfields.Fields, managedfields.Owned,
		managedfields.Owners, managedfields.Remove, managedfields.Transfer, managedfields.Upgrade,
		threeway.Apply, threeway.Diff, threeway.DiffFrom, threeway.DiffTwoWay, threeway.LastApplied, threeway.WithLastApplied,
		ssa.Apply, ssa.Update, cluster.New, cluster.WithWarnings,
		applyset.Apply, applyset.Create, applyset.Replace, applyset.Warn, helm.Existing, argocd.Sync,
		manifest.FromObjects, manifest.Read, manifest.ReadFS,
		explain.History, explain.Plan, explain.PlanOn, render.Diff, render.Findings, render.History, render.JSON, render.Markdown, render.Text,
		fixtures.LoadFS, fixtures.NewPlayer, fixtures.Replay,
	} {
		functions = append(functions, reflect.ValueOf(function))
	}
	for _, receiver := range []any{
		&openapi.Catalog{}, &openapi.Kind{}, managedfields.Entry{}, &cluster.Cluster{}, &helm.Release{}, &manifest.Set{},
		argocd.Options{}, &explain.Report{}, &fixtures.Player{}, &fixtures.Transcript{},
	} {
		for i := range reflect.TypeOf(receiver).NumMethod() {
			functions = append(functions, reflect.TypeOf(receiver).Method(i).Func)
		}
	}
	return functions
}

func oddValues(t *testing.T) []any {
	configMap := func(metadata, data any) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}}
	}
	plain, endless := configMap(map[string]string{"name": "a"}, map[string]string{"a": "b"}), configMap(map[string]any{"name": "a"}, nil)
	endless.Object["data"] = endless.Object
	corrupt := configMap(map[string]any{"name": "a", "finalizers": []string{"a/b"}, "generation": 1, "managedFields": []any{nil, 1}}, nil)
	objects := []*unstructured.Unstructured{nil, {}, plain, endless, corrupt, configMap(3, nil), configMap(map[string]any{"name": "a"}, make(chan int))}

	kind, err := openapi.Builtin().Find("ConfigMap")
	if err != nil {
		t.Fatal(err)
	}
	filled := cluster.New(cluster.Options{})
	if _, err := filled.Create(t.Context(), plain, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	hollow := &manifest.Set{Objects: []manifest.Object{{}}, Errors: []*manifest.Error{nil}}
	deployed := &helm.Release{Name: "r", History: []helm.Revision{{Number: 1, Status: helm.Deployed}}}
	values := []any{
		t.Context(), "a", ".data.a", []string{""}, -1, []byte("{}"), [][]byte{nil}, io.Discard, strings.NewReader(""), objects,
		kind, &openapi.Kind{}, openapi.Builtin(), &openapi.Catalog{}, kind.GroupVersionKind(), kind.GroupVersionKind().GroupKind(),
		filled, &cluster.Cluster{}, (*cluster.Cluster)(nil), types.NamespacedName{Name: "a"}, types.MergePatchType, metav1.ApplyOptions{FieldManager: "m"},
		[]managedfields.Entry{{}}, threeway.Patch{Type: types.MergePatchType},
		&manifest.Set{}, hollow, applyset.Options{ServerSide: true}, applyset.Options{ApplySet: "s", Namespace: "default"},
		&helm.Release{}, &helm.Release{Name: "r"}, deployed.Clone(),
		explain.Options{Helm: &explain.Helm{}}, explain.Options{Helm: &explain.Helm{Release: deployed}},
		argocd.Options{Name: "a", Namespace: "default", Prune: true}, explain.Options{ArgoCD: &explain.ArgoCD{Options: argocd.Options{Name: "a"}}},
		explain.Options{ArgoCD: &explain.ArgoCD{Options: argocd.Options{Name: "a"}, FromLive: true}},
		explain.Options{CRDs: objects}, explain.Options{Previous: hollow},
		&explain.Report{Objects: []explain.Object{{Findings: []explain.Finding{{Remedies: []explain.Remedy{{}}}}}}},
		[]explain.Finding{{}}, []explain.Change{{}}, []explain.Write{{}, {Object: endless}}, []explain.Write{{Object: corrupt}},
		&fixtures.Scenario{Steps: []fixtures.Step{{}}}, fixtures.Step{Op: fixtures.Apply}, fixtures.Options{Client: (*cluster.Cluster)(nil)},
		&fixtures.Player{}, fixtures.NewPlayer(fixtures.Options{}), &fixtures.Transcript{Steps: []fixtures.Outcome{{Written: objects}}},
	}
	for _, obj := range objects {
		values = append(values, obj, []*unstructured.Unstructured{obj}, &manifest.Set{Objects: []manifest.Object{{Unstructured: obj}}})
	}
	return values
}
