package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/display"
)

// screen is the number of lines past which a terminal no longer shows the summary at the top.
const screen = 40

// page lays a report out in some style.
type page struct {
	style
	unfold bool
	lines  []string
	// title is the heading of the current section, until something is written under it.
	title string
}

func (p *page) writeTo(w io.Writer) error {
	if len(p.lines) == 0 {
		return nil
	}
	_, err := io.WriteString(w, strings.Join(p.lines, "\n")+"\n")
	return err
}

func (p *page) add(depth int, parts ...string) {
	if p.title != "" {
		p.lines, p.title = append(p.lines, "", p.heading(p.title)), ""
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	p.lines = append(p.lines, p.line(depth, strings.Join(parts, " ")))
}

// message adds text whose line breaks are meant.
func (p *page) message(depth int, text string) {
	for line := range strings.Lines(text) {
		p.add(depth, p.prose(strings.TrimSuffix(line, "\n")))
	}
}

func (p *page) report(r *explain.Report) {
	summary := p.summary(r)
	p.lines = append(p.lines, summary)

	p.title = "Refused"
	for _, text := range r.Errors {
		p.message(0, text)
	}
	for _, o := range r.Objects {
		if o.Outcome == explain.Refused {
			p.attention(o)
		}
	}
	p.title = "Surprises"
	for _, o := range r.Objects {
		if o.Outcome != explain.Refused && slices.ContainsFunc(o.Findings, isSurprising) {
			p.attention(o)
		}
	}
	p.title = "Warnings"
	for _, text := range r.Warnings {
		p.message(0, text)
	}
	if r.Untried > 0 {
		p.add(0, fmt.Sprintf("some remedies were not tried for %s; plan fewer objects to see them", count(r.Untried, "finding")))
	}
	p.title = "Changes"
	p.changes(r.Objects)

	if _, onTerminal := p.style.(terminal); onTerminal && len(p.lines) > screen {
		p.lines = append(p.lines, "", summary)
	}
}

func (p *page) summary(r *explain.Report) string {
	outcomes, causes := map[explain.Outcome]int{}, map[explain.Cause]int{}
	for _, o := range r.Objects {
		outcomes[o.Outcome]++
		for _, row := range rowsOf(filter(o.Findings, isSurprising)) {
			causes[row[0].Cause]++
		}
	}
	text := "Plan: " + tally(outcomes, []explain.Outcome{
		explain.Refused, explain.Created, explain.Configured, explain.Replaced, explain.Deleted, explain.Kept, explain.Unchanged,
	})
	switch {
	case len(r.Objects) == 0 && r.Refused():
		return p.paint(alarm, "Plan: refused.")
	case len(r.Objects) == 0:
		return p.paint(strong, "Plan: no objects.")
	case len(r.Errors) > 0:
		text += ", and " + count(len(r.Errors), "error")
	}
	switch text = p.paint(strong, text+"."); {
	case len(causes) > 0:
		return text + " " + p.paint(caution, "Surprises: "+tally(causes, explain.Causes())+".")
	case r.Refused():
		return text
	default:
		return text + " No surprises."
	}
}

func (p *page) header(o explain.Object) {
	outcome := p.prose(string(o.Outcome))
	if o.Outcome == explain.Refused {
		outcome = p.paint(alarm, outcome)
	}
	p.add(0, p.paint(strong, p.code(o.Ref.String())+":"), outcome)
}

// attention shows an object's refusal and its surprises.
func (p *page) attention(o explain.Object) {
	p.header(o)
	surprises := filter(o.Findings, isSurprising)
	if !slices.ContainsFunc(surprises, func(f explain.Finding) bool { return f.Cause == explain.Conflict }) {
		p.message(1, o.Error)
	}
	p.surprises(surprises)
	if o.Outcome == explain.Refused {
		p.message(1, strings.Join(o.Notes, "\n"))
	}
}

// block is what is true of several objects: a remark, or the lines about their fields.
type block struct {
	remark string
	lines  []string
	names  []string
}

// changes shows what is no surprise. What several objects have in common is said once.
func (p *page) changes(objects []explain.Object) {
	var blocks []*block
	index := map[string]*block{}
	add := func(o explain.Object, remark string, lines []string) {
		key := remark + "\n" + strings.Join(lines, "\n")
		if index[key] == nil {
			index[key] = &block{remark: remark, lines: lines}
			blocks = append(blocks, index[key])
		}
		index[key].names = append(index[key].names, o.Ref.String())
	}
	for _, o := range objects {
		plain := filter(o.Findings, func(f explain.Finding) bool { return !f.Surprising && f.Path != wholeObject })
		switch {
		case o.Outcome == explain.Refused && !o.Written:
			continue
		case o.Outcome == explain.Created && !p.unfold, o.Outcome == explain.Deleted:
			add(o, string(o.Outcome), nil)
		case len(plain) > 0 && (p.unfold || o.Written || slices.ContainsFunc(plain, func(f explain.Finding) bool { return !isRoutine(f) })):
			fields := &page{style: p.style, unfold: p.unfold}
			fields.plain(plain)
			add(o, string(o.Outcome), fields.lines)
		}
		for _, note := range o.Notes {
			add(o, note, nil)
		}
	}
	slices.SortStableFunc(blocks, func(a, b *block) int { return a.rank() - b.rank() })
	for _, b := range blocks {
		p.block(b)
	}
}

func (b *block) rank() int {
	switch {
	case b.remark == string(explain.Deleted):
		return 0
	case b.lines != nil:
		return 1
	case b.remark == string(explain.Created):
		return 2
	default:
		return 3
	}
}

func (p *page) block(b *block) {
	if len(b.names) == 1 {
		p.add(0, p.paint(strong, p.code(b.names[0])+":"), p.prose(b.remark))
		p.lines = append(p.lines, b.lines...)
		return
	}
	p.add(0, p.paint(strong, count(len(b.names), "object")+":"), p.prose(b.remark))
	most := [...]int{len(b.names), 3, 30, 3}[b.rank()]
	if b.lines == nil && b.rank() != 3 {
		limited(p, 1, b.names, most, func(name string) { p.add(1, p.code(name)) })
		return
	}
	p.lines = append(p.lines, b.lines...)
	var names []string
	for i, name := range b.names {
		if i == most && !p.unfold {
			names = append(names, fmt.Sprintf("and %d more", len(b.names)-most))
			break
		}
		names = append(names, p.code(name))
	}
	p.add(1, p.paint(faint, "in "+strings.Join(names, ", ")))
}

// loose shows one object's findings without a report around them.
func (p *page) loose(findings []explain.Finding) {
	p.add(0, p.paint(strong, p.code(findings[0].Object.String())))
	isNew := slices.ContainsFunc(findings, func(f explain.Finding) bool { return f.Path == ".kind" && f.Before == nil })
	p.surprises(filter(findings, isSurprising))
	plain := filter(findings, func(f explain.Finding) bool { return !f.Surprising })
	if isNew && !p.unfold {
		p.add(1, p.paint(faint, "new: "+causesOf(plain)))
	} else {
		p.plain(plain)
	}
}

func (p *page) change(c explain.Change) {
	value := p.code(short(c.After))
	if c.ValueChanged {
		value = p.code(short(c.Before)) + " -> " + value
	}
	p.add(0, p.paint(strong, p.prose(c.Label)+":"), value+",", "owned by", p.owners(c.Managers))
}

func (p *page) owners(managers []string) string {
	if len(managers) == 0 {
		return "nobody"
	}
	return p.prose(strings.Join(managers, ", "))
}

// limited shows the first few items, and counts the rest.
func limited[T any](p *page, depth int, items []T, most int, show func(T)) {
	for i, item := range items {
		if i == most && len(items) > most+1 && !p.unfold {
			p.add(depth, p.paint(faint, fmt.Sprintf("and %d more", len(items)-most)))
			return
		}
		show(item)
	}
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
