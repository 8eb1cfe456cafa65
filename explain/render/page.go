package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/display"
)

const showAllFlag = "--show-all"

// How many items a list shows before it counts the rest.
const (
	mostEntries = 200
	mostRows    = 100
	mostNames   = 12
	// mostBriefRows and mostExplained are for a brief page: an object's findings, and the entries with reasons.
	mostBriefRows = 10
	mostExplained = 3
)

// detail is how much a page leaves out for size. What it leaves out, it counts.
type detail int

const (
	// usual bounds each list and each value.
	usual detail = iota
	// everyItem bounds only values.
	everyItem
	// everything has no bounds.
	everything
	// brief has every entry, with its first findings and no listing.
	brief
)

// line is text that is ready to print: it has been through its style.
type line struct {
	depth int
	text  string
	// listed marks a line of a listing, whose spaces count.
	listed bool
}

// page lays one section of a report out in some style.
type page struct {
	style
	detail       detail
	showDefaults bool
	lines        []line
	// entries counts the lines at depth 0.
	entries int
}

func newPage(s style, options Options) *page {
	p := &page{style: s, showDefaults: options.ShowDefaults}
	if options.ShowAll || options.ShowDefaults {
		p.detail = everything
	}
	return p
}

// draw returns the lines that show adds to an empty page like p.
func (p *page) draw(show func(*page)) []line {
	blank := &page{style: p.style, detail: p.detail, showDefaults: p.showDefaults}
	show(blank)
	return blank.lines
}

func (p *page) add(depth int, parts ...string) {
	if depth == 0 {
		p.entries++
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	p.lines = append(p.lines, line{depth: depth, text: strings.Join(parts, " ")})
}

// limited shows the first items of a list, and counts the rest.
func limited[T any](p *page, depth int, items []T, most int, noun string, show func(T)) {
	limitedBy(p, depth, items, most, noun, func(T) int { return 1 }, show)
}

// limitedBy is limited for items that each stand for several of what is counted.
func limitedBy[T any](p *page, depth int, items []T, most int, noun string, size func(T) int, show func(T)) {
	switch {
	case p.detail == brief && depth > 0:
		most = min(most, mostBriefRows)
	case p.detail != usual:
		most = len(items)
	}
	for i, item := range items {
		if i == most && len(items) > most+1 {
			rest := 0
			for _, item := range items[most:] {
				rest += size(item)
			}
			p.leftOut(depth, rest, noun)
			return
		}
		show(item)
	}
}

func length[T any](group []T) int { return len(group) }

func (p *page) leftOut(depth, n int, noun string) {
	if n > 0 {
		p.add(depth, p.paint(faint, leftOut(n, noun)))
	}
}

func leftOut(n int, noun string) string {
	return "and " + count(n, "more "+noun) + " (" + showAllFlag + ")"
}

// names lists objects after a few words, several to a line.
func (p *page) names(depth int, lead string, refs []explain.Ref, most int) {
	if p.detail == everything || len(refs) <= most+1 {
		most = len(refs)
	}
	for start := 0; start < most; start += mostNames + 1 {
		var names []string
		end := min(start+mostNames+1, most)
		for _, ref := range refs[start:end] {
			names = append(names, p.code(ref.String()))
		}
		if end == most && most < len(refs) {
			names = append(names, leftOut(len(refs)-most, "object"))
		}
		p.add(depth, p.paint(faint, lead+" "+strings.Join(names, ", ")))
		lead = "and"
	}
}

// verbatim is a line of a listing or a diff, safe to print. Tabs stay, as they line text up.
func verbatim(text string) string {
	parts := strings.Split(text, "\t")
	for i, part := range parts {
		parts[i] = display.Text(part)
	}
	return strings.Join(parts, "\t")
}

func write(w io.Writer, text string) error {
	if w == nil {
		return errNoWriter
	}
	if text == "" {
		return nil
	}
	_, err := io.WriteString(w, text)
	return err
}

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// groupBy gathers the items that have one key, in the order in which the keys first appear.
func groupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, known := index[k]; !known {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

func tally[K ~string](counts map[K]int, order []K) string {
	var parts []string
	for _, key := range order {
		if counts[key] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[key], display.Text(string(key))))
		}
	}
	return strings.Join(parts, ", ")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
