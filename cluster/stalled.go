package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/google/btree"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/warning"
)

// A real controller tries a failed task again and again. Here the task is kept in the store, and is
// tried again after a write that may have removed the obstacle: one to the object itself, or to
// what configures admission or defines a kind.

const policyGroup = "admissionregistration.k8s.io"

func mayEndStalls(id object.ID) bool {
	return id.Group == policyGroup || id.GroupKind == definitionKind || id.GroupKind == namespaceKind
}

func newStalled() *btree.BTreeG[task] {
	return btree.NewG(treeDegree, func(a, b task) bool { return cmp.Or(a.id.Compare(b.id), cmp.Compare(a.job, b.job)) < 0 })
}

func (c *controllers) stall(t task, failure error) {
	c.cluster.store.edit(func(s *state) {
		s.stalled.ReplaceOrInsert(t)
	})
	if !errors.Is(failure, errUnservedOwner) {
		c.tell(t, fmt.Sprintf("%s: %v", t.failed(), failure))
	}
}

// tell gives the caller at most one warning about a task.
func (c *controllers) tell(t task, text string) {
	if !c.told[t] {
		c.told[t] = true
		warning.Add(c.ctx, "%s", text)
	}
}

func (t task) failed() string {
	switch t.job {
	case makeDefaultAccount:
		return fmt.Sprintf("%s gets no default ServiceAccount", t.id)
	case emptyNamespace:
		return fmt.Sprintf("%s cannot be emptied", t.id)
	case standIn:
		return fmt.Sprintf("the stand-in for the workload controllers cannot finish with %s", t.id)
	default:
		return fmt.Sprintf("the garbage collector cannot finish with %s", t.id)
	}
}

// stalled returns the failed tasks about an object, or all for the zero ID.
func (r *reader) stalled(about object.ID) []task {
	return ask(r.store, &r.reads, func(s *state) []task {
		return ascendWhile(s.stalled, task{id: about}, func(t task) bool { return about == object.ID{} || t.id == about })
	}, slices.Equal)
}

func (c *controllers) retry(stalled []task) {
	for _, t := range stalled {
		c.cluster.store.edit(func(s *state) {
			s.stalled.Delete(t)
		})
		c.add(t.job, t.id)
	}
}
