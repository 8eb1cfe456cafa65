package applyset_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
)

// An ApplySet deletes what has left the manifests.
func ExampleApply() {
	releases := []string{`
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {mode: slow}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: legacy}
`, `
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {mode: fast}
`}
	c := cluster.New(cluster.Options{})
	for _, text := range releases {
		set, err := manifest.Read("app.yaml", strings.NewReader(text), manifest.Options{})
		if err != nil {
			log.Fatal(err)
		}
		report, err := applyset.Apply(context.Background(), c, set, applyset.Options{Namespace: "default", ApplySet: "app"})
		if err != nil {
			log.Fatal(err)
		}
		for _, result := range report.Results {
			fmt.Println(result.Output)
		}
	}
	// Output:
	// configmap/settings created
	// serviceaccount/legacy created
	// configmap/settings configured
	// serviceaccount/legacy pruned
}
