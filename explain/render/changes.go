package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/explain"
)

const (
	// common is the number of objects from which a change that they share is told apart from their others.
	common = 3
	// longBlock is the number of lines from which a block waits until the shorter ones are told.
	longBlock = 60
	// mostLabelled is how many objects are named for a change of labels or annotations.
	mostLabelled = 3
)

// remark is one thing that is said of an object: a row of findings, or a note.
type remark struct {
	lines []line
	// key is the same for remarks that read the same.
	key             string
	isNote, isLabel bool
}

// block is what is true of one or more objects.
type block struct {
	outcome explain.Outcome
	remarks []remark
	objects []explain.Ref
}

// destroyed shows the objects that are deleted or replaced without a surprise.
func (p *page) destroyed(objects []explain.Object) {
	var blocks []block
	for _, o := range objects {
		shown, folded := p.unsurprising(o.Findings)
		remarks := slices.Concat(p.noteRemarks(o), p.rowRemarks(o, shown))
		if len(folded) > 0 {
			remarks = append(remarks, p.remark(o, func(p *page) { p.folded(1, foldedCauses(folded)) }))
		}
		blocks = append(blocks, block{o.Outcome, remarks, []explain.Ref{o.Ref}})
	}
	limitedBy(p, 0, mergeObjects(blocks), mostEntries, "object", func(b block) int { return len(b.objects) }, p.block)
}

// changes shows what is no surprise. What several objects have in common is said once.
func (p *page) changes(objects []explain.Object) {
	var blocks []block
	var folded []explain.Finding
	created := 0
	for _, o := range objects {
		if isDestroyed(o) || o.Outcome == explain.Refused && !o.Written {
			continue
		}
		b := block{outcome: o.Outcome, objects: []explain.Ref{o.Ref}}
		if o.Outcome == explain.Created && !p.showDefaults {
			created++
		} else {
			shown, routine := p.unsurprising(o.Findings)
			b.remarks, folded = p.rowRemarks(o, shown), append(folded, routine...)
		}
		if !needsAttention(o) {
			b.remarks = append(b.remarks, p.noteRemarks(o)...)
		}
		if len(b.remarks) > 0 || o.Outcome != explain.Unchanged && !needsAttention(o) {
			blocks = append(blocks, b)
		}
	}
	own, shared := splitCommon(blocks)
	blocks = slices.Concat(shared, mergeObjects(own))
	slices.SortStableFunc(blocks, func(a, b block) int { return cmp.Compare(a.rank(), b.rank()) })
	limitedBy(p, 0, blocks, mostEntries, "change", func(b block) int { return len(b.objects) * max(1, len(b.remarks)) }, p.block)

	what := foldedCauses(folded)
	if created > 0 {
		what = strings.TrimPrefix(what+", the fields of "+count(created, "new object"), ", ")
	}
	p.folded(0, what)
}

func (p *page) remark(o explain.Object, show func(*page)) remark {
	lines := p.draw(show)
	return remark{lines: lines, key: string(o.Outcome) + "\n" + asText(lines)}
}

func (p *page) rowRemarks(o explain.Object, findings []explain.Finding) (remarks []remark) {
	for _, row := range p.rows(findings) {
		r := p.remark(o, func(p *page) { p.row(o.Ref, row) })
		r.isLabel = strings.HasPrefix(row[0].Path, ".metadata.labels") || strings.HasPrefix(row[0].Path, ".metadata.annotations")
		if len(r.lines) > 1 && strings.Contains(r.key, showAllFlag) {
			// Rows that are cut may read the same, and differ in what is left out.
			for _, f := range row {
				r.key += string(f.Before) + string(f.After)
			}
		}
		remarks = append(remarks, r)
	}
	return remarks
}

func (p *page) noteRemarks(o explain.Object) (remarks []remark) {
	for _, note := range o.Notes {
		r := p.remark(o, func(p *page) { p.note(note) })
		r.isNote = true
		remarks = append(remarks, r)
	}
	return remarks
}

// splitCommon takes the remarks that many objects share out of their blocks. Those that the same
// objects share make one new block.
func splitCommon(blocks []block) (own, shared []block) {
	holders := map[string][]int{}
	for i, b := range blocks {
		for _, r := range b.remarks {
			holders[r.key] = append(holders[r.key], i)
		}
	}
	var moved []remark
	for i, b := range blocks {
		rest := block{outcome: b.outcome, objects: b.objects}
		for _, r := range b.remarks {
			if len(holders[r.key]) < common {
				rest.remarks = append(rest.remarks, r)
			} else if holders[r.key][0] == i {
				moved = append(moved, r)
			}
		}
		if len(rest.remarks) > 0 || len(b.remarks) == 0 {
			own = append(own, rest)
		}
	}
	for _, remarks := range groupBy(moved, func(r remark) string { return fmt.Sprint(holders[r.key]) }) {
		b := block{remarks: remarks}
		for _, i := range holders[remarks[0].key] {
			b.outcome, b.objects = blocks[i].outcome, append(b.objects, blocks[i].objects...)
		}
		shared = append(shared, b)
	}
	return own, shared
}

// mergeObjects makes one block of those that say the same.
func mergeObjects(blocks []block) (merged []block) {
	says := func(b block) string {
		keys := []string{string(b.outcome)}
		for _, r := range b.remarks {
			keys = append(keys, r.key)
		}
		return strings.Join(keys, "\n")
	}
	for _, group := range groupBy(blocks, says) {
		first := group[0]
		for _, b := range group[1:] {
			first.objects = append(first.objects, b.objects...)
		}
		merged = append(merged, first)
	}
	return merged
}

func (b block) onlyLabels() bool {
	return len(b.remarks) > 0 && !slices.ContainsFunc(b.remarks, func(r remark) bool { return !r.isLabel })
}

// rank puts first what a reviewer most needs to see, and can take in at a glance.
func (b block) rank() int {
	lines := 0
	for _, r := range b.remarks {
		lines += len(r.lines)
	}
	switch {
	case lines >= longBlock:
		return 5
	case b.outcome == explain.Unchanged:
		return 4
	case b.onlyLabels():
		return 3
	case b.outcome == explain.Created:
		return 1
	case b.objects[0].Kind == "CustomResourceDefinition":
		return 2 // a schema's changes are long, and change nothing that runs
	default:
		return 0
	}
}

func (p *page) block(b block) {
	if len(b.objects) == 1 {
		p.header(b.objects[0], b.outcome)
	} else {
		p.add(0, p.paint(strong, count(len(b.objects), "object")+":"), p.prose(string(b.outcome)))
	}
	isNote := func(r remark) bool { return r.isNote }
	show := func(r remark) { p.lines = append(p.lines, r.lines...) }
	// Notes are never left out. They follow the changes, but for an object that is destroyed.
	notes, rows := filter(b.remarks, isNote), slices.DeleteFunc(slices.Clone(b.remarks), isNote)
	destroyed := isDestroyed(explain.Object{Outcome: b.outcome})
	if destroyed {
		limited(p, 1, notes, len(notes), "note", show)
	}
	limited(p, 1, rows, mostRows, "change", show)
	if !destroyed {
		limited(p, 1, notes, len(notes), "note", show)
	}
	switch {
	case len(b.objects) == 1:
	case destroyed || len(b.remarks) == 0:
		limited(p, 1, b.objects, mostEntries, "object", func(ref explain.Ref) { p.add(1, p.code(ref.String())) })
	case b.onlyLabels():
		p.names(1, "in", b.objects, mostLabelled)
	default:
		p.names(1, "in", b.objects, mostNames)
	}
}
