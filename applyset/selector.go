package applyset

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// dropUnselected forgets the objects that the selector leaves out. kubectl looks up a kind before it
// looks at labels, so an object of an unknown kind stays, and fails.
func (r *run) dropUnselected() {
	if r.Selector == "" {
		return
	}
	r.tasks = slices.DeleteFunc(r.tasks, func(t *task) bool {
		_, unknown := r.catalog.Kind(t.GVK)
		return t.Action == "" && unknown == nil && !object.Map(t.Sent.Object).Selected(r.Selector)
	})
}

// pruneByLabel searches the namespaces that were applied to, and then what is in no namespace.
func (r *run) pruneByLabel(ctx context.Context) error {
	namespaces := sets.New[string]()
	for _, t := range r.tasks {
		namespaces.Insert(t.Key.Namespace)
	}
	for _, namespace := range append(sets.List(namespaces.Delete("")), "") {
		for _, gvk := range wellknown.PrunedByLabel() {
			if err := r.pruneKind(ctx, gvk, namespace); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) pruneKind(ctx context.Context, gvk schema.GroupVersionKind, namespace string) error {
	kind, err := r.catalog.Kind(gvk)
	if err != nil {
		return fmt.Errorf("pruning by label: %w", err)
	}
	if kind.Namespaced() != (namespace != "") {
		return nil
	}
	found, err := r.client.List(ctx, gvk, namespace, metav1.ListOptions{LabelSelector: r.Selector})
	if err != nil {
		return fmt.Errorf("listing the objects of kind %s to prune: %w", gvk.Kind, err)
	}
	return r.removeUnapplied(ctx, slices.DeleteFunc(found, func(live *unstructured.Unstructured) bool {
		return !object.Map(live.Object).Has("metadata", "annotations", wellknown.LastAppliedAnnotation)
	}))
}
