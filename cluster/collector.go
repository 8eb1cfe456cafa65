package cluster

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/cluster/internal/admission"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/warning"
)

// This file is the garbage collector. Like the real one, it looks at an object only when a change
// gives it reason to. So a dependent that is added to an owner that already waits stays for a while.

func (c *controllers) noticeOwnership(change inside.Change) {
	reads := c.reads()
	before, after := ownersOf(change.ID, change.Old), ownersOf(change.ID, change.New)
	starts := func(finalizer string) bool {
		return waitsWith(change.New, finalizer) && !waitsWith(change.Old, finalizer)
	}
	switch {
	case change.New == nil:
		c.removed[uidOf(change.Old)] = change.ID
		c.add(collect, reads.linked(dependent, uidOf(change.Old))...)
	case starts(metav1.FinalizerOrphanDependents):
		c.add(orphanDependents, change.ID)
	case starts(metav1.FinalizerDeleteDependents):
		c.add(collect, reads.linked(dependent, uidOf(change.New))...)
		c.add(collect, change.ID)
	}
	had, has := byUID(before), byUID(after)
	for _, reference := range before {
		if uid := reference.String("uid"); change.New == nil || blocks(reference) && !blocks(has[uid]) {
			c.add(collect, reads.linked(waiter, uid)...)
		}
	}
	if change.Cause != (object.ID{}) {
		return // a hook that gave each of the controllers' writes a new owner would keep them busy for ever
	}
	for _, reference := range after {
		if had[reference.String("uid")] != nil {
			continue
		}
		owner, state := c.findOwner(change.ID, reference)
		if state == ownerGone || state == ownerUnserved {
			c.add(collect, change.ID)
		}
		if state == ownerGone {
			warning.Add(c.ctx, "%s names the owner %s with uid %s, and there is no such object; the garbage collector deletes an object that has no owner left",
				change.ID, owner, reference.String("uid"))
		}
	}
}

func byUID(references []object.Map) map[string]object.Map {
	found := make(map[string]object.Map, len(references))
	for _, reference := range references {
		found[reference.String("uid")] = reference
	}
	return found
}

// ownerState is what the collector finds at the end of a reference.
type ownerState int

const (
	ownerStays ownerState = iota
	ownerGone
	// ownerWaits is being deleted in the foreground.
	ownerWaits
	// ownerUnserved has a kind or a version that is not served.
	ownerUnserved
	// ownerOutOfReach is namespaced, and its dependent is not.
	ownerOutOfReach
)

func (c *controllers) findOwner(of object.ID, reference object.Map) (object.ID, ownerState) {
	reads := c.reads()
	gvk := runtimeschema.FromAPIVersionAndKind(reference.String("apiVersion"), reference.String("kind"))
	key, uid := types.NamespacedName{Namespace: of.Namespace, Name: reference.String("name")}, reference.String("uid")
	id, clusterWide := object.NewID(gvk.GroupKind(), key), object.ID{GroupKind: gvk.GroupKind(), Name: key.Name}
	switch kind, err := findKind(reads.catalog(), gvk); {
	case err == nil && kind.Namespaced && of.Namespace == "":
		return id, ownerOutOfReach
	case err == nil:
		id = keyOf(kind, key)
	case len(reads.catalog().Versions(id.GroupKind)) > 0:
		return id, ownerUnserved
	case c.removed[uid] == id || c.removed[uid] == clusterWide: // it went with its definition
		return c.removed[uid], ownerGone
	case reads.knowsAllKinds():
		return id, ownerUnserved
	case reads.get(clusterWide).exists(): // a dump that lacks the definition may have the owner
		id = clusterWide
	}
	switch owner, presence := reads.lookUp(id); {
	case presence == admission.Unknown:
		return id, ownerStays
	case presence == admission.Absent, cmp.Or(uidOf(owner.content), uid) != uid: // a dump written by hand may have no UIDs
		return id, ownerGone
	case waitsWith(owner.content, metav1.FinalizerDeleteDependents):
		return id, ownerWaits
	default:
		return id, ownerStays
	}
}

