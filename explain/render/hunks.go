package render

import (
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// mostSearches bounds the work on one pair of sequences. A search finds about a hundred edits.
const mostSearches = 200

// edits returns the stretches in which b differs from a, in order. They always hold every difference.
// Past mostSearches they may hold equal items too.
func edits(a, b []string) []lcs.Diff {
	// An item that only one side has needs no search, and most changed lines are such.
	sharedA, indexA := alsoIn(a, b)
	sharedB, indexB := alsoIn(b, a)
	searches := mostSearches
	found := search(sharedA, sharedB, lcs.Diff{End: len(sharedA), ReplEnd: len(sharedB)}, &searches)

	var all []lcs.Diff
	var i, j int // in the shared items
	var next lcs.Diff
	match := func(inA, inB int) {
		if next.End, next.ReplEnd = inA, inB; next.Start < inA || next.ReplStart < inB {
			all = append(all, next)
		}
		next = lcs.Diff{Start: inA + 1, ReplStart: inB + 1}
	}
	for _, edit := range append(found, lcs.Diff{Start: len(sharedA)}) {
		for ; i < edit.Start; i, j = i+1, j+1 {
			match(indexA[i], indexB[j])
		}
		i, j = edit.End, edit.ReplEnd
	}
	match(len(a), len(b))
	return all
}

// alsoIn returns the items that other has too, and where they stand.
func alsoIn(items, other []string) (shared []string, indices []int) {
	has := make(map[string]bool, len(other))
	for _, item := range other {
		has[item] = true
	}
	for i, item := range items {
		if has[item] {
			shared, indices = append(shared, item), append(indices, i)
		}
	}
	return shared, indices
}

// search narrows an edit down. Package lcs gives up at a fixed depth and calls the rest one edit, so
// a long one is searched again.
func search(a, b []string, whole lcs.Diff, searches *int) (found []lcs.Diff) {
	*searches--
	for _, edit := range lcs.DiffLines(a[whole.Start:whole.End], b[whole.ReplStart:whole.ReplEnd]) {
		edit = lcs.Diff{
			Start: whole.Start + edit.Start, End: whole.Start + edit.End,
			ReplStart: whole.ReplStart + edit.ReplStart, ReplEnd: whole.ReplStart + edit.ReplEnd,
		}
		if edit != whole && *searches > 0 && min(edit.End-edit.Start, edit.ReplEnd-edit.ReplStart) > 1 {
			found = append(found, search(a, b, edit, searches)...)
		} else {
			found = append(found, edit)
		}
	}
	return found
}

// hunk is some edits that are near each other. Its own bounds take in the context around them.
type hunk struct {
	lcs.Diff
	edits []lcs.Diff
}

// hunks gathers the edits from a to b, with so many equal items before and after.
func hunks(a, b []string, context int) []hunk {
	if slices.Equal(a, b) {
		return nil
	}
	var all []hunk
	for _, edit := range edits(a, b) {
		if len(all) == 0 || edit.Start-context > all[len(all)-1].End {
			lead := min(context, edit.Start)
			all = append(all, hunk{Diff: lcs.Diff{Start: edit.Start - lead, ReplStart: edit.ReplStart - lead}})
		}
		last, trail := &all[len(all)-1], min(context, len(a)-edit.End)
		last.End, last.ReplEnd, last.edits = edit.End+trail, edit.ReplEnd+trail, append(last.edits, edit)
	}
	return all
}

// walk visits a hunk in order: each equal item, and each edit with what goes and what comes.
func (h hunk) walk(a, b []string, equal func(item string), edited func(gone, come []string)) {
	at := h.Start
	for _, edit := range h.edits {
		for _, item := range a[at:edit.Start] {
			equal(item)
		}
		edited(a[edit.Start:edit.End], b[edit.ReplStart:edit.ReplEnd])
		at = edit.End
	}
	for _, item := range a[at:h.End] {
		equal(item)
	}
}
