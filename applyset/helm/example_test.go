package helm_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/ssa"
)

// After someone edits a value by hand, Helm 3 puts it back and Helm 4 refuses.
func ExampleRelease_Upgrade() {
	ctx := context.Background()
	rendered := "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {mode: safe}}"
	chart, err := manifest.Read("chart.yaml", strings.NewReader(rendered), manifest.Options{Helm: true})
	if err != nil {
		log.Fatal(err)
	}
	for _, version := range []int{3, 4} {
		c, release, options := cluster.New(cluster.Options{}), &helm.Release{Name: "app"}, helm.Options{Version: version}
		report, err := release.Install(ctx, c, chart, options)
		if err != nil {
			log.Fatal(err)
		}
		edited := report.Results[0].After
		edited.Object["data"] = map[string]any{"mode": "fast"}
		if _, err := c.Update(ctx, edited, metav1.UpdateOptions{FieldManager: "kubectl-edit"}); err != nil {
			log.Fatal(err)
		}

		report, err = release.Upgrade(ctx, c, chart, options)
		fmt.Printf("Helm %d: %s, revision 2 is %s\n", version, report.Results[0].Action, release.History[1].Status)
		var conflict *ssa.ConflictError
		if errors.As(err, &conflict) {
			fmt.Println(conflict.Fields[0].Path, "belongs to", conflict.Fields[0].Manager)
		}
	}
	// Output:
	// Helm 3: configured, revision 2 is deployed
	// Helm 4: failed, revision 2 is failed
	// .data.mode belongs to kubectl-edit
}
