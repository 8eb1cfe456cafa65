package cluster

import (
	"cmp"
	"slices"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

// reader is how a request reads the store. It notes each answer, and its commit succeeds only if
// all of them would be the same again. So a write never rests on what another has changed meanwhile.
type reader struct {
	store *store
	reads []step
	// reservations are the reads that must hold even after a hook; see [reader.forgetChanged].
	reservations []step
	// staged are writes to other objects, which the next commit makes first.
	staged []write
	// committed has the entries that its commits have added to the change log.
	committed []inside.Change
}

func (s *store) reader() *reader { return &reader{store: s} }

// ask returns the answer to a question about the store, and adds it to a read set.
func ask[T any](s *store, set *[]step, question func(*state) T, same func(a, b T) bool) T {
	s.mu.RLock()
	defer s.mu.RUnlock()
	answer := question(&s.state)
	holds := func(later *state) bool { return same(question(later), answer) }
	*set = append(*set, holds)
	s.note(holds)
	return answer
}

func equal[T comparable](a, b T) bool { return a == b }

func read[T comparable](r *reader, question func(*state) T) T {
	return ask(r.store, &r.reads, question, equal)
}

func (r *reader) catalog() *openapi.Catalog {
	return read(r, func(s *state) *openapi.Catalog { return s.catalog })
}

func (r *reader) revision() uint64 { return read(r, func(s *state) uint64 { return s.revision }) }

func (r *reader) holdsDump() bool { return read(r, func(s *state) bool { return s.fromDump }) }

func (r *reader) deletions(k object.ID) uint32 {
	return read(r, func(s *state) uint32 { return *s.deletionsOf(k) })
}

// get never returns nil: an unknown key has a record without content.
func (r *reader) get(k object.ID) *record {
	if k.Name != "" {
		r.learn(inside.Question{ID: k})
	}
	return r.peek(k)
}

// peek is get without a question to the source.
func (r *reader) peek(k object.ID) *record {
	return cmp.Or(read(r, func(s *state) *record { return s.find(k) }), &record{key: k})
}

// list returns a kind's objects in order. An empty namespace means all.
func (r *reader) list(kind runtimeschema.GroupKind, namespace string) []*record {
	r.learn(inside.Question{ID: object.ID{GroupKind: kind, Namespace: namespace}})
	return r.peekAll(kind, namespace)
}

// peekAll is list without a question to the source.
func (r *reader) peekAll(kind runtimeschema.GroupKind, namespace string) []*record {
	return r.scan(object.ID{GroupKind: kind, Namespace: namespace}, func(k object.ID) bool {
		return k.GroupKind == kind && (namespace == "" || k.Namespace == namespace)
	})
}

func (r *reader) scan(from object.ID, within func(object.ID) bool) []*record {
	start := &record{key: from}
	return ask(r.store, &r.reads, func(s *state) []*record {
		found := ascendWhile(s.records, start, func(stored *record) bool { return within(stored.key) })
		return slices.DeleteFunc(found, func(stored *record) bool { return !stored.exists() })
	}, slices.Equal)
}

// kindsIn returns the kinds that have records in a namespace. It leaps from one kind to the next.
func (r *reader) kindsIn(namespace string) []runtimeschema.GroupKind {
	r.learn(inside.Question{ID: object.ID{Namespace: namespace}})
	return ask(r.store, &r.reads, func(s *state) (kinds []runtimeschema.GroupKind) {
		first := func(from object.ID) (found *record) {
			s.records.AscendGreaterOrEqual(&record{key: from}, func(stored *record) bool {
				found = stored
				return false
			})
			return found
		}
		for next := first(object.ID{}); next != nil; {
			kind := next.key.GroupKind
			if in := first(object.ID{GroupKind: kind, Namespace: namespace}); in != nil && in.key.GroupKind == kind && in.key.Namespace == namespace {
				kinds = append(kinds, kind)
			}
			kind.Group += "\x00" // the least that sorts after this kind
			next = first(object.ID{GroupKind: kind})
		}
		return kinds
	}, slices.Equal)
}

// holderOf returns an object other than asker that holds what, or zero.
func (r *reader) holderOf(what string, asker object.ID) object.ID {
	return ask(r.store, &r.reservations, func(s *state) (holder object.ID) {
		s.reservations.AscendGreaterOrEqual(reservation{what: what}, func(held reservation) bool {
			if held.what == what && held.holder != asker {
				holder = held.holder
			}
			return held.what == what && held.holder == asker
		})
		return holder
	}, equal)
}

// forgetChanged is called after a hook. One that writes what the request has read, such as its
// namespace, would otherwise make the request start again for ever.
func (r *reader) forgetChanged() {
	r.store.mu.RLock()
	defer r.store.mu.RUnlock()
	r.reads = slices.DeleteFunc(r.reads, func(holds step) bool { return !holds(&r.store.state) })
}

// commit makes all the writes or none, each to another object. It fails with errStale if the store
// has changed under them.
func (r *reader) commit(writes ...write) error {
	writes, r.staged = append(r.staged, writes...), nil
	var logged []inside.Change
	err := r.store.update(func(s *state) (err error) {
		if !allHold(r.reads, s) || !allHold(r.reservations, s) {
			return errStale
		}
		logged, err = s.apply(writes)
		return err
	})
	r.committed = append(r.committed, logged...)
	return err
}

// stage adds a write to the next commit, in place of any to the same object.
func (r *reader) stage(w write) {
	r.staged = append(slices.DeleteFunc(r.staged, func(other write) bool { return other.next.key == w.next.key }), w)
}

// withStaged returns a record as the next commit will leave it.
func (r *reader) withStaged(stored *record) *record {
	for _, w := range r.staged {
		if w.old == stored {
			return w.next
		}
	}
	return stored
}

// commitStaged makes the staged writes of a request that stored nothing itself. That is how the
// server comes to charge a quota for a create that then fails.
func (r *reader) commitStaged() error {
	if len(r.staged) == 0 {
		return nil
	}
	return r.commit()
}
