package render

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/explain"
)

const wholeObject = "."

// What is shown of one value, unless all is asked for.
const (
	mostValueLines = 200
	mostValueBytes = 16_000
	// mostOneSidedLines keeps a large new part from crowding out the value's other changes.
	mostOneSidedLines = 80
)

// rowsOf gathers the findings that share a line: those of a list item that came or went whole.
func rowsOf(findings []explain.Finding) [][]explain.Finding {
	type key struct {
		object explain.Ref
		cause  explain.Cause
		item   string
	}
	return groupBy(findings, func(f explain.Finding) key { return key{f.Object, f.Cause, itemOf(f)} })
}

// itemOf returns what came or went together with the field, or else the field. A surprise is
// gathered only into a list item, so that each lost key of a map has a line.
func itemOf(f explain.Finding) string {
	if f.Within == "" || !strings.HasPrefix(f.Path, f.Within) {
		return f.Path
	}
	from := len(f.Within) - 1
	if end := strings.Index(f.Path[from:], "]."); end >= 0 {
		return f.Path[:from+end+1]
	}
	if f.Surprising || strings.HasSuffix(f.Path, "]") {
		return f.Path
	}
	return f.Within
}

func (p *page) rows(findings []explain.Finding) [][]explain.Finding {
	if p.showDefaults {
		return slices.Collect(slices.Chunk(findings, 1))
	}
	return rowsOf(findings)
}

// row shows findings that are listed under the name of an object.
func (p *page) row(under explain.Ref, row []explain.Finding) {
	f := row[0]
	cause, where := p.prose(string(f.Cause)), ""
	if f.Surprising {
		cause = p.paint(caution, cause)
		if f.Position.Line > 0 {
			where = p.paint(faint, "("+p.code(f.Position.String())+")")
		}
	}
	switch {
	case f.Path == wholeObject && f.Object != under:
		p.add(1, cause, p.code(f.Object.String()), "goes with it")
	case f.Path == wholeObject:
		p.add(1, cause, "the whole object")
	case len(row) > 1:
		p.item(cause, row, where)
	default:
		p.values(1, cause, f, where)
	}
}

// item shows the fields of a list item without those that its path already shows, on one line if they fit.
func (p *page) item(cause string, row []explain.Finding, where string) {
	item, went := itemOf(row[0]), row[0].After == nil
	var fields []explain.Finding
	var spelled []string
	fits := true
	for _, f := range row {
		value, other := f.After, f.Before
		if went {
			value, other = other, value
		}
		name := strings.TrimPrefix(f.Path, item+".")
		fits = fits && value != nil && other == nil
		if value == nil || !slices.Contains(keysOf(item), name+"="+string(value)) {
			f.Path = strings.TrimPrefix(f.Path, item)
			fields, spelled = append(fields, f), append(spelled, name+": "+string(value))
		}
	}
	switch text := "{" + strings.Join(spelled, ", ") + "}"; {
	case !fits || len(text) > longLine:
		p.add(1, cause, p.code(item)+":", count(len(fields), "field"), where)
		limited(p, 2, fields, mostRows, "field", func(f explain.Finding) { p.values(2, "", f, "") })
	case went:
		p.add(1, cause, p.code(item)+":", p.code(text), "->", p.code(nothing), where)
	default:
		p.add(1, cause, p.code(item)+":", p.code(nothing), "->", p.code(text), where)
	}
}

// keysOf returns what the last brackets of a path hold, as in name="web".
func keysOf(path string) []string {
	return strings.Split(strings.TrimSuffix(path[strings.LastIndexByte(path, '[')+1:], "]"), ",")
}

// isNeverStored holds for a dispute over a Secret's stringData, which has owners and no value.
func isNeverStored(f explain.Finding) bool {
	return (f.Cause == explain.Conflict || f.Cause == explain.Forced) && f.Object.Kind == "Secret" && strings.HasPrefix(f.Path, ".stringData") && f.Before == nil
}

// sides names the two values that a line compares. The zero value is before and after.
type sides struct{ from, to string }

