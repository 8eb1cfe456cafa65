// Replicas shows, without a cluster, why a release undid an autoscaler, and how to stop that.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/explain/render"
)

const web = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "%s"}]}
`

func main() {
	fmt.Println("web.yaml says replicas: 3, and an autoscaler has scaled to 5. Now release a new image.")

	fmt.Println("\n$ kubectl apply -f web.yaml")
	plan := release(applyset.Options{})
	fmt.Printf("  sends %s, and gives %d warnings\n", specOf(plan.Objects[0].Patch), len(plan.Warnings))
	check(render.Findings(os.Stdout, plan.Findings(), render.Options{}))

	fmt.Println("\n$ kubectl apply --server-side -f web.yaml")
	plan = release(applyset.Options{ServerSide: true})
	check(render.Findings(os.Stdout, plan.Findings(), render.Options{}))
}

// release applies the first image, lets the autoscaler scale, and explains the apply of the second.
func release(options applyset.Options) *explain.Report {
	ctx, c := context.Background(), cluster.New(cluster.Options{})
	first := must(applyset.Apply(ctx, c, withImage("web:1"), options)).Results[0]
	autoscaler := metav1.PatchOptions{FieldManager: "kube-controller-manager"}
	must(c.Patch(ctx, first.GVK, first.Key, types.MergePatchType, []byte(`{"spec":{"replicas":5}}`), autoscaler, "scale"))
	return must(explain.PlanOn(ctx, c, withImage("web:2"), explain.Options{Kubectl: options}))
}

func withImage(image string) *manifest.Set {
	return must(manifest.Read("web.yaml", strings.NewReader(fmt.Sprintf(web, image)), manifest.Options{}))
}

// specOf leaves out the start of a patch, which only rewrites last-applied.
func specOf(patch []byte) string {
	_, spec, _ := strings.Cut(string(patch), `"spec":`)
	return `{..., "spec":` + spec
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
