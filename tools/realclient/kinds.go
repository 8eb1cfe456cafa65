package realclient

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

var definitionKind = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

// Catalog returns the built-in kinds of the server's release, and its custom resources as they are now.
func (c *Client) Catalog(ctx context.Context) (*openapi.Catalog, error) {
	definitions, err := c.List(ctx, definitionKind, "", metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing CustomResourceDefinitions: %w", err)
	}
	catalog, err := c.builtin.WithCRDs(definitions...)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.catalog = catalog
	return catalog, nil
}

// resource returns a kind's endpoint. A kind that is not served is a 404, as it is at the server.
func (c *Client) resource(ctx context.Context, gvk schema.GroupVersionKind, namespace string) (dynamic.ResourceInterface, error) {
	c.mu.Lock()
	catalog := c.catalog
	c.mu.Unlock()
	kind, unknown := route(catalog, gvk)
	if unknown != nil {
		catalog, err := c.Catalog(ctx)
		if err != nil {
			return nil, err
		}
		if kind, unknown = route(catalog, gvk); unknown != nil {
			return nil, errors.Join(apierrors.NewNotFound(schema.GroupResource{Group: gvk.Group, Resource: gvk.Kind}, ""), unknown)
		}
	}
	resource := c.dynamic.Resource(gvk.GroupVersion().WithResource(kind.Resource()))
	if kind.Namespaced() {
		return resource.Namespace(namespace), nil
	}
	return resource, nil
}

// route also takes a kind in lower case, as kubectl does, and leaves it to the server to refuse.
func route(catalog *openapi.Catalog, gvk schema.GroupVersionKind) (*openapi.Kind, error) {
	kind, err := catalog.Kind(gvk)
	var unknown *openapi.UnknownKindError
	if errors.As(err, &unknown) && unknown.Suggestion.GroupVersion().WithKind(strings.ToLower(unknown.Suggestion.Kind)) == gvk {
		return catalog.Kind(unknown.Suggestion)
	}
	return kind, err
}

// awaitServed waits until the server has accepted or refused a definition's names.
func (c *Client) awaitServed(ctx context.Context, name string) error {
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		definition, err := c.Get(ctx, definitionKind, types.NamespacedName{Name: name})
		if apierrors.IsNotFound(err) {
			return true, nil // the write took its last finalizer
		}
		return err == nil && settled(definition), err
	})
	if err != nil {
		return fmt.Errorf("waiting for %s to be established: %w", name, err)
	}
	return nil
}

func settled(definition *unstructured.Unstructured) bool {
	return slices.ContainsFunc(object.Map(definition.Object).Maps("status", "conditions"), func(condition object.Map) bool {
		state := condition.String("type") + "=" + condition.String("status")
		return state == "Established=True" || state == "NamesAccepted=False"
	})
}
