//go:build unix

package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/cluster"
)

// maxCascadeGrowth is how much more ten times the dependents may cost.
const maxCascadeGrowth = 15

// measureCascades deletes the owner of many ConfigMaps, with each policy. Each sample deletes as many
// dependents, since most single small deletions would end before Go's collector bills them.
func measureCascades(ctx context.Context, s settings, out *report) error {
	const largest = 10_000
	sizes := []int{1000, largest}
	for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan} {
		name := "dependents/" + strings.ToLower(string(policy))
		if !s.only.MatchString(name) {
			continue
		}
		operations := make([]operation, len(sizes))
		for i, size := range sizes {
			once, err := cascadeOf(ctx, size, policy)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			operations[i] = repeated(once, largest/size)
		}
		costs, err := s.compare(operations...)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for i, size := range sizes {
			costs[i].time /= time.Duration(largest / size)
			costs[i].bytes /= float64(largest / size)
		}
		out.growth(name, sizes, costs, maxCascadeGrowth)
	}
	return nil
}

func repeated(once operation, times int) operation {
	return func() (err error) {
		for i := 0; i < times && err == nil; i++ {
			err = once()
		}
		return err
	}
}

func cascadeOf(ctx context.Context, dependents int, policy metav1.DeletionPropagation) (operation, error) {
	c := cluster.New(cluster.Options{Stock: true})
	create := func(name string, owners ...metav1.OwnerReference) (*unstructured.Unstructured, error) {
		obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"mode": "fast"}}}
		obj.SetName(name)
		obj.SetOwnerReferences(owners)
		return c.Create(ctx, obj, metav1.CreateOptions{})
	}
	owner, err := create("owner")
	if err != nil {
		return nil, err
	}
	kind, last := owner.GroupVersionKind(), owner
	for i := range dependents {
		if last, err = create(fmt.Sprintf("dependent-%05d", i), *metav1.NewControllerRef(owner, kind)); err != nil {
			return nil, err
		}
	}
	return func() error {
		fork := c.Fork()
		if err := fork.Delete(ctx, kind, types.NamespacedName{Name: owner.GetName()}, metav1.DeleteOptions{PropagationPolicy: &policy}); err != nil {
			return err
		}
		left, err := fork.Get(ctx, kind, types.NamespacedName{Name: last.GetName()})
		if stays := err == nil; stays != (policy == metav1.DeletePropagationOrphan) || stays && len(left.GetOwnerReferences()) > 0 {
			return errNoChange
		}
		return nil
	}, nil
}
