// Package seed fills a cluster that is about to be served.
package seed

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// System creates what a real server makes for itself, as far as clients rely on it.
func System(ctx context.Context, c *cluster.Cluster) error {
	for _, content := range []map[string]any{
		{
			"apiVersion": "v1", "kind": "Service",
			"metadata": map[string]any{"name": "kubernetes", "labels": map[string]any{"component": "apiserver", "provider": "kubernetes"}},
			"spec": map[string]any{
				"clusterIP": "10.96.0.1",
				"ports":     []any{map[string]any{"name": "https", "port": 443, "targetPort": 6443}},
			},
		},
		priorityClass("system-cluster-critical", 2_000_000_000),
		priorityClass("system-node-critical", 2_000_001_000),
	} {
		if _, err := c.Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{FieldManager: wellknown.APIServer}); err != nil {
			return fmt.Errorf("making the server's own objects: %w", err)
		}
	}
	return nil
}

func priorityClass(name string, value int64) map[string]any {
	return map[string]any{"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": map[string]any{"name": name}, "value": value}
}

// Reading is how to read the files of definitions for [Fill].
func Reading() manifest.Options { return manifest.Options{Dump: true, SkipValidation: true} }

// Fill loads a dump, and creates the CustomResourceDefinitions among definitions. Either may be nil.
func Fill(ctx context.Context, c *cluster.Cluster, dump, definitions *manifest.Set) error {
	if err := define(ctx, c, definitions); err != nil || dump == nil {
		return err
	}
	if err := c.Load(ctx, dump.Unstructured()...); err != nil {
		return err
	}
	return define(ctx, c, definitions) // the dump's objects needed them first, and its own must not win
}

func define(ctx context.Context, c *cluster.Cluster, set *manifest.Set) error {
	if set == nil {
		return nil
	}
	for _, fault := range set.Errors {
		if fault.Path != ".kind" || fault.Stopped { // a kustomization.yaml need have no kind
			return fault
		}
	}
	found := false
	for _, obj := range set.Objects {
		if !wellknown.IsDefinition(obj.GroupVersionKind().GroupKind()) {
			continue
		}
		found = true
		if err := put(ctx, c, obj.DeepCopy()); err != nil {
			return fmt.Errorf("%s: %w", obj.Position, err)
		}
	}
	if !found {
		return errors.New("there is no CustomResourceDefinition in the files given for CRDs (the folders inside a folder, such as bases, are not read)")
	}
	return nil
}

func put(ctx context.Context, c *cluster.Cluster, obj *unstructured.Unstructured) error {
	obj.SetUID("") // it may have been saved from another cluster
	obj.SetResourceVersion("")
	stored, err := c.Get(ctx, obj.GroupVersionKind(), types.NamespacedName{Name: obj.GetName()})
	switch {
	case apierrors.IsNotFound(err):
		_, err = c.Create(ctx, obj, metav1.CreateOptions{})
	case err == nil:
		obj.SetResourceVersion(stored.GetResourceVersion())
		_, err = c.Update(ctx, obj, metav1.UpdateOptions{})
	}
	return err
}
