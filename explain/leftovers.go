package explain

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// offerToClear offers to remove what the merge keeps beside a fault although the manifest lacks it,
// such as a value beside a new valueFrom. It returns what turned out to be in the way.
func (s *wayOut) offerToClear(ctx context.Context) []*field {
	for _, leftovers := range s.leftovers() {
		if s.clear(ctx, leftovers) {
			return leftovers
		}
	}
	return nil
}

func (s *wayOut) clear(ctx context.Context, leftovers []*field) (worked bool) {
	w, name := s.write, listed(pathsOf(leftovers))
	if s.offers(SetNull, leftovers) && w.engine != ServerSide {
		nulling := &attempt{summary: "set " + name + " to null in the manifest", manifest: edited(w.sent, leftovers, null)}
		worked = s.offer(ctx, option{action: SetNull, attempt: nulling, treated: leftovers})
	}
	patches := func(summary string, operations []any) bool {
		patch := display.Compact(operations)
		return operations != nil && s.offer(ctx, option{action: PatchOut, treated: leftovers, attempt: &attempt{
			summary: summary, manifest: w.sent, commands: []string{w.patchCommand(patch)},
			prepare: w.patching(types.JSONPatchType, patch, wellknown.KubectlPatch),
		}})
	}
	// Alone, the removal may be refused too, or be undone by a default.
	summary := "first remove " + name + " with a patch"
	return s.offers(PatchOut, leftovers) &&
		(patches(summary, removal(leftovers)) || patches(summary+" that also writes what takes its place", s.exchange(leftovers))) || worked
}

// leftovers returns the sets of fields that may be in the way, the nearest to a fault first.
func (s *wayOut) leftovers() (sets [][]*field) {
	if s.write.before == nil || s.judged == nil {
		return nil
	}
	judged := stored(s.write.rootType(), s.judged)
	var parents []*field
	for _, fault := range s.named {
		parents = append(parents, fault.field)
	}
	for height := range 3 {
		var all, next []*field
		for _, parent := range parents {
			// Around a fault, an object's spec is too wide to look in.
			if parent.parent == nil || height > 0 && parent.parent.is() {
				continue
			}
			if next = append(next, parent.parent); len(s.changedIn(parent)) == 0 {
				continue
			}
			for _, f := range parent.parts() {
				stays := f.before.filled() && judged.at(f.path(), s.write.engine).before.present
				if stays && !f.sent.filled() && !f.isKey() && !isBookkeeping(f) && (height > 0 || f.ownedBy(byAnyone)) && !slices.Contains(all, f) {
					all = append(all, f)
				}
			}
		}
		for _, f := range all[:min(len(all), maxSeparateReplays)] {
			sets = append(sets, []*field{f})
		}
		if len(all) > 1 && len(s.named) > 1 {
			sets = append(sets, all)
		}
		parents = next
	}
	return sets
}

// exchange returns the JSON patch that gives the leftovers' parents their merged values, without the
// leftovers. It is nil if that would spell out a Secret, or a whole spec.
func (s *wayOut) exchange(leftovers []*field) (operations []any) {
	if s.write.secret || leftovers[0].parent.parent.is() {
		return nil
	}
	result := stored(s.write.rootType(), edited(s.judged, leftovers, absent))
	var parents []*field
	for _, f := range leftovers {
		if parent := f.parent; !slices.Contains(parents, parent) {
			parents = append(parents, parent)
			operations = append(operations, replacement(parent, result.at(parent.path(), s.write.engine).before.value)...)
		}
	}
	return operations
}
