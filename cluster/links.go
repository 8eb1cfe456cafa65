package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/btree"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// link is an entry of the index by which a stock cluster's controllers find objects without a scan.
type link struct {
	role role
	// uid is that of an owner.
	uid string
	id  object.ID
}

// role says how the object of a link stands to its uid.
type role int

const (
	// dependent has a reference to the uid.
	dependent role = iota
	// blocker has a reference to the uid with blockOwnerDeletion.
	blocker
	// waiter has the uid, and is being deleted in the foreground.
	waiter
)

func newLinks() *btree.BTreeG[link] {
	return btree.NewG(treeDegree, func(a, b link) bool {
		if order := cmp.Or(cmp.Compare(a.role, b.role), strings.Compare(a.uid, b.uid)); order != 0 {
			return order < 0
		}
		return a.id.Compare(b.id) < 0
	})
}

func linksOf(id object.ID, obj object.Map) (links []link) {
	for _, reference := range ownersOf(id, obj) {
		links = append(links, link{dependent, reference.String("uid"), id})
		if blocks(reference) {
			links = append(links, link{blocker, reference.String("uid"), id})
		}
	}
	if waitsWith(obj, metav1.FinalizerDeleteDependents) {
		links = append(links, link{waiter, uidOf(obj), id})
	}
	return links
}

// relink brings the index up to date with a change, and forgets the tasks about an object that went.
func (s *state) relink(id object.ID, old, next object.Map) {
	for _, l := range linksOf(id, old) {
		s.links.Delete(l)
	}
	for _, l := range linksOf(id, next) {
		s.links.ReplaceOrInsert(l)
	}
	if next == nil {
		for j := range jobCount {
			s.stalled.Delete(task{j, id})
		}
	}
}

// linked returns, in order, the objects that have a role towards a uid.
func (r *reader) linked(as role, uid string) []object.ID {
	if as != waiter && uid != "" {
		r.learn(inside.Question{Owner: uid})
	}
	return ask(r.store, &r.reads, func(s *state) (found []object.ID) {
		for _, l := range ascendWhile(s.links, link{role: as, uid: uid}, func(l link) bool { return l.role == as && l.uid == uid }) {
			found = append(found, l.id)
		}
		return found
	}, slices.Equal)
}

// ownersOf returns the references that the garbage collector sees. It does not watch Events.
func ownersOf(id object.ID, obj object.Map) []object.Map {
	if wellknown.IsEvent(id.GroupKind) {
		return nil
	}
	return obj.Maps("metadata", "ownerReferences")
}

func blocks(reference object.Map) bool { return reference.Bool("blockOwnerDeletion") }

func uidOf(obj object.Map) string { return obj.String("metadata", "uid") }

func isBeingDeleted(obj object.Map) bool { return obj.Has("metadata", "deletionTimestamp") }

func hasFinalizer(obj object.Map, name string) bool {
	return slices.Contains(obj.Strings("metadata", "finalizers"), name)
}

// waitsWith reports whether a finalizer holds a deleted object.
func waitsWith(obj object.Map, finalizer string) bool {
	return isBeingDeleted(obj) && hasFinalizer(obj, finalizer)
}
