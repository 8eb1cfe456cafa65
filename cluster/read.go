package cluster

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/object"
)

// Get returns an object at the version asked for, or its "status" or "scale" subresource.
//
// If the kind is not served, meta.IsNoMatchError holds for the error. It never does for a missing object.
func (c *Cluster) Get(ctx context.Context, gvk runtimeschema.GroupVersionKind, key types.NamespacedName, subresource ...string) (*unstructured.Unstructured, error) {
	return c.serveOrLend(ctx, call{gvk: gvk, name: key, subresources: subresource}, func(r *request) (object.Map, error) {
		if err := r.checkReached(); err != nil {
			return nil, err
		}
		shown, err := r.shown()
		if err != nil || r.subresource != scaleSubresource {
			return shown, err
		}
		return r.readScale(shown)
	})
}

// shown is the stored object as a client sees it. A dump's object is shown as it was loaded.
func (r *request) shown() (object.Map, error) {
	if loaded := r.stored.loadedAs; loaded != nil && loaded.GVK == r.kind.GVK && (loaded.Custom == nil || loaded == r.kind) {
		return r.stored.content, nil
	}
	return r.existing()
}

// Objects returns every object at the version that it is stored at, ordered by kind, namespace and name.
func (c *Cluster) Objects() []*unstructured.Unstructured {
	if c.ready(context.Background()) != nil {
		return nil
	}
	records := c.store.reader().scan(object.ID{}, func(object.ID) bool { return true })
	objects := make([]*unstructured.Unstructured, len(records))
	for i, stored := range records {
		objects[i] = copyOut(stored.content)
		if kindRules, _ := rules.For(stored.key.GroupKind); kindRules.Served != nil && stored.loadedAs == nil {
			kindRules.Served(objects[i].Object)
		}
	}
	return objects
}

func dotted(path []string) string { return "." + strings.Join(path, ".") }
