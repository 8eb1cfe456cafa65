package cluster_test

import (
	"context"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/cluster"
)

func pod() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": "web"},
		"spec": map[string]any{"containers": []any{map[string]any{"name": "web", "image": "web:1"}}},
	}}
}

func Example() {
	c := cluster.New(cluster.Options{})
	stored, err := c.Apply(context.Background(), pod(), metav1.ApplyOptions{FieldManager: "gitops"})
	if err != nil {
		log.Fatal(err)
	}
	policy, _, _ := unstructured.NestedString(stored.Object, "spec", "restartPolicy")
	class, _, _ := unstructured.NestedString(stored.Object, "status", "qosClass")
	fmt.Println(stored.GetNamespace(), policy, class)
	// Output: default Always BestEffort
}

// A mutating hook injects a sidecar, which gets its defaults as any container does.
func ExampleHook() {
	inject := func(_ context.Context, admission *cluster.Admission) error {
		if admission.Operation != cluster.Create || admission.Object.GetKind() != "Pod" {
			return nil
		}
		containers, _, err := unstructured.NestedSlice(admission.Object.Object, "spec", "containers")
		if err != nil {
			return err
		}
		containers = append(containers, map[string]any{"name": "proxy", "image": "proxy:latest"})
		return unstructured.SetNestedSlice(admission.Object.Object, containers, "spec", "containers")
	}

	c := cluster.New(cluster.Options{Mutating: []cluster.Hook{inject}})
	stored, err := c.Create(context.Background(), pod(), metav1.CreateOptions{})
	if err != nil {
		log.Fatal(err)
	}
	containers, _, _ := unstructured.NestedSlice(stored.Object, "spec", "containers")
	for _, item := range containers {
		container := item.(map[string]any)
		fmt.Println(container["name"], container["imagePullPolicy"])
	}
	// Output:
	// web IfNotPresent
	// proxy Always
}

func ExampleCluster_Fork() {
	origin := cluster.New(cluster.Options{})
	trial := origin.Fork()
	if _, err := trial.Create(context.Background(), pod(), metav1.CreateOptions{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(trial.Objects())-len(origin.Objects()), "more in the fork")
	// Output: 1 more in the fork
}
