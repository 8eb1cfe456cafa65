// Package realclient is an [applyset.Client] for a real kube-apiserver, over client-go.
package realclient

import (
	"context"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/openapi"
)

// Client sends each call to the server. It is safe for concurrent use.
type Client struct {
	dynamic dynamic.Interface
	builtin *openapi.Catalog

	mu      sync.Mutex
	catalog *openapi.Catalog // as last read; it maps kinds to URLs
}

var _ applyset.Client = (*Client)(nil)

// New asks the server for its version, which must be one of [openapi.Releases].
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = warningsToReport{}
	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	version, err := server.ServerVersion()
	if err != nil {
		return nil, fmt.Errorf("reading the server's version: %w", err)
	}
	c := &Client{}
	if c.builtin, err = openapi.Release(version.GitVersion); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	c.catalog = c.builtin
	return c, nil
}

type warningsToReport struct{}

func (warningsToReport) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	applyset.Warn(ctx, text)
}

// Get reads an object, or a subresource of it.
func (c *Client) Get(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName, subresource ...string) (*unstructured.Unstructured, error) {
	resource, err := c.resource(ctx, gvk, key.Namespace)
	if err != nil {
		return nil, err
	}
	return resource.Get(ctx, key.Name, metav1.GetOptions{}, subresource...)
}

// List reads the objects of a kind in a namespace, or in all if that is empty.
func (c *Client) List(ctx context.Context, gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) ([]*unstructured.Unstructured, error) {
	resource, err := c.resource(ctx, gvk, namespace)
	if err != nil {
		return nil, err
	}
	list, err := resource.List(ctx, options)
	if err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	return objects, nil
}

// Create posts an object.
func (c *Client) Create(ctx context.Context, obj *unstructured.Unstructured, options metav1.CreateOptions) (*unstructured.Unstructured, error) {
	return c.write(ctx, obj.GroupVersionKind(), obj.GetNamespace(), options.DryRun, func(resource dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
		return resource.Create(ctx, obj, options)
	})
}

// Update puts an object, or a subresource of it.
func (c *Client) Update(ctx context.Context, obj *unstructured.Unstructured, options metav1.UpdateOptions, subresource ...string) (*unstructured.Unstructured, error) {
	return c.write(ctx, obj.GroupVersionKind(), obj.GetNamespace(), options.DryRun, func(resource dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
		return resource.Update(ctx, obj, options, subresource...)
	})
}

// Patch patches an object, or a subresource of it.
func (c *Client) Patch(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName, patchType types.PatchType, data []byte, options metav1.PatchOptions, subresource ...string) (*unstructured.Unstructured, error) {
	return c.write(ctx, gvk, key.Namespace, options.DryRun, func(resource dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
		return resource.Patch(ctx, key.Name, patchType, data, options, subresource...)
	})
}

// Delete deletes an object, and does not wait for it to go.
func (c *Client) Delete(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName, options metav1.DeleteOptions) error {
	resource, err := c.resource(ctx, gvk, key.Namespace)
	if err != nil {
		return err
	}
	return resource.Delete(ctx, key.Name, options)
}

// write sends a request. For a definition it returns only once the kind is served, as cluster does.
func (c *Client) write(ctx context.Context, gvk schema.GroupVersionKind, namespace string, dryRun []string,
	send func(dynamic.ResourceInterface) (*unstructured.Unstructured, error),
) (*unstructured.Unstructured, error) {
	resource, err := c.resource(ctx, gvk, namespace)
	if err != nil {
		return nil, err
	}
	written, err := send(resource)
	if err != nil || len(dryRun) > 0 || gvk != definitionKind {
		return written, err
	}
	return written, c.awaitServed(ctx, written.GetName())
}
