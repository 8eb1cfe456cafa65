package argocd_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/applyset/argocd"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
)

// ignoreDifferences alone does not keep a sync from undoing an edit.
func ExampleSync() {
	ctx := context.Background()
	source := "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {mode: safe}}"
	set, err := manifest.Read("app.yaml", strings.NewReader(source), manifest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, syncOptions := range [][]string{nil, {"RespectIgnoreDifferences=true"}} {
		c := cluster.New(cluster.Options{})
		options := argocd.Options{
			Name: "shop", Namespace: "default", SyncOptions: syncOptions,
			IgnoreDifferences: []argocd.IgnoreRule{{Kind: "ConfigMap", JSONPointers: []string{"/data/mode"}}},
		}
		report, err := argocd.Sync(ctx, c, set, options)
		if err != nil {
			log.Fatal(err)
		}
		edited := report.Results[0].After
		edited.Object["data"] = map[string]any{"mode": "fast"}
		if _, err := c.Update(ctx, edited, metav1.UpdateOptions{FieldManager: "kubectl-edit"}); err != nil {
			log.Fatal(err)
		}

		if report, err = argocd.Sync(ctx, c, set, options); err != nil {
			log.Fatal(err)
		}
		fmt.Println(syncOptions, report.Results[0].After.Object["data"], report.Status)
	}
	// Output:
	// [] map[mode:safe] Synced
	// [RespectIgnoreDifferences=true] map[mode:fast] Synced
}
