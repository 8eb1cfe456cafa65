package cluster

import (
	"sync"
	"sync/atomic"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// feed chains the log's entries of one kind, for as long as that kind is watched. Each watcher
// holds its own place in the chain. So a write costs the same for any number of watchers, and an
// entry that the log has forgotten lives until the last of them has passed it.
type feed struct {
	last     atomic.Pointer[notice]
	watchers int
}

// notice is one link of a feed. It has an entry, or a catalog, or it says that entries were lost.
type notice struct {
	entry *logEntry
	// catalog is the new one, after a definition has changed.
	catalog *openapi.Catalog
	lost    bool

	// total is what the feed has carried up to here.
	total volume
	// next is set before followed is closed.
	next     *notice
	followed chan struct{}

	mu    sync.Mutex
	shown map[showing]*inside.Shown
}

// showing is one side of a change at one version.
type showing struct {
	kind   *schema.Kind
	stored *record
}

// volume measures changes as the log does.
type volume struct{ changes, replacedBytes int64 }

func (v volume) minus(other volume) volume {
	return volume{v.changes - other.changes, v.replacedBytes - other.replacedBytes}
}

func (v volume) exceeds(limit volume) bool {
	return v.changes > limit.changes || v.replacedBytes > limit.replacedBytes
}

func (f *feed) add(n *notice) {
	last := f.last.Load()
	n.total, n.followed = last.total, make(chan struct{})
	if n.entry != nil {
		n.total.changes++
		n.total.replacedBytes += int64(n.entry.replacedBytes)
	}
	f.last.Store(n)
	last.next = n
	close(last.followed)
}

// total is what the feed has carried so far.
func (f *feed) total() volume { return f.last.Load().total }

// publish passes on what an update has logged from a position on. The caller holds the lock.
func (s *store) publish(from inside.Position, catalogBefore *openapi.Catalog) {
	if len(s.feeds) == 0 {
		return
	}
	entries, complete := s.log.from(from)
	for _, entry := range entries {
		if f := s.feeds[entry.ID.GroupKind]; f != nil {
			f.add(&notice{entry: entry})
		}
	}
	if !complete || s.catalog != catalogBefore {
		for _, f := range s.feeds {
			f.add(&notice{catalog: s.catalog, lost: !complete})
		}
	}
}

// subscribe returns a kind's feed, the place in it that is now, and the state at that place.
func (s *store) subscribe(kind runtimeschema.GroupKind) (*feed, *notice, state) {
	s.listed.Store(true)
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.feeds[kind]
	if f == nil {
		f = &feed{}
		f.last.Store(&notice{followed: make(chan struct{})})
		if s.feeds == nil {
			s.feeds = map[runtimeschema.GroupKind]*feed{}
		}
		s.feeds[kind] = f
	}
	f.watchers++
	return f, f.last.Load(), s.clone()
}

func (s *store) unsubscribe(kind runtimeschema.GroupKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.feeds[kind].watchers--; s.feeds[kind].watchers == 0 {
		delete(s.feeds, kind)
	}
}

// progress returns the revision that a watcher has seen everything up to, if its place is the feed's end.
func (s *store) progress(place *notice) (revision uint64, current bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.revision, place.next == nil
}
