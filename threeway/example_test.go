package threeway_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/threeway"
)

// The manifest has not changed, and still its apply undoes what an autoscaler did.
func ExampleDiff() {
	manifest := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "apps/v1",
		"kind":       "Deployment",
		"metadata":   map[string]any{"name": "web", "namespace": "default"},
		"spec":       map[string]any{"replicas": 3},
	}}
	kind, err := openapi.Builtin().Kind(manifest.GroupVersionKind())
	if err != nil {
		log.Fatal(err)
	}
	live, err := threeway.WithLastApplied(manifest)
	if err != nil {
		log.Fatal(err)
	}
	live.Object["spec"] = map[string]any{"replicas": 5}

	patch, err := threeway.Diff(kind, live, manifest, threeway.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(patch.Type, string(patch.Data))

	_, err = threeway.Diff(kind, live, manifest, threeway.Options{NoOverwrite: true})
	fmt.Println(err)
	// Output:
	// application/strategic-merge-patch+json {"spec":{"replicas":3}}
	// Deployment default/web: .spec.replicas: was changed since the last apply, and overwrite is off: put the live value in the manifest, or allow overwriting
}

func ExampleApply() {
	live := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1",
		"kind":       "ConfigMap",
		"metadata":   map[string]any{"name": "settings"},
		"data":       map[string]string{"mode": "fast"},
	}}
	kind, err := openapi.Builtin().Kind(live.GroupVersionKind())
	if err != nil {
		log.Fatal(err)
	}
	_, err = threeway.Apply(kind, live, threeway.Patch{
		Type: "application/json-patch+json",
		Data: []byte(`[{"op": "test", "path": "/data/mode", "value": "slow"}, {"op": "remove", "path": "/data/mode"}]`),
	})
	fmt.Println(err)
	// Output: ConfigMap settings: JSON patch operation 1 of 2 ("test" at "/data/mode") failed: the object has another value there
}
