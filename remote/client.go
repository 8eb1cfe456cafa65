package remote

import (
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/internal/fetch"
	"github.com/kubeapply/kubeapply/internal/snapshot"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Client is an [applyset.Client] that sends each call to a real server. Make one with [New]. It is
// safe for concurrent use.
type Client struct {
	dynamic dynamic.Interface
	// reader has a transport of its own, which cannot write.
	reader *fetch.Reader

	mu sync.Mutex
	// resources map kinds to URLs, as discovery last showed them.
	resources []snapshot.Resource
}

var _ applyset.Client = (*Client)(nil)

// New returns a client, and makes no request. Unless config sets a rate, only the server limits it.
func New(config *rest.Config) (*Client, error) {
	reader, err := fetch.New(config)
	if err != nil {
		return nil, err
	}
	config = fetch.Unthrottled(config)
	config.WarningHandlerWithContext = warningsToReport{}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Client{dynamic: client, reader: reader}, nil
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

// List reads the objects of a kind in a namespace, or in all if that is empty. It reads
// every page, unless the options set a limit.
func (c *Client) List(ctx context.Context, gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) ([]*unstructured.Unstructured, error) {
	resource, err := c.resource(ctx, gvk, namespace)
	if err != nil {
		return nil, err
	}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return resource.List(ctx, options)
	})
	var list runtime.Object
	if options.Limit > 0 {
		list, err = resource.List(ctx, options)
	} else {
		list, _, err = pages.List(ctx, options)
	}
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	err = meta.EachListItem(list, func(item runtime.Object) error {
		obj, _ := item.(*unstructured.Unstructured) // the dynamic client has no other type
		objects = append(objects, obj)
		return nil
	})
	return objects, err
}

var errNoObject = errors.New("the object is nil")

// Create posts an object.
func (c *Client) Create(ctx context.Context, obj *unstructured.Unstructured, options metav1.CreateOptions) (*unstructured.Unstructured, error) {
	if obj == nil {
		return nil, errNoObject
	}
	return c.write(ctx, obj.GroupVersionKind(), obj.GetNamespace(), options.DryRun, func(resource dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
		return resource.Create(ctx, obj, options)
	})
}

// Update puts an object, or a subresource of it.
func (c *Client) Update(ctx context.Context, obj *unstructured.Unstructured, options metav1.UpdateOptions, subresource ...string) (*unstructured.Unstructured, error) {
	if obj == nil {
		return nil, errNoObject
	}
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
	if err != nil || len(dryRun) > 0 || gvk != wellknown.DefinitionKind() {
		return written, err
	}
	return written, c.awaitServed(ctx, written.GetName())
}