func (p *page) values(depth int, cause string, f explain.Finding, where string) {
	if isNeverStored(f) {
		p.add(depth, cause, p.code(f.Path), where)
		return
	}
	from, to, names := f.Before, f.After, sides{}
	switch f.Cause {
	case explain.Conflict, explain.Refusal:
		to, names = f.Manifest, sides{"live", "manifest"}
	case explain.Ignored, explain.Normalized:
		from, to, names = f.After, f.Manifest, sides{"stored", "manifest"}
	case explain.Forced, explain.LeftBehind:
		if knownEqual(from, to) || f.Cause == explain.LeftBehind && bytes.Equal(from, to) {
			p.add(depth, cause, p.code(f.Path)+":", "stays", p.code(short(to)), where)
			return
		}
	}
	if from == nil && to == nil && f.Cause == explain.Refusal {
		p.add(depth, cause, p.code(f.Path), where)
		return
	}
	found := differences(from, to)
	if len(found) == 1 {
		p.add(depth, cause, p.code(f.Path+found[0].at)+":", p.compared(found[0], names), where)
		p.listing(depth+1, found[0].listing, mostValueLines, mostValueBytes)
		return
	}
	p.add(depth, cause, p.code(f.Path)+":", count(len(found), "difference"), where)
	p.differences(depth+1, found, names)
}

// differences shows the places where one value changes. If not all fit, the briefest come first,
// and texts that are only wrapped differently are counted.
func (p *page) differences(depth int, found []difference, names sides) {
	size, rewrapped := 0, 0
	for _, d := range found {
		size += 1 + len(d.listing)
	}
	if size > longBlock {
		slices.SortStableFunc(found, func(a, b difference) int { return cmp.Compare(len(a.listing), len(b.listing)) })
	}
	if size > mostValueLines && p.detail != everything {
		others := filter(found, func(d difference) bool { return !d.rewrapped })
		found, rewrapped = others, len(found)-len(others)
	}
	linesLeft, bytesLeft := mostValueLines, mostValueBytes
	for i, d := range found {
		if p.detail == brief && i == mostExplained || p.detail != everything && min(linesLeft, bytesLeft) <= 0 {
			p.leftOut(depth, len(found)-i, "difference")
			break
		}
		start, most := len(p.lines), linesLeft
		if d.oneSided {
			most = min(most, mostOneSidedLines)
		}
		p.add(depth, p.code(d.at)+":", p.compared(d, names))
		p.listing(depth+1, d.listing, most, bytesLeft)
		for _, l := range p.lines[start:] {
			linesLeft, bytesLeft = linesLeft-1, bytesLeft-len(l.text)
		}
	}
	if rewrapped > 0 {
		p.add(depth, p.paint(faint, leftOut(rewrapped, "difference")+", only in spaces and line breaks"))
	}
}

// compared says what the two sides hold, or introduces the listing that does.
func (p *page) compared(d difference, names sides) string {
	switch {
	case d.listing == nil && names == sides{}:
		return p.code(d.from) + " -> " + p.code(d.to)
	case d.listing == nil:
		return fmt.Sprintf("%s %s, %s %s", names.from, p.code(d.from), names.to, p.code(d.to))
	case names != sides{}:
		return fmt.Sprintf("%s (-), %s (+)", names.from, names.to)
	case d.rewrapped:
		return "spaces or line breaks change"
	case !d.oneSided:
		return "changes"
	case strings.HasPrefix(d.listing[0], goneMark):
		return "goes"
	default:
		return "is new"
	}
}

// listing shows as many lines as the limits allow, and counts the changed ones among the rest.
func (p *page) listing(depth int, listing []string, linesLeft, bytesLeft int) {
	for i, text := range listing {
		if p.detail == brief || p.detail != everything && (i >= linesLeft || bytesLeft <= 0) {
			p.leftOut(depth, changedLines(listing[i:]), "changed line")
			return
		}
		if kept, more := clip(text, longestLine); more > 0 && p.detail != everything {
			text = kept + "... " + leftOut(more, "character")
		}
		bytesLeft -= len(text)
		p.lines = append(p.lines, line{depth: depth, text: verbatim(text), listed: true})
	}
}
