package snapshot

import (
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation/path"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/inorder"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// atOnce is how many requests one question may have under way.
const atOnce = 16

const notSaved = "the saved file was made for another plan, which did not read that; save it again"

// Answer is of [inside.Source].
func (s *Snapshot) Answer(q inside.Question) ([]*unstructured.Unstructured, *inside.Unread) {
	q, possible := s.normal(q)
	if !possible {
		return nil, nil
	}
	unread := s.settle(q, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.matching(q), unread
}

// Expect reads objects that are about to be asked for: side by side, or by a list where that is quicker.
func (s *Snapshot) Expect(ids []object.ID) {
	var questions []inside.Question
	seen := map[object.ID]bool{}
	for _, id := range ids {
		if q, possible := s.normal(inside.Question{ID: id}); possible && id.Name != "" && !seen[id] {
			seen[id] = true
			if _, settled := s.isSettled(q); !settled {
				questions = append(questions, q)
				s.count(q)
			}
		}
	}
	inorder.Spread(atOnce, len(questions), func(i int) { _ = s.settle(questions[i], 0) }) // the answer is kept
}

// Knows reports whether an object has been read, or found absent.
func (s *Snapshot) Knows(id object.ID) bool {
	unread, settled := s.isSettled(inside.Question{ID: id})
	return settled && unread == nil
}

// normal returns a question as it is kept, or false if no object can answer it.
func (s *Snapshot) normal(q inside.Question) (inside.Question, bool) {
	if q.Kind == "" {
		return q, q.Owner != "" || q.Namespace != ""
	}
	versions := s.resources[q.GroupKind]
	if len(versions) == 0 || !versions[0].takes(verbOf(q)) {
		return q, false
	}
	if !versions[0].Namespaced {
		q.Namespace = ""
	} else if q.Name != "" && q.Namespace == "" {
		return q, false
	}
	return q, len(path.IsValidPathSegmentName(q.Name))+len(path.IsValidPathSegmentName(q.Namespace)) == 0
}

func verbOf(q inside.Question) string {
	if q.Name != "" {
		return "get"
	}
	return "list"
}

func (s *Snapshot) isSettled(q inside.Question) (*inside.Unread, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settled(q)
}

// settle reads what a question needs, if that has not been tried. It adds weight to the demand for its kind.
func (s *Snapshot) settle(q inside.Question, weight int) *inside.Unread {
	if unread, settled := s.isSettled(q); settled {
		return unread
	}
	if s.server == nil {
		return s.unread(q, notSaved)
	}
	if q.Kind != "" {
		if weight > 0 {
			s.count(q)
		}
		s.widen(q)
	}
	s.once("ask", q, func() {
		if _, settled := s.isSettled(q); !settled {
			objects, unread := s.read(q)
			s.remember(q, objects, unread)
		}
	})
	unread, _ := s.isSettled(q)
	return unread
}

// once makes those who ask a question at the same time wait for one answer.
func (s *Snapshot) once(purpose string, q inside.Question, read func()) {
	_, _, _ = s.flights.Do(fmt.Sprintf("%q", []string{purpose, q.Group, q.Kind, q.Namespace, q.Name, q.Labels, q.Owner}), func() (any, error) {
		read()
		return nil, nil // the answer is in the memory
	})
}

func (s *Snapshot) remember(q inside.Question, objects []*unstructured.Unstructured, unread *inside.Unread) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keep(objects...); s.objects[q.ID] == nil {
		s.asked[q] = unread
	}
}

func (s *Snapshot) read(q inside.Question) (objects []*unstructured.Unstructured, unread *inside.Unread) {
	switch err := s.Err(); {
	case err != nil:
		return nil, s.unread(q, err.Error())
	case q.Owner != "":
		return nil, s.readDependents(q.Owner)
	case q.Kind == "":
		return nil, s.readContents(q.Namespace)
	}
	objects, err := s.request(q)
	switch {
	case err == nil:
		return objects, nil
	case apierrors.IsForbidden(err):
		return nil, s.unread(q, "")
	default:
		s.fail(err)
		return nil, s.unread(q, err.Error())
	}
}

func (s *Snapshot) request(q inside.Question) ([]*unstructured.Unstructured, error) {
	resource := s.resourceOf(q.GroupKind)
	if q.Name == "" {
		listed, err := s.server.List(resource, Query{Namespace: q.Namespace, Labels: q.Labels})
		return listed.Objects, err
	}
	obj, err := s.server.Get(resource, q.Key())
	if obj == nil {
		return nil, err
	}
	return []*unstructured.Unstructured{obj}, nil
}

func (s *Snapshot) unread(q inside.Question, problem string) *inside.Unread {
	unread := &inside.Unread{Verb: verbOf(q), Resources: []string{"all kinds"}, Namespace: q.Namespace, Problem: problem}
	switch {
	case q.Owner != "":
		unread.Search = inside.SearchDependents
	case q.Kind == "":
		unread.Search = inside.SearchContents
	default:
		unread.Resources = []string{s.resources[q.GroupKind][0].String()}
	}
	return unread
}
