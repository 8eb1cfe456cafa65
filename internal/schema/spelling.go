package schema

import (
	"maps"
	"slices"
	"strings"
)

// MaxTypos is the most edits by which a name is ever taken for another.
const MaxTypos = 2

// Closest returns the first of the candidates that is nearest to a name, or zero if all are more than
// mostTypos away. A short name is allowed fewer, or it would be taken for every other short name.
func Closest[T any](candidates []T, name string, mostTypos int, distance func(candidate T, name string) int) (best T) {
	least := min(len(name)/4, mostTypos) + 1
	for _, candidate := range candidates {
		if d := distance(candidate, name); d < least {
			best, least = candidate, d
		}
	}
	return best
}

// Meant returns the field that an unknown name probably stands for, or "": one that differs in
// case, or else by one slip of the hand.
func (t *Type) Meant(name string) string { return t.ClosestField(name, 1) }

// ClosestField is [Closest] among the names of t's fields. t may be nil.
func (t *Type) ClosestField(name string, mostTypos int) string {
	if t == nil {
		return ""
	}
	return Closest(slices.Sorted(maps.Keys(t.Fields)), name, mostTypos, func(field, name string) int {
		return EditDistance(strings.ToLower(name), strings.ToLower(field))
	})
}

// EditDistance counts the insertions, deletions, changes and swaps of neighbours that turn a into
// b. It stops counting just beyond MaxTypos.
func EditDistance(a, b string) int { return editsWithin(a, b, MaxTypos) }

func editsWithin(a, b string, limit int) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	switch {
	case a == "" || b == "":
		return min(len(a)+len(b), limit+1)
	case limit == 0:
		return 1
	}
	least := min(editsWithin(a[1:], b, limit-1), editsWithin(a, b[1:], limit-1), editsWithin(a[1:], b[1:], limit-1))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		least = min(least, editsWithin(a[2:], b[2:], limit-1))
	}
	return least + 1
}
