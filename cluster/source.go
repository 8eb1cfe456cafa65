package cluster

import (
	"cmp"
	"net/http"
	"runtime"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/inorder"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

// A cluster with a source is a copy of a real one that fills as it is read: the reader first learns
// what it is asked about. So nothing has to know beforehand what a request will need.

// source is shared by a cluster and its forks. They get the same record for an object, so what a
// draft has read of it holds in the cluster that adopts the draft.
type source struct {
	inside.Source
	catalog *openapi.Catalog
	// records has a func() (*record, error) for each object of an answer.
	records sync.Map
}

func (c internals) ReadFrom(from inside.Source) {
	c.store.source = &source{Source: from, catalog: c.options.Catalog}
	c.store.edit(func(s *state) { s.fromDump, s.log.leaps = true, true })
	c.ForgetDefaultAccounts()
}

func (c internals) Source() inside.Source {
	if c.store.source == nil {
		return nil
	}
	return c.store.source.Source
}

func (c internals) Learn(ids ...object.ID) {
	inorder.Spread(runtime.GOMAXPROCS(0), len(ids), func(i int) { _ = c.store.learn(inside.Question{ID: ids[i]}) }) // a request asks again
}

func (s *source) recordOf(obj *unstructured.Unstructured) (*record, error) {
	load, _ := s.records.LoadOrStore(obj, sync.OnceValues(func() (*record, error) {
		content, err := object.Borrow("an object of the cluster", obj)
		if err != nil {
			return nil, err
		}
		return loadedRecord(s.catalog, content, func(string) {}) // the doubts are about how a dump was made
	}))
	return load.(func() (*record, error))() //nolint:forcetypeassert // only this method fills the map
}

// learn stores the source's answer to a question, if there is a source and the answer is not known.
// It says why the store may still lack a part of it.
func (s *store) learn(q inside.Question) *inside.Unread {
	if s.source == nil || s.knows(q) {
		return nil
	}
	objects, unread := s.source.Answer(q)
	var records []*record
	for _, obj := range objects {
		loaded, err := s.source.recordOf(obj)
		if err == nil {
			records = append(records, loaded)
		} else if id := object.Map(obj.Object).ID(); unread == nil {
			unread = &inside.Unread{Verb: "use", Resources: []string{id.GroupKind.String()}, Namespace: id.Namespace, Problem: err.Error()}
		}
	}
	s.edit(func(current *state) {
		for _, loaded := range records {
			current.discover(loaded)
		}
		switch {
		case unread == nil && q.Kind != "" && q.Labels == "":
			current.markAbsent(q.ID)
		case unread != nil && q.GroupKind == namespaceKind && q.Name != "" && current.find(q.ID) == nil:
			current.records.ReplaceOrInsert(&record{key: q.ID, implied: true})
		}
	})
	if unread != nil {
		s.source.Note(unread)
	}
	return unread
}

// knows reports whether the store has the whole answer to a question.
func (s *store) knows(q inside.Question) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	whole := func(k object.ID) bool { return s.find(k).isKnown() }
	return q.Kind != "" && (q.Name != "" && whole(q.ID) ||
		whole(object.ID{GroupKind: q.GroupKind, Namespace: q.Namespace}) || whole(object.ID{GroupKind: q.GroupKind}))
}

func (r *record) isKnown() bool { return r != nil && (r.absent || r.exists() && !r.standIn) }

// discover stores an object of the real cluster, unless the copy has written or deleted it.
func (s *state) discover(loaded *record) {
	if s.find(loaded.key).isKnown() {
		return
	}
	version, _ := resourceVersion(loaded.content)
	s.revision = max(s.revision, version)
	s.records.ReplaceOrInsert(loaded)
	for _, what := range loaded.reservations {
		s.reservations.ReplaceOrInsert(reservation{what, loaded.key})
	}
	s.relink(loaded.key, nil, loaded.content)
}

// learnOwn is for the object that a call is about, which cannot be done without.
func (r *request) learnOwn(k object.ID) error {
	if r.reads.store.source == nil {
		return nil
	}
	r.reads.store.source.Prefer(r.kind.GVK)
	if k.Name == "" || r.madeUp {
		return nil
	}
	return forbiddenBy(r.reads.store.learn(inside.Question{ID: k}))
}

// learn is for a client's list or watch. It asks the source for no more than the selectors let through.
func (q *query) learn() error {
	asked := inside.Question{ID: object.ID{GroupKind: q.key.GroupKind, Namespace: q.namespace}, Labels: q.options.LabelSelector.String()}
	if name, one := q.options.FieldSelector.RequiresExactMatch(rules.NameField); one && (q.namespace != "" || !q.kind.Namespaced) {
		asked.Name, asked.Labels = name, ""
	}
	return forbiddenBy(q.reads.store.learn(asked))
}

func forbiddenBy(unread *inside.Unread) error {
	if unread == nil {
		return nil
	}
	return refuse(http.StatusForbidden, metav1.StatusReasonForbidden, unread)
}

// learn is for a read that can do without: the source hears what was missing.
func (r *reader) learn(q inside.Question) { _ = r.store.learn(q) }

// knowsAllKinds reports whether a kind that the catalog lacks is known not to be served.
func (r *reader) knowsAllKinds() bool {
	return r.store.source != nil || r.holdsAll(definitionKind, "")
}

// learnServices is [rules.Write.LearnServices].
func (r *request) learnServices(all bool) {
	ranges := runtimeschema.GroupKind{Group: "networking.k8s.io", Kind: "ServiceCIDR"}
	var id object.ID
	switch {
	case all:
		id.GroupKind = serviceKind
	case len(r.catalog.Versions(ranges)) > 0:
		id.GroupKind = ranges
	}
	r.reads.learn(inside.Question{ID: cmp.Or(id, object.ID{GroupKind: serviceKind, Namespace: metav1.NamespaceDefault, Name: "kubernetes"})})
}
