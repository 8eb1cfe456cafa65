package kubeapply_test

import (
	"context"
	"fmt"
	"log"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
)

// live.yaml is what kubectl get -o yaml --show-managed-fields printed after an autoscaler's write.
func Example() {
	live, err := manifest.ReadPath("docs/replicas/live.yaml", manifest.Options{})
	check(err)
	check(live.Err())
	next, err := manifest.ReadPath("docs/replicas/web.yaml", manifest.Options{})
	check(err)
	plan, err := explain.Plan(context.Background(), live.Unstructured(), next, explain.Options{})
	check(err)
	for _, f := range plan.Findings(explain.Reverted) {
		fmt.Printf("%s: %s -> %s, over %v\n", f.Path, f.Before, f.After, f.Others)
	}
	// Output: .spec.replicas: 5 -> 3, over [kube-controller-manager]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
