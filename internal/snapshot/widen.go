package snapshot

import (
	"math"
	"slices"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// This file turns many questions about one kind into one list, where that is less work.

const (
	// manyQuestions is where a list is first tried.
	manyQuestions = 8
	// listedPerRequest is how many objects of a list cost as much as one request. Definitions are large.
	listedPerRequest, definitionsPerRequest = 20, 3
)

var secretKind = runtimeschema.GroupKind{Kind: "Secret"}

// demand is what a list would save.
type demand struct {
	// questions are those that it would answer.
	questions int
	// namespaces are where they were asked.
	namespaces map[string]bool
	// size is how many objects it is known to have. It is MaxInt if it failed.
	size int
}

// widerThan returns the lists that would answer a question, the widest first. No Secret is read
// that was not asked for.
func widerThan(q inside.Question) []object.ID {
	if q.GroupKind == secretKind {
		return nil
	}
	scopes := slices.DeleteFunc(scopesOf(q.ID), func(scope object.ID) bool { return scope == q.ID })
	slices.Reverse(scopes)
	return scopes
}

func (s *Snapshot) count(q inside.Question) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, scope := range widerThan(q) {
		if s.demand[scope] == nil {
			s.demand[scope] = &demand{namespaces: map[string]bool{}}
		}
		s.demand[scope].questions++
		s.demand[scope].namespaces[q.Namespace] = true
	}
}

// worth returns how many objects a list may have and still pay, or 0 if it is not worth a try.
func (s *Snapshot) worth(scope object.ID, q inside.Question) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.demand[scope]
	if _, settled := s.settled(q); settled || d == nil || s.failure != nil || d.questions < manyQuestions ||
		scope.Namespace != q.Namespace && len(d.namespaces) < manyQuestions {
		return 0
	}
	most := d.questions * listedPerRequest
	if scope.GroupKind == definitionKind {
		most = d.questions * definitionsPerRequest
	}
	if most < d.size {
		return 0
	}
	return most
}

// widen tries the lists that are worth it. One that fails is no gap: the question is then asked as it is.
func (s *Snapshot) widen(q inside.Question) {
	for _, scope := range widerThan(q) {
		if s.worth(scope, q) == 0 {
			continue
		}
		whole := inside.Question{ID: scope}
		s.once("try", whole, func() {
			most := s.worth(scope, q)
			if most == 0 {
				return
			}
			listed, err := s.server.List(s.resourceOf(scope.GroupKind), Query{Namespace: scope.Namespace, Most: most})
			s.mu.Lock()
			defer s.mu.Unlock()
			switch s.keep(listed.Objects...); {
			case err != nil:
				s.demand[scope].size = math.MaxInt
			case listed.Left > 0:
				s.demand[scope].size = max(len(listed.Objects)+listed.Left, 2*most)
			default:
				s.asked[whole] = nil
			}
		})
	}
}
