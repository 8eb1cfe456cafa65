// Replicas shows, without a cluster, why a release undid an autoscaler, and how to stop that.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/explain/render"
	"github.com/kubeapply/kubeapply/managedfields"
)

const web = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}
`

func main() {
	ctx, serverSide := context.Background(), applyset.Options{ServerSide: true}
	next := strings.Replace(web, "web:1", "web:2", 1)
	fmt.Println("web.yaml says replicas: 3, and an autoscaler has scaled to 5. Now release a new image.")

	plan := must(explain.PlanOn(ctx, scaledUp(ctx, applyset.Options{}), read(next), explain.Options{}))
	_, spec, _ := strings.Cut(string(plan.Objects[0].Patch), `"spec":`) // what comes before only rewrites last-applied
	fmt.Printf("\n1. kubectl apply gives %d warnings, and patches the spec with\n%s\n", len(plan.Warnings), spec[:len(spec)-1])
	check(render.Findings(os.Stdout, plan.Findings(), render.Options{}))

	fmt.Println("\n2. kubectl apply --server-side refuses")
	c := scaledUp(ctx, serverSide)
	plan = must(explain.PlanOn(ctx, c, read(next), explain.Options{Kubectl: serverSide}))
	check(render.Findings(os.Stdout, plan.Findings(), render.Options{}))

	fmt.Println("\n3. The autoscaler owns the field, so hand it over: server-side again, without replicas")
	stored := must(applyset.Apply(ctx, c, read(strings.Replace(next, "  replicas: 3\n", "", 1)), serverSide)).Results[0]
	owner := must(managedfields.Owners(nil, stored.After, ".spec.replicas"))[0]
	replicas, _, err := unstructured.NestedInt64(stored.After.Object, "spec", "replicas")
	check(err)
	fmt.Printf("Deployment %s is %s, with %d replicas, owned by %s\n", stored.Key, stored.Action, replicas, owner.Manager)
}

// scaledUp returns a cluster in which web.yaml was applied, and then scaled by an autoscaler.
func scaledUp(ctx context.Context, options applyset.Options) *cluster.Cluster {
	c, autoscaler := cluster.New(cluster.Options{}), metav1.PatchOptions{FieldManager: "kube-controller-manager"}
	first := must(applyset.Apply(ctx, c, read(web), options)).Results[0]
	must(c.Patch(ctx, first.GVK, first.Key, types.MergePatchType, []byte(`{"spec":{"replicas":5}}`), autoscaler, "scale"))
	return c
}

func read(text string) *manifest.Set {
	return must(manifest.Read("web.yaml", strings.NewReader(text), manifest.Options{}))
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
