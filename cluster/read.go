package cluster

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/object"
)

// Get returns an object at the version asked for, or its "status" or "scale" subresource.
//
// If the kind is not served, meta.IsNoMatchError holds for the error. It never does for a missing object.
func (c *Cluster) Get(ctx context.Context, gvk runtimeschema.GroupVersionKind, key types.NamespacedName, subresource ...string) (*unstructured.Unstructured, error) {
	return c.serve(ctx, call{gvk: gvk, name: key, subresources: subresource}, func(r *request) (object.Map, error) {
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

// List returns the objects of a kind, ordered by namespace and name. An empty namespace means all.
//
// It honours the label selector, and a field selector on metadata.name and metadata.namespace.
// There is no paging: every match is returned.
func (c *Cluster) List(ctx context.Context, gvk runtimeschema.GroupVersionKind, namespace string, options metav1.ListOptions) ([]*unstructured.Unstructured, error) {
	r, err := c.route(ctx, call{gvk: gvk})
	if err != nil {
		return nil, err
	}
	matches, err := matcher(options)
	if err != nil {
		return nil, badRequest("listing %s: %w", r.groupResource(), err)
	}
	if !r.kind.Namespaced {
		namespace = ""
	}
	var found []*unstructured.Unstructured
	for _, stored := range r.reads.list(r.key.GroupKind, namespace) {
		if !matches(stored) {
			continue
		}
		item := *r
		item.see(stored)
		content, err := item.shown()
		if err != nil {
			return nil, err
		}
		found = append(found, item.served(content))
	}
	return found, nil
}

func matcher(options metav1.ListOptions) (func(*record) bool, error) {
	byLabel, err := labels.Parse(options.LabelSelector)
	if err != nil {
		return nil, fmt.Errorf("labelSelector: %w", err)
	}
	byField, err := fields.ParseSelector(options.FieldSelector)
	if err != nil {
		return nil, fmt.Errorf("fieldSelector: %w", err)
	}
	selectable := func(k object.ID) fields.Set {
		return fields.Set{"metadata.name": k.Name, "metadata.namespace": k.Namespace}
	}
	for _, requirement := range byField.Requirements() {
		if !selectable(object.ID{}).Has(requirement.Field) {
			return nil, fmt.Errorf("fieldSelector: %q is not modelled; metadata.name and metadata.namespace are", requirement.Field)
		}
	}
	return func(r *record) bool {
		return byLabel.Matches(labels.Set(r.content.StringMap("metadata", "labels"))) && byField.Matches(selectable(r.key))
	}, nil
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
