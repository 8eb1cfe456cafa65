package cluster

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

var thingKind = runtimeschema.GroupKind{Kind: "Thing"}

func thing(name string) object.ID { return object.ID{GroupKind: thingKind, Name: name} }

// setting returns a write of a thing that holds its own data. No data deletes it.
func setting(s *store, name, data string) write {
	next := &record{key: thing(name)}
	if data != "" {
		next.content, next.reservations = object.Map{"metadata": map[string]any{}, "data": data}, []string{data}
	}
	return write{old: s.reader().get(next.key), next: next}
}

func set(t *testing.T, s *store, name, data string) {
	t.Helper()
	if err := s.reader().commit(setting(s, name, data)); err != nil {
		t.Fatal(err)
	}
}

func TestACommitChecksWhatWasRead(t *testing.T) {
	for _, tt := range []struct {
		reason     string
		read       func(*reader)
		name, data string // the write that comes between
		stale      bool
	}{
		{"an object that was read changes", func(r *reader) { r.get(thing("a")) }, "a", "2", true},
		{"or goes", func(r *reader) { r.get(thing("a")) }, "a", "", true},
		{"one that was missing appears", func(r *reader) { r.get(thing("b")) }, "b", "2", true},
		{"a list grows", func(r *reader) { r.list(thingKind, "") }, "b", "2", true},
		{"what was free is taken", func(r *reader) { r.holderOf("2", thing("x")) }, "b", "2", true},
		{"what was taken is freed", func(r *reader) { r.holderOf("1", thing("x")) }, "a", "", true},
		{"the second object of the commit changes", func(*reader) {}, "y", "2", true},
		{"another object changes", func(r *reader) { r.get(thing("a")) }, "b", "2", false},
		{"another kind's list is not touched", func(r *reader) { r.list(namespaceKind, "") }, "b", "2", false},
	} {
		s := New(Options{}).store
		set(t, s, "a", "1")
		r, writes := s.reader(), []write{setting(s, "x", "8"), setting(s, "y", "9")}
		tt.read(r)
		set(t, s, tt.name, tt.data)
		err := r.commit(writes...)
		if errors.Is(err, errStale) != tt.stale {
			t.Errorf("%s: the commit gave %v", tt.reason, err)
		}
		for _, w := range writes {
			if stored := s.find(w.next.key) == w.next; stored == tt.stale {
				t.Errorf("%s: %s is stored: %v", tt.reason, w.next.key, stored)
			}
		}
	}
}

func TestTheStoreDoesNotGrowWithDeletedNames(t *testing.T) {
	s := New(Options{}).store
	before := s.records.Len()
	for i := range maxLoggedChanges {
		set(t, s, fmt.Sprint(i), "data")
		set(t, s, fmt.Sprint(i), "")
	}
	if s.records.Len() != before || s.reservations.Len() != 0 || s.log.entries.Len() != maxLoggedChanges {
		t.Errorf("%d records, %d reservations and %d changes are left", s.records.Len(), s.reservations.Len(), s.log.entries.Len())
	}
	for back, want := range map[inside.Position]bool{0: true, maxLoggedChanges: true, maxLoggedChanges + 1: false} {
		if changes, complete := s.log.since(s.log.end - back); complete != want || complete && len(changes) != int(back) {
			t.Errorf("the last %d changes: got %d, complete: %v", back, len(changes), complete)
		}
	}
}

func TestTheLogKeepsFewLargeObjects(t *testing.T) {
	s, large := New(Options{}).store, strings.Repeat("x", maxReplacedBytes/4)
	for range 20 {
		set(t, s, "a", large)
	}
	if kept := s.log.entries.Len(); kept != 3 {
		t.Errorf("the log has %d changes", kept)
	}
}
