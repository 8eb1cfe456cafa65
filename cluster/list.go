package cluster

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/internal/object"
)

// List returns the objects of a kind, ordered by namespace and name. An empty namespace means all.
//
// It takes the options of [Cluster.ListPage], but for the limit: every match is returned.
func (c *Cluster) List(ctx context.Context, gvk runtimeschema.GroupVersionKind, namespace string, options metav1.ListOptions) ([]*unstructured.Unstructured, error) {
	options.Watch, options.Limit = false, 0
	q, err := c.query(ctx, gvk, namespace, options)
	if err != nil {
		return nil, err
	}
	var records []*record
	if options.ResourceVersion == "" && options.Continue == "" {
		records = q.reads.peekAll(q.key.GroupKind, q.namespace) // a draft notes this
	} else {
		if records, _, err = q.snapshot(); err != nil {
			return nil, err
		}
		slices.SortFunc(records, func(a, b *record) int { return a.key.Compare(b.key) })
	}
	found, _, err := q.take(records, 0)
	return found, err
}

// ListPage answers a list request as the server does. An empty namespace means all.
//
// It honours the label selector, the field selectors that the server has for the kind, and the
// resourceVersion with its match. The list has the resourceVersion from which a watch goes on.
//
// With a limit, the list has a continue token until the last page, and all pages show the objects
// as they were at the first. A token or an exact resourceVersion expires, with the code 410, after
// 10,000 further writes, or once those have replaced about 8 MiB of objects.
func (c *Cluster) ListPage(ctx context.Context, gvk runtimeschema.GroupVersionKind, namespace string, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	options.Watch = false
	q, err := c.query(ctx, gvk, namespace, options)
	if err != nil {
		return nil, err
	}
	return q.page()
}

func (q *query) page() (*unstructured.UnstructuredList, error) {
	q.cluster.store.listed.Store(true)
	records, revision, err := q.snapshot()
	if err != nil {
		return nil, err
	}
	limit := q.options.Limit
	if q.options.ResourceVersion == "0" && q.options.Continue == "" { // the server's cache answers, in one piece
		limit = 0
	}
	found, looked, err := q.take(records, limit)
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{Items: make([]unstructured.Unstructured, len(found))}
	for i, item := range found {
		list.Items[i] = *item
	}
	list.SetGroupVersionKind(q.kind.ListGVK())
	list.SetResourceVersion(strconv.FormatUint(revision, 10))
	if looked < len(records) {
		list.SetContinue(continueToken{Revision: int64(revision), Start: q.storageKey(records[looked-1]) + "\x00"}.encode())
		if q.options.LabelSelector.Empty() && q.options.FieldSelector.Empty() {
			list.SetRemainingItemCount(ptr.To(int64(len(records) - looked)))
		}
	}
	return list, nil
}

// take returns copies of the records that are selected, up to a limit if that is positive, and how
// many records it has looked at.
func (q *query) take(records []*record, limit int64) (found []*unstructured.Unstructured, looked int, err error) {
	for i, stored := range records {
		if limit > 0 && int64(len(found)) == limit {
			return found, i, nil
		}
		shown := sync.OnceValues(func() (object.Map, error) { return q.show(stored) })
		if selected, err := q.selects(stored, shown); err != nil {
			return nil, 0, err
		} else if !selected {
			continue
		}
		content, err := shown()
		if err != nil {
			return nil, 0, err
		}
		found = append(found, copyOut(content))
	}
	return found, len(records), nil
}

// listStart says where a list begins, in time and among the keys.
type listStart struct {
	// revision is 0 for the latest. If it is not exact, any later one will do.
	revision uint64
	exact    bool
	key      string
}

func (q *query) start() (listStart, error) {
	if q.options.Continue == "" {
		revision, err := parseRevision(q.options.ResourceVersion)
		if err != nil {
			return listStart{}, badRequest("%w", err)
		}
		match := q.options.ResourceVersionMatch
		return listStart{revision: revision, exact: revision > 0 && (match == metav1.ResourceVersionMatchExact || match == "" && q.options.Limit > 0)}, nil
	}
	token, err := decodeContinue(q.options.Continue)
	if err != nil {
		return listStart{}, badRequest("invalid continue token: %w", err)
	}
	if version := q.options.ResourceVersion; version != "" && version != "0" {
		return listStart{}, badRequest("a list with a continue token cannot have a resourceVersion too")
	}
	return listStart{revision: uint64(max(token.Revision, 0)), exact: token.Revision > 0, key: token.Start}, nil
}

// classifiesFutureSince is the first release that does not pass on etcd's own error for a future revision.
const classifiesFutureSince = 34

// snapshot returns the candidates from the list's start on, and the revision that they are at. An
// earlier state is made by undoing the log, so an unfinished list holds no memory.
func (q *query) snapshot() (records []*record, revision uint64, err error) {
	start, err := q.start()
	if err != nil {
		return nil, 0, err
	}
	now := q.cluster.store.snapshot()
	var undone []*logEntry
	switch revision = now.revision; {
	case start.revision > revision && start.exact && q.kind.Minor < classifiesFutureSince:
		return nil, 0, unclassified(fmt.Errorf("resource version %d is a future revision; the current one is %d", start.revision, revision))
	case start.revision > revision && start.exact:
		return nil, 0, tooNew(start.revision, revision, 0)
	case start.revision > revision:
		return nil, 0, tooNew(start.revision, revision, retryFutureAfter)
	case start.exact:
		var complete bool
		if undone, complete = now.log.after(start.revision); !complete {
			return nil, 0, expired(start)
		}
		revision = start.revision
	}
	records = q.candidates(&now, undone)
	passed, _ := slices.BinarySearchFunc(records, start.key, func(stored *record, key string) int { return strings.Compare(q.storageKey(stored), key) })
	return records[passed:], revision, nil
}

// expired offers, as the server does, a token that goes on from the same key at the latest revision.
func expired(start listStart) error {
	if start.key == "" {
		return tooOld(start.revision)
	}
	status := apierrors.NewResourceExpired("the continue token is too old for a consistent list; " +
		"list again from the start, or go on with the token in this answer and get the objects as they are now")
	status.ErrStatus.Continue = continueToken{Revision: latestRevision, Start: start.key}.encode()
	return status
}
