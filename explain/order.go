package explain

import (
	"slices"
	"strings"
)

// preferred returns the remedies for a value that the manifest and someone else disagree on, in the
// order in which a person most likely wants them. It is nil where the usual one holds, in which the
// manifest lets go of a field that a controller runs.
func preferred(v verdict) []RemedyAction {
	f := v.field
	if v.cause != Conflict && v.cause != Reverted && !v.recurs || v.harmless {
		return nil
	}
	name, _ := f.step.Field()
	// Without one of these, the manifest could not make the object again.
	essential := name == "image" || f.member != nil && f.member.Required
	others := union(f.managers(byOthers), v.rivals)
	byHand := len(others) > 0 && !slices.ContainsFunc(others, func(manager string) bool { return !strings.HasPrefix(manager, "kubectl-") })
	newValue := f.last.filled() && !f.asLastTime()
	switch {
	case f.is("spec", "replicas") && !byHand, !essential && !byHand && !newValue:
		return nil
	case f.asLastTime() || v.cause == Reverted:
		return []RemedyAction{MatchLive, Force, DropField, IgnoreField, HandOver}
	default:
		return []RemedyAction{Force, MatchLive, DropField, IgnoreField, HandOver}
	}
}

func sortRemedies(v verdict, remedies []Remedy) {
	if order := preferred(v); order != nil {
		slices.SortStableFunc(remedies, func(a, b Remedy) int { return slices.Index(order, a.Action) - slices.Index(order, b.Action) })
	}
}
