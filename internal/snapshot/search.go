package snapshot

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/inorder"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// This file finds what a deletion takes along. No API tells that, so every kind is listed.

// ownership is who owns what, in a namespace or in the whole cluster.
type ownership struct {
	dependents map[string][]object.ID
	unread     *inside.Unread
}

// readDependents reads the objects that name an owner. They are in its namespace, if it has one.
func (s *Snapshot) readDependents(uid string) *inside.Unread {
	s.mu.Lock()
	namespace := s.byUID[uid].Namespace
	if s.ownership[namespace] == nil {
		s.ownership[namespace] = sync.OnceValue(func() ownership { return s.readOwnership(namespace) })
	}
	read := s.ownership[namespace]
	s.mu.Unlock()

	found := read()
	s.Expect(found.dependents[uid])
	for _, id := range found.dependents[uid] {
		if _, unread := s.Answer(inside.Question{ID: id}); unread != nil {
			return cmp.Or(found.unread, unread)
		}
	}
	return found.unread
}

func (s *Snapshot) readOwnership(namespace string) ownership {
	found := ownership{dependents: map[string][]object.ID{}}
	found.unread = s.search(inside.SearchDependents, Query{Namespace: namespace, MetadataOnly: true}, func(_ Resource, objects []*unstructured.Unstructured) {
		for _, obj := range objects {
			for _, uid := range ownersOf(obj) {
				found.dependents[uid] = append(found.dependents[uid], object.Map(obj.Object).ID())
			}
		}
	})
	return found
}

// Everything lists each kind in a namespace, or in the whole cluster if that is empty, and returns the
// objects in order. It leaves out Events and the kinds that cannot be deleted, which nobody applies.
// The Unread names the kinds that are missing. See [Snapshot.Err] afterwards.
func (s *Snapshot) Everything(namespace string) ([]*unstructured.Unstructured, *inside.Unread) {
	unread := s.settle(inside.Question{ID: object.ID{Namespace: namespace}}, 0)
	return slices.DeleteFunc(s.Objects(), func(obj *unstructured.Unstructured) bool {
		return namespace != "" && obj.GetNamespace() != namespace
	}), unread
}

func (s *Snapshot) readContents(namespace string) *inside.Unread {
	return s.search(inside.SearchContents, Query{Namespace: namespace}, func(r Resource, objects []*unstructured.Unstructured) {
		s.remember(inside.Question{ID: object.ID{GroupKind: r.GVK().GroupKind(), Namespace: namespace}}, objects, nil)
	})
}

// search lists each kind that a deletion can reach, and gives the answers to take one at a time.
func (s *Snapshot) search(name string, query Query, take func(Resource, []*unstructured.Unstructured)) *inside.Unread {
	var resources []Resource
	for kind := range s.resources {
		// Events have no owners that count, and nobody misses them.
		if r := s.resourceOf(kind); r.takes("list") && r.takes("delete") && (r.Namespaced || query.Namespace == "") && !wellknown.IsEvent(r.GVK().GroupKind()) {
			resources = append(resources, r)
		}
	}
	var mu sync.Mutex
	missed := map[string]error{}
	for _, version := range s.overview.Unavailable { // nothing tells which kinds it has
		missed["the kinds of "+version] = errUnavailable(version)
	}
	inorder.Spread(atOnce, len(resources), func(i int) {
		listed, err := s.server.List(resources[i], query)
		mu.Lock()
		defer mu.Unlock()
		var answered apierrors.APIStatus
		switch {
		case err == nil:
			take(resources[i], listed.Objects)
		case errors.Is(err, ErrVanished), apierrors.IsUnauthorized(err), !errors.As(err, &answered):
			s.fail(err)
		default: // one broken kind of many must not stop every plan that deletes
			missed[resources[i].String()] = err
		}
	})
	if len(missed) == 0 {
		return nil
	}
	unread := &inside.Unread{Verb: "list", Resources: slices.Sorted(maps.Keys(missed)), Namespace: query.Namespace, Search: name}
	var someForbidden bool
	for _, resource := range unread.Resources {
		if err := missed[resource]; apierrors.IsForbidden(err) {
			someForbidden = true
		} else {
			unread.Problem = err.Error()
		}
	}
	if someForbidden && unread.Problem != "" {
		unread.Problem = "the user lacks the right to some; " + unread.Problem
	}
	return unread
}
