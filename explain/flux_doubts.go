package explain

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubeapply/kubeapply/internal/fluxrules"
	"github.com/kubeapply/kubeapply/internal/object"
)

// This file says what a plan for Flux may miss.

// withOwnRecords adds nothing, since the inventory is in a status. It notes what doubts need to know of the cluster.
func (x *fluxApplier) withOwnRecords(ctx context.Context, p *planner, explanations []*explanation) []*explanation {
	for _, r := range x.Options.Inventory {
		x.settings.inventory.add(r.GVK, r.Key, x.FromLive)
	}
	x.settings.inventory.weigh(ctx, p, indexed(x.manifests, ""))
	x.settings.labelled = x.FromLive && len(x.Options.Inventory) == 0 && slices.ContainsFunc(explanations, func(e *explanation) bool {
		return fluxrules.Owns(x.Options.Namespace, x.Options.Name, read(ctx, p.origin, e.result.GVK, e.result.Key))
	})
	if slices.ContainsFunc(explanations, func(e *explanation) bool { return e.Outcome == Refused && e.result.Sent != nil }) {
		x.settings.unreached = len(x.manifests.Objects) - len(explanations)
	}
	return explanations
}

func (x *fluxApplier) doubts() []Unchecked {
	doubts := slices.Concat(x.settingsNotRun(), x.unbuildable())
	add := func(applies bool, name, reason string) {
		if applies {
			doubts = append(doubts, Unchecked{Name: name, Reason: reason})
		}
	}
	s, hasInventory := x.settings, len(x.Options.Inventory)+len(x.settings.encrypted) > 0
	add(s.spec.Bool("suspend"), "", "the Kustomization is suspended, so none of this happens until it is resumed")
	add(s.deleted, beingDeleted, "the Kustomization is being deleted, so Flux applies none of this, and may delete all of its objects")
	add(s.unreached > 0, "", "Flux stops at the first failure and prunes nothing, so the report lacks "+countOf(int64(s.unreached), "other object"))
	add(s.labelled && !hasInventory, "no-inventory",
		"live objects have the Kustomization's labels, and it has no status.inventory, so the plan misses what is pruned; take it from the cluster, not from Git")
	return append(doubts, s.inventory.doubts(x.Options.Prune, len(x.manifests.Objects)+len(x.manifests.Errors)+len(s.encrypted))...)
}

// settingsNotRun names the fields of the Kustomization with which Flux changes the manifests.
func (x *fluxApplier) settingsNotRun() (doubts []Unchecked) {
	for _, setting := range []struct{ name, what string }{
		{"postBuild", "its variable substitution is not run"},
		{"decryption", "nothing is decrypted, and an encrypted object is left out"},
		{"patches", "they are not applied"},
		{"images", "no image is replaced"},
		{"components", "they are not built"},
		{"targetNamespace", "each object is put there, but no reference to a namespace and no Namespace's name is changed"},
		{"namePrefix", "no name is changed"},
		{"nameSuffix", "no name is changed"},
		{"buildMetadata", "its annotations and labels are not added"},
		{"patchesStrategicMerge", "they are not applied"},
		{"patchesJson6902", "they are not applied"},
	} {
		if object.IsZero(x.settings.spec[setting.name]) {
			continue
		}
		doubt := Unchecked{Name: "spec." + setting.name, Reason: fmt.Sprintf("the Kustomization has spec.%s, and %s", setting.name, setting.what)}
		if setting.name == "decryption" {
			doubt.Objects = x.settings.encrypted
		} else {
			doubt.Reason += "; accept this if the manifests are the output of flux build kustomization"
		}
		doubts = append(doubts, doubt)
	}
	return doubts
}

// unbuildable catches manifests that never reach Flux's apply, because Kustomize refuses them first.
func (x *fluxApplier) unbuildable() []Unchecked {
	seen := map[object.ID]bool{}
	for _, obj := range x.manifests.Objects {
		id := contentOf(obj.Unstructured).ID()
		if seen[id] || id.Name == "" {
			return []Unchecked{{Name: "kustomize-build", Reason: fmt.Sprintf(
				"%s has no name or is there twice, so Flux's build would fail before anything is applied", object.Name(contentOf(obj.Unstructured)))}}
		}
		seen[id] = true
	}
	return nil
}
