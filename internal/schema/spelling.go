package schema

import (
	"maps"
	"slices"
	"strings"
)

// Meant returns the field that an unknown name probably stands for, or "": one that differs in
// case, or else by one slip of the hand.
func (t *Type) Meant(name string) (meant string) {
	if t == nil {
		return ""
	}
	const shortest = 4 // below it, most words are one slip apart
	name = strings.ToLower(name)
	for _, known := range slices.Sorted(maps.Keys(t.Fields)) {
		switch lower := strings.ToLower(known); {
		case lower == name:
			return known
		case meant == "" && len(name) >= shortest && oneSlipApart(lower, name):
			meant = known
		}
	}
	return meant
}

// oneSlipApart reports whether a letter was added, left out, changed, or swapped with its neighbour.
func oneSlipApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
