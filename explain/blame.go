package explain

import (
	"context"
	"slices"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
)

// maxBlameReplays bounds each search for the fields that a refusal is due to.
const maxBlameReplays = 48

// smallestUndo returns changes whose undoing gets the object accepted, and none of which can be
// spared. It prefers those that the server named, and returns nil if it finds no such set.
func (s *wayOut) smallestUndo(ctx context.Context) []*field {
	var named, all []*field
	seen := map[string]bool{}
	for _, c := range s.changes {
		unit := c.unit
		if slices.ContainsFunc(s.faults, func(f fault) bool { return c.leaf.isIn(f.field) }) && !slices.Contains(named, unit) {
			named = append(named, unit)
		}
		if !seen[unit.String()] {
			all, seen[unit.String()] = append(all, unit), true
		}
	}
	replays := 0
	cures := func(fields []*field) bool {
		replays++
		return replays <= maxBlameReplays && s.accepts(ctx, s.undone(fields))
	}
	for _, suspects := range slices.CompactFunc([][]*field{named, all}, slices.Equal) {
		// What the manifest declares comes first, and so is kept before what the server derives from it.
		suspects = slices.Concat(
			slices.DeleteFunc(slices.Clone(suspects), func(f *field) bool { return !f.sent.present }),
			slices.DeleteFunc(slices.Clone(suspects), func(f *field) bool { return f.sent.present }))
		if len(suspects) > 0 && cures(suspects) {
			if needed := fewest(nil, suspects, cures); replays <= maxBlameReplays {
				return needed
			}
			s.gaveUp = true
		}
	}
	return nil
}

// fewest returns a part of suspects that cures together with given, and has nothing to spare. All of
// them together do cure. Halving takes few replays where few are to blame.
func fewest[T any](given, suspects []T, cures func([]T) bool) []T {
	if len(suspects) == 1 {
		return suspects
	}
	left, right := suspects[:len(suspects)/2], suspects[len(suspects)/2:]
	if cures(slices.Concat(given, left)) {
		return fewest(given, left, cures)
	}
	right = fewest(slices.Concat(given, left), right, cures)
	if cures(slices.Concat(given, right)) {
		return right
	}
	return slices.Concat(fewest(slices.Concat(given, right), left, cures), right)
}

// blame moves the faults to the changes that have to be undone. Where the server names a field that
// it derives, as it does clusterIPs from clusterIP, the manifest's own field is added.
func (s *wayOut) blame(undo []*field) {
	s.narrow(func(named *field) []*field {
		return slices.DeleteFunc(slices.Clone(undo), func(f *field) bool { return !f.isIn(named) })
	})
	overlaps := func(known fault) bool {
		return slices.ContainsFunc(undo, func(f *field) bool { return f.isIn(known.field) || known.field.isIn(f) })
	}
	if !slices.ContainsFunc(s.faults, overlaps) {
		for _, f := range undo {
			s.faults = append(s.faults, fault{f, "its change is what leads to the refusal of " + s.faults[0].field.String()})
		}
	}
}

func (s *wayOut) undone(fields []*field) object.Map { return edited(s.write.sent, fields, live) }

// dispensable returns the innermost fields below one, without any one of which the object is accepted.
func (s *wayOut) dispensable(ctx context.Context, outer *field) []*field {
	replays := 0
	var search func(f *field) []*field
	search = func(f *field) (found []*field) {
		for _, child := range f.parts() {
			// Without a label, a policy may only have lost sight of the object.
			if child.sent.present && !child.under("metadata") && !child.is("apiVersion") && !child.is("kind") {
				found = append(found, search(child)...)
			}
		}
		if len(found) > 0 || f == outer || !canBeDropped(f) {
			return found
		}
		if replays++; replays <= maxBlameReplays && s.accepts(ctx, edited(s.write.sent, []*field{f}, absent)) {
			return []*field{f}
		}
		return nil
	}
	return search(outer)
}

// canBeDropped reports whether deleting a field from the manifest leaves the same object and items.
func canBeDropped(f *field) bool {
	_, named := f.step.Field()
	if !named || f.isSection() {
		return false
	}
	return f.sent.present && !f.isKey() && !f.is("metadata", "name") && !f.is("metadata", "namespace") && (f.member == nil || !f.member.Required)
}

// isSection reports whether the field is a top-level map, such as spec, that the manifest fills.
func (f *field) isSection() bool {
	return f.parent != nil && f.parent.is() && len(object.AsMap(f.sent.value)) > 0
}

// parts returns the entries of a map or the items of a list with keys, in the order of the object.
func (f *field) parts() []*field {
	children := f.entries()
	if list := f.keyedType(StrategicMerge); list != nil && !f.duplicateKey {
		children, _ = f.items(list)
	}
	parts := make([]*field, len(children))
	for i := range children {
		parts[i] = f.at(fieldset.Path{children[i].step}, StrategicMerge)
	}
	return parts
}
