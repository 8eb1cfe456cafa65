package flux_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/applyset/flux"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
)

// Flux removes a key that kubectl added, and leaves one that another program did.
func ExampleReconcile() {
	ctx := context.Background()
	const text = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: default}, data: {mode: safe}}"
	manifests, err := manifest.Read("app.yaml", strings.NewReader(text), manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, editor := range []string{"kubectl-edit", "operator"} {
		c, options := cluster.New(cluster.Options{}), flux.Options{Namespace: "flux-system", Name: "apps", Prune: true}
		report, err := flux.Reconcile(ctx, c, manifests, options)
		if err != nil {
			log.Fatal(err)
		}
		edited := report.Results[0].After
		edited.Object["data"] = map[string]any{"mode": "safe", "debug": "on"}
		if _, err := c.Update(ctx, edited, metav1.UpdateOptions{FieldManager: editor}); err != nil {
			log.Fatal(err)
		}

		options.Inventory = report.Inventory
		if report, err = flux.Reconcile(ctx, c, manifests, options); err != nil {
			log.Fatal(err)
		}
		fmt.Println("after", editor+":", report.Results[0].Action, report.Results[0].After.Object["data"])
	}
	// Output:
	// after kubectl-edit: configured map[mode:safe]
	// after operator: unchanged map[debug:on mode:safe]
}
