package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	listvalidation "k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// query is a checked request about the objects of a kind: a list or a watch.
type query struct {
	*request
	// namespace is empty for all.
	namespace string
	options   internalversion.ListOptions
	// selectable reads the fields that the field selector may name.
	selectable map[string]rules.FieldReader
}

// streamsLists reports whether a release knows sendInitialEvents. Its gate was closed again for 1.33.
func streamsLists(minor int) bool { return minor == 32 || minor >= 34 }

func (c *Cluster) query(ctx context.Context, gvk runtimeschema.GroupVersionKind, namespace string, options metav1.ListOptions) (*query, error) {
	r, err := c.route(ctx, call{gvk: gvk})
	if err != nil {
		return nil, err
	}
	q := &query{request: r}
	if r.kind.Namespaced {
		q.namespace = namespace
	}
	if err := internalversion.Convert_v1_ListOptions_To_internalversion_ListOptions(&options, &q.options, nil); err != nil {
		return nil, badRequest("a selector of %s: %w", r.groupResource(), err)
	}
	internalversion.SetListOptionsDefaults(&q.options, streamsLists(r.kind.Minor))
	if err := invalidOptions("ListOptions", listvalidation.ValidateListOptions(&q.options, streamsLists(r.kind.Minor))); err != nil {
		return nil, err
	}
	q.selectable = schema.Derived(r.kind, rules.SelectableFields)
	for _, requirement := range q.options.FieldSelector.Requirements() {
		if q.selectable[requirement.Field] == nil {
			return nil, badRequest("field label not supported: %s; %s can be selected by %s", requirement.Field,
				r.groupResource(), strings.Join(slices.Sorted(maps.Keys(q.selectable)), ", "))
		}
	}
	return q, q.learn()
}

// servedBy reports whether a catalog has the kind just as the query found it.
func (q *query) servedBy(catalog *openapi.Catalog) bool {
	kind, err := catalog.Kind(q.kind.GVK)
	return err == nil && schema.Of(kind) == q.kind
}

// covers reports whether a key is of the query's kind and namespace.
func (q *query) covers(k object.ID) bool {
	return k.GroupKind == q.key.GroupKind && (q.namespace == "" || k.Namespace == q.namespace)
}

// selects reports whether an object is one that is asked for. shown is called only if a field needs it.
func (q *query) selects(stored *record, shown func() (object.Map, error)) (bool, error) {
	if !stored.exists() || !q.covers(stored.key) {
		return false, nil
	}
	if byLabel := q.options.LabelSelector; !byLabel.Empty() && !byLabel.Matches(labels.Set(stored.content.StringMap("metadata", "labels"))) {
		return false, nil
	}
	if q.options.FieldSelector.Empty() {
		return true, nil
	}
	values := fields.Set{rules.NameField: stored.key.Name, rules.NamespaceField: stored.key.Namespace}
	for _, requirement := range q.options.FieldSelector.Requirements() {
		if !values.Has(requirement.Field) {
			content, err := shown()
			if err != nil {
				return false, err
			}
			values[requirement.Field] = q.selectable[requirement.Field](content)
		}
	}
	return q.options.FieldSelector.Matches(values), nil
}

// show returns an object as a client sees it. The result may share memory with the store.
func (q *query) show(stored *record) (object.Map, error) {
	item := *q.request
	item.see(stored)
	content, err := item.shown()
	if err != nil || item.model.rules().Served == nil {
		return content, err
	}
	return item.served(content).Object, nil
}

// candidates returns the objects that the query covers, as they were before the changes in undone.
// They are in the server's order, which is that of [storageKey].
func (q *query) candidates(s *state, undone []*logEntry) []*record {
	first, within := object.ID{GroupKind: q.key.GroupKind, Namespace: q.namespace}, q.covers
	if name, one := q.options.FieldSelector.RequiresExactMatch(rules.NameField); one && (q.namespace != "" || !q.kind.Namespaced) {
		first.Name = name
		within = func(k object.ID) bool { return k == first }
	}
	earlier := map[object.ID]*record{}
	for _, entry := range slices.Backward(undone) {
		if within(entry.ID) {
			earlier[entry.ID] = entry.old
		}
	}
	found := ascendWhile(s.records, &record{key: first}, func(stored *record) bool { return within(stored.key) })
	found = slices.DeleteFunc(found, func(stored *record) bool {
		_, changed := earlier[stored.key]
		return changed
	})
	found = slices.DeleteFunc(slices.AppendSeq(found, maps.Values(earlier)), func(stored *record) bool { return !stored.exists() })
	slices.SortFunc(found, func(a, b *record) int {
		if a.key.Namespace == b.key.Namespace {
			return strings.Compare(a.key.Name, b.key.Name)
		}
		return strings.Compare(q.storageKey(a), q.storageKey(b))
	})
	return found
}

// storageKey is the end of an object's key in etcd. By it, the namespace "a-b" comes before "a".
func (q *query) storageKey(stored *record) string {
	if q.namespace != "" || !q.kind.Namespaced {
		return stored.key.Name
	}
	return stored.key.Namespace + "/" + stored.key.Name
}

// parseRevision gives 0 for no resourceVersion.
func parseRevision(text string) (uint64, error) {
	if text == "" {
		return 0, nil
	}
	revision, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("invalid resource version: %w", err)
	}
	return revision, nil
}

// retryFutureAfter is the seconds after which a client may ask again for a revision that is yet to come.
const retryFutureAfter = 1

// tooNew has the server's words, which client-go looks for.
func tooNew(asked, current uint64, retryAfter int) error {
	status := apierrors.NewTimeoutError(fmt.Sprintf("Too large resource version: %d, current: %d", asked, current), retryAfter)
	status.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge, Message: "Too large resource version"}}
	return status
}
