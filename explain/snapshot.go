package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/snapshot"
)

// This file plans on a snapshot: a real cluster that is read as the plan goes, or a saved file of one.

// fetcher is an applier whose useDump needs more than the live objects of the manifests.
type fetcher interface {
	// fetch gets or lists those objects. What may not be read becomes unchecked by itself.
	fetch(ctx context.Context, c applyset.Client) error
}

func planOnSnapshot(ctx context.Context, read *snapshot.Snapshot, manifests *manifest.Set, options Options) (*Report, error) {
	tool, err := newApplier(ctx, manifests, options)
	if err != nil {
		return nil, err
	}
	report, err := planReading(ctx, read, manifests, tool, options)
	// Once a request has failed, all else that went wrong may follow from that.
	if err = cmp.Or(read.Err(), err); err != nil {
		return nil, err
	}
	for _, gap := range read.Gaps() {
		report.Unchecked = append(report.Unchecked, Unchecked{Name: gap.Name(), Reason: gap.Reason()})
	}
	if version := read.OtherRelease(); version != "" {
		report.Unchecked = append(report.Unchecked, Unchecked{Name: "kube-version", Reason: fmt.Sprintf(
			"the cluster runs %s: the schemas are its own, and the defaults and checks are those of %s", version, read.Catalog().Release())})
	}
	report.Unchecked = groupUnchecked(report.Unchecked)
	report.conceal(secretsIn(slices.Concat(read.Objects(), read.Added()), manifests, tool, options))
	return report, nil
}

func planReading(ctx context.Context, read *snapshot.Snapshot, manifests *manifest.Set, tool applier, options Options) (*Report, error) {
	catalog, err := read.Catalog().WithCRDs(options.CRDs...)
	if err != nil {
		return nil, fmt.Errorf("reading the CRDs: %w", err)
	}
	var now time.Time
	c := read.Cluster(cluster.Options{
		Catalog: catalog, Stock: true, Mutating: options.Mutating, Validating: options.Validating,
		Now: func() time.Time { return now },
	})
	inside.Of(c).CreditQuotas()
	var live []*unstructured.Unstructured
	controller, syncs := tool.(syncer)
	if syncs { // its settings say where the objects go
		err = readSettings(ctx, controller, read, c, manifests, options)
	} else {
		live, err = fetched(ctx, tool, c)
	}
	if err != nil {
		return nil, err
	}
	ids, err := expect(read, c, tool.namespace(), sentBy(tool, manifests))
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		found, unread := read.Answer(inside.Question{ID: id})
		if unread != nil {
			return nil, needed(id, unread)
		}
		live = append(live, found...)
	}
	if now = afterLastWrite(live); !syncs {
		tool.useDump(live)
	}
	// The tool reads what it needs of these, and fails as it would on the cluster if it cannot.
	_, _ = expect(read, c, tool.namespace(), append(tool.earlierManifests(), options.Previous)...)
	return plan(ctx, c, tool, options, runtime.GOMAXPROCS(0), fromCluster)
}

// expect reads the live objects of manifests at once, where the tool would ask for one after another.
func expect(read *snapshot.Snapshot, c *cluster.Cluster, namespace string, sets ...*manifest.Set) (ids []object.ID, err error) {
	var namespaces []object.ID
	seen := map[object.ID]bool{}
	for _, set := range sets {
		for _, obj := range set.Unstructured() {
			id, gvk := contentOf(obj).ID(), wrap(contentOf(obj)).GroupVersionKind()
			err = cmp.Or(err, read.CheckAvailable(gvk.GroupVersion()))
			resource, served := read.Resource(gvk)
			if id.Namespace = cmp.Or(id.Namespace, namespace); !resource.Namespaced {
				id.Namespace = ""
			}
			if !served || id.Name == "" || resource.Namespaced && id.Namespace == "" || seen[id] {
				continue
			}
			read.Prefer(gvk)
			seen[id], ids = true, append(ids, id)
			namespaces = append(namespaces, object.ID{GroupKind: runtimeschema.GroupKind{Kind: namespaceKind}, Name: id.Namespace})
		}
	}
	read.Expect(namespaces) // one that is absent answers for all in it
	read.Expect(ids)
	inside.Of(c).Learn(slices.DeleteFunc(slices.Clone(ids), func(id object.ID) bool { return !read.Knows(id) })...)
	return ids, err
}

func needed(id object.ID, unread *inside.Unread) error {
	return fmt.Errorf("the plan needs %s, and %w", id, unread)
}

// unreadObject returns the error of a run that could not read an object which it writes or deletes.
func unreadObject(results []applyset.Result, failure error) error {
	var unread *inside.Unread
	for _, result := range results {
		if errors.As(result.Err, &unread) {
			return needed(object.NewID(result.GVK.GroupKind(), result.Key), unread)
		}
	}
	if errors.As(failure, &unread) {
		return fmt.Errorf("planning: %w", failure)
	}
	return nil
}

// List gives the tool nothing where the plan may not list, since the tool itself may. That is unchecked.
func (w *witness) List(ctx context.Context, gvk runtimeschema.GroupVersionKind, namespace string, options metav1.ListOptions) ([]*unstructured.Unstructured, error) {
	objects, err := w.Cluster.List(ctx, gvk, namespace, options)
	if unread := (*inside.Unread)(nil); errors.As(err, &unread) && unread.Verb == "list" {
		return nil, nil
	}
	return objects, err
}

// listKnown is a list in all namespaces that asks no real cluster for one. It has what the plan has read so far.
func listKnown(ctx context.Context, c *cluster.Cluster, gvk runtimeschema.GroupVersionKind) (objects []*unstructured.Unstructured) {
	source := inside.Of(c).Source()
	if source == nil {
		objects, _ = c.List(ctx, gvk, "", metav1.ListOptions{}) // a kind that is not served has no objects
		return objects
	}
	for _, obj := range source.Objects() {
		if id := contentOf(obj).ID(); id.GroupKind == gvk.GroupKind() {
			if content := read(ctx, c, gvk, id.Key()); content != nil {
				objects = append(objects, wrap(content))
			}
		}
	}
	return objects
}

// notingClient keeps the objects that it reads.
type notingClient struct {
	applyset.Client
	mutex   sync.Mutex
	objects []*unstructured.Unstructured
}

func (c *notingClient) note(objects ...*unstructured.Unstructured) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.objects = append(c.objects, objects...)
}

func (c *notingClient) Get(ctx context.Context, gvk runtimeschema.GroupVersionKind, key types.NamespacedName, subresource ...string) (*unstructured.Unstructured, error) {
	obj, err := c.Client.Get(ctx, gvk, key, subresource...)
	if err == nil {
		c.note(obj)
	}
	return obj, err
}

func (c *notingClient) List(ctx context.Context, gvk runtimeschema.GroupVersionKind, namespace string, options metav1.ListOptions) ([]*unstructured.Unstructured, error) {
	objects, err := c.Client.List(ctx, gvk, namespace, options)
	c.note(objects...)
	return objects, err
}
