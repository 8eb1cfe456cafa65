package explain

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/warning"
)

// witness is a cluster that notes what a tool's results do not tell of its writes. It is for one goroutine.
type witness struct {
	*cluster.Cluster
	// unchecked are the checks that could not be made.
	unchecked []warning.Warning
	losses    []loss
	// borrows is [inside.Listener.Borrows].
	borrows bool
}

// writing returns the cluster for a write to one object.
func (w *witness) writing(written object.ID) *cluster.Cluster {
	return inside.Of(w.Cluster).Telling(inside.Listener{Caused: notingLosses(written, &w.losses), Borrows: w.borrows})
}

func (w *witness) Get(ctx context.Context, gvk runtimeschema.GroupVersionKind, key types.NamespacedName, subresource ...string) (*unstructured.Unstructured, error) {
	return inside.Of(w.Cluster).Telling(inside.Listener{Borrows: w.borrows}).Get(ctx, gvk, key, subresource...)
}

func (w *witness) listenForUnchecked(ctx context.Context) context.Context {
	return warning.WithListener(ctx, func(heard warning.Warning) {
		if heard.Name == "" {
			warning.Send(ctx, heard)
		} else {
			w.unchecked = append(w.unchecked, heard)
		}
	})
}

func (w *witness) Create(ctx context.Context, obj *unstructured.Unstructured, options metav1.CreateOptions) (*unstructured.Unstructured, error) {
	return w.writing(contentOf(obj).ID()).Create(w.listenForUnchecked(ctx), obj, options)
}

func (w *witness) Update(ctx context.Context, obj *unstructured.Unstructured, options metav1.UpdateOptions, subresource ...string) (*unstructured.Unstructured, error) {
	return w.writing(contentOf(obj).ID()).Update(w.listenForUnchecked(ctx), obj, options, subresource...)
}

func (w *witness) Patch(ctx context.Context, gvk runtimeschema.GroupVersionKind, key types.NamespacedName, patchType types.PatchType, data []byte, options metav1.PatchOptions, subresource ...string) (*unstructured.Unstructured, error) {
	return w.writing(object.NewID(gvk.GroupKind(), key)).Patch(w.listenForUnchecked(ctx), gvk, key, patchType, data, options, subresource...)
}

func (w *witness) Delete(ctx context.Context, gvk runtimeschema.GroupVersionKind, key types.NamespacedName, options metav1.DeleteOptions) error {
	losses := lossesOfDeleting(ctx, w.Cluster, gvk, key, options)
	err := w.Cluster.Delete(w.listenForUnchecked(ctx), gvk, key, options)
	if err == nil {
		w.losses = append(w.losses, losses...)
	}
	return err
}

// loss is an object that the cluster deletes because of a write.
type loss struct {
	written object.ID
	inside.Change
}

func isLoss(change inside.Change) bool {
	goes := change.New == nil || change.New.Has("metadata", "deletionTimestamp")
	return goes && change.Old != nil && !change.Old.Has("metadata", "deletionTimestamp")
}

// notingLosses returns a listener that adds to losses what a write takes along.
func notingLosses(written object.ID, losses *[]loss) func(inside.Change) {
	return func(change inside.Change) {
		if isLoss(change) {
			*losses = append(*losses, loss{written, change})
		}
	}
}

// lossesOfDeleting returns what a deletion would take along, and leaves c as it is. It answers for
// a real cluster, even if c runs no controllers.
func lossesOfDeleting(ctx context.Context, c *cluster.Cluster, gvk runtimeschema.GroupVersionKind, key types.NamespacedName, options metav1.DeleteOptions) (losses []loss) {
	fork := inside.Of(inside.Of(c).ForkAsReal()).Telling(inside.Listener{Caused: notingLosses(object.NewID(gvk.GroupKind(), key), &losses)})
	options.DryRun = nil
	_ = fork.Delete(cluster.WithWarnings(ctx, nil), gvk, key, options) // one that is refused takes nothing along
	return losses
}
