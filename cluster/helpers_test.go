package cluster_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	settings = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: "1"}}`
	web      = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: "web:1"}]`
	widgets = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties: {size: {type: integer}}`
	widget = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}, spec: {size: 1}}`
)

// systemNamespaces is how many objects a new cluster holds.
const systemNamespaces = 4

func parse(text string) *unstructured.Unstructured {
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	content, err := object.ParseJSON(data)
	if err != nil {
		panic(err)
	}
	return &unstructured.Unstructured{Object: object.AsMap(content)}
}

// with returns the object of text with one value set.
func with(text string, value any, path ...string) *unstructured.Unstructured {
	obj, last := parse(text), len(path)-1
	object.Map(obj.Object).Ensure(path[:last]...)[path[last]] = value
	return obj
}

func keyOf(obj *unstructured.Unstructured) types.NamespacedName {
	return types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// harness is a cluster whose clock moves a minute a request, and the warnings that it has given.
type harness struct {
	*cluster.Cluster
	t        *testing.T
	ctx      context.Context
	warnings []string
}

func start(t *testing.T, options cluster.Options) *harness {
	now := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	options.Now = func() time.Time {
		now = now.Add(time.Minute)
		return now
	}
	h := &harness{Cluster: cluster.New(options), t: t}
	h.ctx = cluster.WithWarnings(t.Context(), func(text string) { h.warnings = append(h.warnings, text) })
	return h
}

func (h *harness) must(obj *unstructured.Unstructured, err error) *unstructured.Unstructured {
	h.t.Helper()
	h.check(err)
	return obj
}

func (h *harness) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *harness) apply(obj *unstructured.Unstructured) *unstructured.Unstructured {
	h.t.Helper()
	return h.must(h.Apply(h.ctx, obj, metav1.ApplyOptions{FieldManager: "test"}))
}

func (h *harness) get(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return h.Get(h.ctx, obj.GroupVersionKind(), keyOf(obj))
}

func (h *harness) merge(obj *unstructured.Unstructured, patch string, subresource ...string) (*unstructured.Unstructured, error) {
	return h.Patch(h.ctx, obj.GroupVersionKind(), keyOf(obj), types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
}

func (h *harness) remove(obj *unstructured.Unstructured, options metav1.DeleteOptions) error {
	return h.Delete(h.ctx, obj.GroupVersionKind(), keyOf(obj), options)
}

func (h *harness) warningsWith(part string) int {
	return len(slices.DeleteFunc(slices.Clone(h.warnings), func(text string) bool { return !strings.Contains(text, part) }))
}

// codeOf is an error's HTTP status: 200 for none, and 0 for one that is no status error.
func codeOf(err error) int32 {
	var status *apierrors.StatusError
	switch {
	case err == nil:
		return 200
	case errors.As(err, &status):
		return status.ErrStatus.Code
	default:
		return 0
	}
}
