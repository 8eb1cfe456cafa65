package applyset

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/warning"
	"github.com/kubeapply/kubeapply/openapi"
)

// Client is the requests of a Kubernetes API server. A method does not change its arguments,
// returns objects that are the caller's to keep, and reports a refusal as an API status error.
// The namespace of a cluster-scoped object is empty.
type Client interface {
	// Catalog returns the kinds that are served now, custom resources included.
	Catalog(ctx context.Context) (*openapi.Catalog, error)
	Get(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName, subresource ...string) (*unstructured.Unstructured, error)
	List(ctx context.Context, gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) ([]*unstructured.Unstructured, error)
	Create(ctx context.Context, obj *unstructured.Unstructured, options metav1.CreateOptions) (*unstructured.Unstructured, error)
	Update(ctx context.Context, obj *unstructured.Unstructured, options metav1.UpdateOptions, subresource ...string) (*unstructured.Unstructured, error)
	// Patch with [types.ApplyPatchType] is a server-side apply.
	Patch(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName, patchType types.PatchType, data []byte, options metav1.PatchOptions, subresource ...string) (*unstructured.Unstructured, error)
	Delete(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName, options metav1.DeleteOptions) error
}

// Warn is for the author of a [Client]. It puts a Warning header of the request that was made with
// ctx into the [Report]. Call it before the method returns.
func Warn(ctx context.Context, text string) { warning.Add(ctx, "%s", text) }
