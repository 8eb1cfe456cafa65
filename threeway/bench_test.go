package threeway_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/threeway"
)

// shuffled is a Pod with size entries of one sort. Each revision has another order, drops a tenth
// of the entries, adds as many, and changes every value.
func shuffled(sort string, size, revision int) *unstructured.Unstructured {
	env, finalizers, labels := []any{}, []any{}, map[string]any{}
	for _, i := range rand.New(rand.NewPCG(uint64(revision), 0)).Perm(size) {
		name, value := fmt.Sprint("N", i+revision*size/10), fmt.Sprint(revision)
		env, finalizers, labels[name] = append(env, map[string]any{"name": name, "value": value}), append(finalizers, name), value
	}
	obj := pod(`{containers: [{name: web}]}`)
	switch sort {
	case "env":
		object.Map(obj.Object).Maps("spec", "containers")[0]["env"] = env
	case "set":
		withMetadata(obj, "finalizers", finalizers)
	case "map":
		withMetadata(obj, "labels", labels)
	}
	return obj
}

func BenchmarkGrowth(b *testing.B) {
	for _, sort := range []string{"env", "set", "map"} {
		for _, size := range []int{60, 600, 6000} {
			live, desired := must(threeway.WithLastApplied(shuffled(sort, size, 0))), shuffled(sort, size, 1)
			kind := kindOf(live)
			patch := must(threeway.Diff(kind, live, desired, threeway.Options{}))
			b.Run(fmt.Sprintf("diff/%s/%d", sort, size), func(b *testing.B) {
				for b.Loop() {
					must(threeway.Diff(kind, live, desired, threeway.Options{}))
				}
			})
			b.Run(fmt.Sprintf("apply/%s/%d", sort, size), func(b *testing.B) {
				for b.Loop() {
					must(threeway.Apply(kind, live, patch))
				}
			})
		}
	}
}
