package cluster

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

func (c internals) Past(ctx context.Context, gvk runtimeschema.GroupVersionKind, key types.NamespacedName) (*inside.Past, error) {
	q, err := c.query(ctx, gvk, key.Namespace, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	show := func(stored *record) (object.Map, error) {
		if !stored.exists() {
			return nil, nil
		}
		return q.show(stored)
	}
	id, now := keyOf(q.kind, key), c.store.snapshot()
	past, first := &inside.Past{}, now.find(id)
	entries, _ := now.log.from(now.log.start())
	for _, entry := range entries {
		if entry.ID != id {
			continue
		}
		if len(past.Changes) == 0 {
			first = entry.old
		}
		change := inside.Change{ID: id, Revision: entry.Revision, Writer: entry.Writer}
		if change.New, err = show(entry.next); err != nil {
			return nil, err
		}
		past.Changes = append(past.Changes, change)
	}
	past.Forgotten = now.log.start() > 0 && (first.exists() || len(past.Changes) == 0)
	past.Before, err = show(first)
	return past, err
}
