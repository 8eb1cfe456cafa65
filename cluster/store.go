package cluster

import (
	"cmp"
	"strconv"
	"strings"
	"sync"

	"github.com/google/btree"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// treeDegree keeps nodes small, because the first write after a fork copies those on its path.
const treeDegree = 8

// record is what the store knows under one key. It never changes once it is stored.
type record struct {
	key object.ID
	// content is nil where there is no object.
	content      object.Map
	reservations []string
	// deletions counts the objects that had this key before, so that the next gets another UID.
	deletions int
	// loadedAs is the kind that a dump's object was taken for, until the object is first written.
	loadedAs *schema.Kind
	// newer lists the fields that a dump showed and the schema lacks.
	newer []fieldAddress
	// implied marks a namespace that is known only from a dump's objects inside it.
	implied bool
	// hiddenState is [rules.Write.HiddenState].
	hiddenState string
}

func (r *record) exists() bool { return r.content != nil }

// reservation says that an object holds something, such as an address or a port.
type reservation struct {
	what   string
	holder object.ID
}

// store is the state of a cluster. Requests work without its lock, so that hooks may call the
// cluster, and then commit only if what they read is still there.
type store struct {
	mu           sync.RWMutex
	records      *btree.BTreeG[*record]
	reservations *btree.BTreeG[reservation]
	mentioned    *btree.BTreeG[string]
	catalog      *openapi.Catalog
	revision     uint64
	// fromDump is set once objects were loaded, so that the store is only a part of some cluster.
	fromDump bool
}

func (s *store) open(catalog *openapi.Catalog) {
	s.records = btree.NewG(treeDegree, func(a, b *record) bool { return a.key.Compare(b.key) < 0 })
	s.reservations = btree.NewG(treeDegree, func(a, b reservation) bool {
		return cmp.Or(strings.Compare(a.what, b.what), a.holder.Compare(b.holder)) < 0
	})
	s.mentioned = btree.NewOrderedG[string](treeDegree)
	s.catalog = catalog
	s.revision = 1
}

func (s *store) copyTo(other *store) {
	s.mu.Lock() // cloning a tree writes to it
	defer s.mu.Unlock()
	other.records, other.reservations, other.mentioned = s.records.Clone(), s.reservations.Clone(), s.mentioned.Clone()
	other.catalog, other.revision, other.fromDump = s.catalog, s.revision, s.fromDump
}

func (s *store) currentCatalog() *openapi.Catalog {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.catalog
}

func (s *store) currentRevision() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.revision
}

func (s *store) holdsDump() bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.fromDump
}

// get never returns nil: an unknown key has a record without content.
func (s *store) get(k object.ID) *record {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.find(k)
}

func (s *store) find(k object.ID) *record {
	blank := &record{key: k}
	if found, ok := s.records.Get(blank); ok {
		return found
	}
	return blank
}

// list returns a kind's objects in order. An empty namespace means all.
func (s *store) list(kind runtimeschema.GroupKind, namespace string) []*record {
	return s.scan(object.ID{GroupKind: kind, Namespace: namespace}, func(k object.ID) bool {
		return k.GroupKind == kind && (namespace == "" || k.Namespace == namespace)
	})
}

func (s *store) scan(from object.ID, within func(object.ID) bool) []*record {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var found []*record
	s.records.AscendGreaterOrEqual(&record{key: from}, func(r *record) bool {
		more := within(r.key)
		if more && r.exists() {
			found = append(found, r)
		}
		return more
	})
	return found
}

// reservedByOther reports whether an object other than asker holds what.
func (s *store) reservedByOther(what string, asker object.ID) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.otherHolds(what, asker)
}

func (s *store) otherHolds(what string, asker object.ID) (found bool) {
	s.reservations.AscendGreaterOrEqual(reservation{what: what}, func(held reservation) bool {
		found = held.what == what && held.holder != asker
		return held.what == what && !found
	})
	return found
}

func (s *store) firstMention(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, seen := s.mentioned.ReplaceOrInsert(text)
	return !seen
}

// commit replaces old by next, whose content it gives a resourceVersion. It fails with errStale
// if another request got there first, or took a reservation that this one had found free.
func (s *store) commit(old, next *record, foundFree ...string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if current := s.find(old.key); current != old && (current.exists() || old.exists()) {
		return errStale
	}
	for _, what := range foundFree {
		if s.otherHolds(what, next.key) {
			return errStale
		}
	}
	if err := s.serve(old, next); err != nil {
		return err
	}
	s.revision++
	if next.exists() {
		next.content.Map("metadata")["resourceVersion"] = strconv.FormatUint(s.revision, 10)
	}
	s.put(next)
	return nil
}

// serve keeps the catalog in step with the stored CustomResourceDefinitions.
func (s *store) serve(old, next *record) error {
	if next.key.GroupKind != definitionKind {
		return nil
	}
	catalog, err := redefined(s.catalog, old.content, next.content)
	if err == nil {
		s.catalog = catalog
	}
	return err
}

// put needs the lock.
func (s *store) put(r *record) {
	if old, found := s.records.ReplaceOrInsert(r); found {
		for _, what := range old.reservations {
			s.reservations.Delete(reservation{what, r.key})
		}
	}
	for _, what := range r.reservations {
		s.reservations.ReplaceOrInsert(reservation{what, r.key})
	}
}

// vacated is the record that takes r's place when its object goes.
func (r *record) vacated() *record { return &record{key: r.key, deletions: r.deletions + 1} }