// collect deletes an object that no owner keeps, and otherwise drops its references to those that go.
func (c *controllers) collect(stored *record) error {
	if waitsWith(stored.content, metav1.FinalizerDeleteDependents) {
		return c.awaitDependents(stored)
	}
	if isBeingDeleted(stored.content) {
		return nil
	}
	var kept []any
	var cause object.ID
	var awaited bool
	for _, reference := range ownersOf(stored.key, stored.content) {
		switch owner, state := c.findOwner(stored.key, reference); state {
		case ownerUnserved:
			return errUnservedOwner
		case ownerOutOfReach:
			return nil
		case ownerStays:
			kept = append(kept, map[string]any(reference))
		case ownerGone, ownerWaits:
			// An owner that goes in this call is a better reason than one that went long ago.
			if _, went := c.removed[reference.String("uid")]; went || state == ownerWaits || cause == (object.ID{}) {
				cause = owner
			}
			awaited = awaited || state == ownerWaits
		}
	}
	switch {
	case cause == object.ID{}:
		return nil
	case len(kept) > 0:
		return c.setMetadata(stored, "ownerReferences", kept, cause)
	case awaited && len(c.reads().linked(dependent, uidOf(stored.content))) > 0:
		return c.deleteInForeground(stored, cause)
	case hasFinalizer(stored.content, metav1.FinalizerOrphanDependents):
		return c.delete(stored, metav1.DeletePropagationOrphan, cause)
	case hasFinalizer(stored.content, metav1.FinalizerDeleteDependents):
		return c.delete(stored, metav1.DeletePropagationForeground, cause)
	default:
		return c.delete(stored, metav1.DeletePropagationBackground, cause)
	}
}

// deleteInForeground passes a foreground deletion down. If a dependent already waits, the owners may
// form a cycle, so the object first stops blocking its own.
func (c *controllers) deleteInForeground(stored *record, cause object.ID) error {
	reads := c.reads()
	if slices.ContainsFunc(reads.linked(dependent, uidOf(stored.content)), c.waits) {
		if err := c.setMetadata(stored, "ownerReferences", c.unblocked(stored), cause); err != nil {
			return err
		}
		if uid := uidOf(stored.content); uidOf(reads.get(stored.key).content) != uid {
			return errOvertaken
		}
		stored = reads.get(stored.key)
	}
	return c.delete(stored, metav1.DeletePropagationForeground, cause)
}

func (c *controllers) waits(id object.ID) bool {
	return waitsWith(c.reads().get(id).content, metav1.FinalizerDeleteDependents)
}

// unblocked returns an object's references without blockOwnerDeletion. A custom resource takes no
// strategic merge patch, and the one that it gets instead sets the field in all of them.
func (c *controllers) unblocked(stored *record) (references []any) {
	kind, err := findKind(c.reads().catalog(), runtimeschema.FromAPIVersionAndKind(stored.content.String("apiVersion"), stored.key.Kind))
	for _, reference := range ownersOf(stored.key, stored.content) {
		if reference = maps.Clone(reference); blocks(reference) || err != nil || kind.Custom != nil {
			reference["blockOwnerDeletion"] = false
		}
		references = append(references, map[string]any(reference))
	}
	return references
}

// awaitDependents lets an owner go once nothing blocks it.
func (c *controllers) awaitDependents(owner *record) error {
	blockers := c.reads().linked(blocker, uidOf(owner.content))
	if len(blockers) == 0 {
		return c.dropFinalizer(owner, metav1.FinalizerDeleteDependents)
	}
	for _, id := range blockers {
		if !c.waits(id) {
			c.add(collect, id)
		}
	}
	return nil
}

// orphanDependents takes an owner out of its dependents, and then lets it go.
func (c *controllers) orphanDependents(owner *record) error {
	if !waitsWith(owner.content, metav1.FinalizerOrphanDependents) {
		return nil
	}
	var failures []error
	for _, id := range c.reads().linked(dependent, uidOf(owner.content)) {
		stored := c.reads().get(id)
		references := ownersOf(id, stored.content)
		var kept []any
		for _, reference := range references {
			if reference.String("uid") != uidOf(owner.content) {
				kept = append(kept, map[string]any(reference))
			}
		}
		if len(kept) < len(references) {
			failures = append(failures, c.setMetadata(stored, "ownerReferences", kept, owner.key))
		}
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	return c.dropFinalizer(owner, metav1.FinalizerOrphanDependents)
}

func (c *controllers) dropFinalizer(stored *record, name string) error {
	var kept []any
	for _, other := range stored.content.Strings("metadata", "finalizers") {
		if other != name {
			kept = append(kept, other)
		}
	}
	return c.setMetadata(stored, "finalizers", kept, stored.key)
}
