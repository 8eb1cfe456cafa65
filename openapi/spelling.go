package openapi

import "strings"

// maxTypos is the most edits by which a name is still taken for another.
const maxTypos = 2

// closest returns the first of the entries whose name is nearest to a lower-case name, or nil.
func closest(entries []*entry, name string) *entry {
	var best *entry
	least := typosAllowed(name) + 1
	for _, e := range entries {
		if distance := e.distance(name); distance < least {
			best, least = e, distance
		}
	}
	return best
}

// typosAllowed keeps a short name from being taken for every other short name.
func typosAllowed(name string) int { return min(len(name)/4, maxTypos) }

func (e *entry) distance(name string) int {
	return min(editDistance(name, strings.ToLower(e.GVK.Kind)), editDistance(name, e.Plural))
}

// editDistance counts the insertions, deletions, changes and swaps of neighbours that turn a into
// b. It stops counting just beyond maxTypos.
func editDistance(a, b string) int { return editsWithin(a, b, maxTypos) }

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
