package explain

import (
	"context"
	"slices"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
)

// inventory is a controller's list of its objects, which shows whether a plan has the right inputs.
type inventory struct {
	// existing are the items that the controller has seen live.
	items, existing []Ref
	noneLive        bool
	// undumped are the items that a dump and the manifests both lack.
	undumped []Ref
}

// beingDeleted names the doubt about a Kustomization or Application that syncs no more.
const beingDeleted = "being-deleted"

func refAt(gvk runtimeschema.GroupVersionKind, key types.NamespacedName) Ref {
	return refOf(applyset.Result{GVK: gvk, Key: key})
}

func (v *inventory) add(gvk runtimeschema.GroupVersionKind, key types.NamespacedName, exists bool) {
	if v.items = append(v.items, refAt(gvk, key)); exists {
		v.existing = append(v.existing, refAt(gvk, key))
	}
}

// weigh notes what the plan's cluster lacks of the inventory.
func (v *inventory) weigh(ctx context.Context, p *planner, manifests manifestIndex) {
	isLive := func(r Ref) bool {
		return read(ctx, p.origin, runtimeschema.FromAPIVersionAndKind(r.APIVersion, r.Kind), r.id().Key()) != nil
	}
	v.noneLive = len(v.existing) > 0 && !slices.ContainsFunc(v.existing, isLive)
	if p.known == fromDump {
		v.undumped = slices.DeleteFunc(slices.Clone(v.items), func(r Ref) bool { return manifests[r.id()] != nil || isLive(r) })
	}
}

// doubts takes the number of manifests, usable or not.
func (v *inventory) doubts(prunes bool, manifests int) (doubts []Unchecked) {
	if v.noneLive {
		doubts = append(doubts, Unchecked{Name: "inventory-absent", Reason: "none of the objects in the inventory is live, so these may be the objects of another cluster"})
	}
	if prunes && len(v.undumped) > 0 {
		doubts = append(doubts, Unchecked{Name: "inventory-not-dumped", Objects: v.undumped,
			Reason: "the dump lacks objects that are in the inventory and not among the manifests; they are pruned if they exist"})
	}
	if prunes && len(v.items) > 0 && manifests == 0 {
		doubts = append(doubts, Unchecked{Name: "empty-manifest",
			Reason: "the manifests are empty, so all of the inventory is to be pruned; that is wrong if the command that built them failed"})
	}
	return doubts
}
