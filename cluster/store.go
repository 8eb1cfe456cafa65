package cluster

import (
	"cmp"
	"hash/crc32"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/btree"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/cluster/internal/admission"
	"github.com/kubeapply/kubeapply/internal/inside"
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
	// loadedAs is the kind that a dump's object was taken for, until the object is first written.
	loadedAs *schema.Kind
	// settled marks a dump's object that a trip through storage would leave as it is, like most.
	settled bool
	// newer lists the fields that a dump showed and the schema lacks.
	newer []fieldAddress
	// implied marks a namespace that is known only from a dump's objects inside it.
	implied bool
	// standIn marks a namespace or a default account that every cluster has, or an assumed namespace,
	// until it is written. Beside a dump, its UID and its content are not the real cluster's.
	standIn bool
	// absent marks what the cluster that a dump is from does not have; see presence.go.
	absent bool
	// hiddenState is [rules.Write.HiddenState].
	hiddenState string
	// registration is made from a policy, a binding or a webhook configuration when it is first needed.
	registration atomic.Pointer[admission.Registration]
}

func (r *record) exists() bool { return r != nil && r.content != nil }

// reservation says that an object holds something, such as an address or a port.
type reservation struct {
	what   string
	holder object.ID
}

// state is all that a cluster holds at one moment.
type state struct {
	records      *btree.BTreeG[*record]
	reservations *btree.BTreeG[reservation]
	// links and stalled are for the controllers. Any cluster keeps links, since its fork may be a stock one.
	links    *btree.BTreeG[link]
	stalled  *btree.BTreeG[task]
	log      changeLog
	catalog  *openapi.Catalog
	revision uint64
	// deletions gives an object that is made again another UID. Names share these counters, so
	// that nothing is kept for each name that was deleted.
	deletions [256]uint32
	// fromDump is set once objects were loaded, so that the store is only a part of some cluster.
	fromDump bool
	// creditsQuotas gives back what is deleted; see [inside.Cluster].
	creditsQuotas bool
	// gaps are the warnings that were given about what is not modelled.
	gaps *btree.BTreeG[string]
	// collectsGaps keeps those from the requests; see [inside.Cluster].
	collectsGaps bool
}

func newState(catalog *openapi.Catalog) state {
	return state{
		records: btree.NewG(treeDegree, func(a, b *record) bool { return a.key.Compare(b.key) < 0 }),
		reservations: btree.NewG(treeDegree, func(a, b reservation) bool {
			return cmp.Or(strings.Compare(a.what, b.what), a.holder.Compare(b.holder)) < 0
		}),
		links: newLinks(), stalled: newStalled(),
		log: newChangeLog(), gaps: btree.NewOrderedG[string](treeDegree), catalog: catalog, revision: 1,
	}
}

// clone takes constant time. It writes to the trees of s.
func (s *state) clone() state {
	other := *s
	other.records, other.reservations = s.records.Clone(), s.reservations.Clone()
	other.log.entries, other.gaps = s.log.entries.Clone(), s.gaps.Clone()
	other.links, other.stalled = s.links.Clone(), s.stalled.Clone()
	return other
}

// find returns nil for an unknown key.
func (s *state) find(k object.ID) *record {
	found, _ := s.records.Get(&record{key: k})
	return found
}

// ascendWhile returns the items of a tree from start on, up to the first that is not within.
func ascendWhile[T any](tree *btree.BTreeG[T], start T, within func(T) bool) (found []T) {
	tree.AscendGreaterOrEqual(start, func(item T) bool {
		more := within(item)
		if more {
			found = append(found, item)
		}
		return more
	})
	return found
}

func (s *state) deletionsOf(k object.ID) *uint32 {
	return &s.deletions[uint8(crc32.ChecksumIEEE([]byte(k.String())))]
}

// write is one object's part of a commit. A next without content deletes the object.
type write struct {
	old, next *record
	by        inside.Writer
}

// apply makes all the writes or none, gives each new content its resourceVersion, and returns what
// it logged. It fails with errStale if one of the objects is no longer the old one.
func (s *state) apply(writes []write) (logged []inside.Change, err error) {
	catalog := s.catalog
	for _, w := range writes {
		if current := s.find(w.next.key); current != w.old && (current.exists() || w.old.exists()) {
			return nil, errStale
		}
		if w.next.key.GroupKind == definitionKind {
			if catalog, err = redefined(catalog, w.old.content, w.next.content); err != nil {
				return nil, unusableDefinition(w.next.key, err)
			}
		}
	}
	s.catalog = catalog
	for _, w := range writes {
		s.revision++
		if w.next.exists() {
			w.next.content.Map("metadata")["resourceVersion"] = strconv.FormatUint(s.revision, 10)
		}
		logged = append(logged, s.put(w.next, w.by))
	}
	return logged, nil
}

// put stores a record, or drops its key if it has no content, and logs that.
func (s *state) put(r *record, by inside.Writer) inside.Change {
	change := inside.Change{ID: r.key, New: r.content, Revision: s.revision, Writer: by}
	var old *record
	if r.exists() {
		old, _ = s.records.ReplaceOrInsert(r)
	} else {
		old, _ = s.records.Delete(r)
		*s.deletionsOf(r.key)++
		if s.fromDump {
			s.markAbsent(r.key)
		}
	}
	if old != nil {
		change.Old = old.content
		for _, what := range old.reservations {
			s.reservations.Delete(reservation{what, r.key})
		}
	}
	for _, what := range r.reservations {
		s.reservations.ReplaceOrInsert(reservation{what, r.key})
	}
	s.relink(r.key, change.Old, change.New)
	s.log.add(change, old, r)
	return change
}

// store guards a state. Requests work without its lock, so that hooks may call the cluster, and
// then commit only if what they read is still there; see [reader].
type store struct {
	mu sync.RWMutex
	state
	// source is nil unless the store is a copy of a real cluster.
	source *source
	// journal has every read and write of a draft, in order. It is nil for any other store.
	journal *[]step
	// feeds has the kinds that are being watched.
	feeds map[runtimeschema.GroupKind]*feed
	// listed is set once a client may hold the revision, and will want to hear of all that comes after.
	listed atomic.Bool
}

// step does a read or a write again on another state, and reports whether it went the same way.
type step func(*state) bool

func (s *store) snapshot() state {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clone()
}

func (s *store) note(done step) {
	if s.journal != nil {
		*s.journal = append(*s.journal, done)
	}
}

// update is the one way to change a store. change must leave the state alone if it fails.
func (s *store) update(change func(*state) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	logEnd, catalog := s.log.end, s.catalog
	err := change(&s.state)
	s.publish(logEnd, catalog)
	s.note(func(other *state) bool { return err == nil && change(other) == nil })
	return err
}

// edit is update for a change that cannot fail.
func (s *store) edit(change func(*state)) {
	_ = s.update(func(current *state) error {
		change(current)
		return nil
	})
}

// adopt goes through a draft's journal on a copy, and keeps that if every step went the same way.
func (s *store) adopt(journal []step) bool {
	return s.update(func(current *state) error {
		next := current.clone()
		if !allHold(journal, &next) {
			return errStale
		}
		*current = next
		return nil
	}) == nil
}

func allHold(steps []step, s *state) bool {
	for _, holds := range steps {
		if !holds(s) {
			return false
		}
	}
	return true
}
