package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/kubeapply/kubeapply/internal/conditions"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/snapshot"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/openapi"
)

// Catalog returns the kinds that the server has now. It needs no right to list definitions: the
// schema of a kind that is not embedded is read when it is first used, which must be while ctx lasts.
func (c *Client) Catalog(ctx context.Context) (*openapi.Catalog, error) {
	read, err := c.discover(ctx)
	if err != nil {
		return nil, err
	}
	return read.Catalog(), nil
}

func (c *Client) discover(ctx context.Context) (*snapshot.Snapshot, error) {
	if c == nil || c.reader == nil {
		return nil, errors.New("the client was not made by remote.New")
	}
	read, err := c.reader.Snapshot(ctx, "")
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.resources = read.Resources()
	return read, nil
}

// resource returns a kind's endpoint. A kind that is not served is a 404, as it is at the server.
func (c *Client) resource(ctx context.Context, gvk schema.GroupVersionKind, namespace string) (dynamic.ResourceInterface, error) {
	found, known := c.route(gvk)
	if !known || ctx == nil { // discovery refuses that
		catalog, err := c.Catalog(ctx)
		if err != nil {
			return nil, err
		}
		if found, known = c.route(gvk); !known {
			_, unknown := catalog.Kind(gvk)
			return nil, errors.Join(apierrors.NewNotFound(schema.GroupResource{Group: gvk.Group, Resource: gvk.Kind}, ""), unknown)
		}
	}
	resource := c.dynamic.Resource(gvk.GroupVersion().WithResource(found.Plural))
	if found.Namespaced {
		return resource.Namespace(namespace), nil
	}
	return resource, nil
}

// route also takes a kind in lower case, as kubectl does, and leaves it to the server to refuse.
func (c *Client) route(gvk schema.GroupVersionKind) (snapshot.Resource, bool) {
	if c == nil {
		return snapshot.Resource{}, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	apiVersion := gvk.GroupVersion().String()
	for _, r := range c.resources {
		if r.APIVersion == apiVersion && (r.Kind == gvk.Kind || strings.ToLower(r.Kind) == gvk.Kind) {
			return r, true
		}
	}
	return snapshot.Resource{}, false
}

// awaitServed waits until the server has refused a definition's names, or shows its kind in discovery.
func (c *Client) awaitServed(ctx context.Context, name string) error {
	err := wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		definition, err := c.Get(ctx, wellknown.DefinitionKind(), types.NamespacedName{Name: name})
		switch {
		case apierrors.IsNotFound(err): // the write took its last finalizer
			return true, nil
		case err != nil:
			return false, err
		case conditions.Of(definition.Object, "NamesAccepted").String("status") == "False" || definition.GetDeletionTimestamp() != nil:
			return true, nil
		case !conditions.Holds(definition.Object, "Established"):
			return false, nil
		}
		_, err = c.discover(ctx)
		return err == nil && c.routesTo(object.Map(definition.Object).Map("spec")), err
	})
	if err != nil {
		return fmt.Errorf("waiting for %s to be established: %w", name, err)
	}
	return nil
}

func (c *Client) routesTo(spec object.Map) bool {
	return !slices.ContainsFunc(spec.Maps("versions"), func(version object.Map) bool {
		_, known := c.route(schema.GroupVersionKind{Group: spec.String("group"), Version: version.String("name"), Kind: spec.String("names", "kind")})
		return known != version.Bool("served")
	})
}
