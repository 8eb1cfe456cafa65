package render

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/display"
)

// screen is the number of lines past which a terminal no longer shows the summary at the top.
const screen = 40

// mostObjects is how many objects a section shows. The summary counts them all.
const mostObjects = 100

// page lays a report out in some style.
type page struct {
	style
	unfold bool
	lines  []string
	// title is the heading of the current section, until something is written under it.
	title string
}

func (p *page) writeTo(w io.Writer) error {
	if w == nil {
		return errNoWriter
	}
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
	var refused, surprising []explain.Object
	var harmless []explain.Finding
	for _, o := range r.Objects {
		switch {
		case o.Outcome == explain.Refused && !p.unfold && onlyNeedsForce(o):
			harmless = append(harmless, o.Findings...)
		case o.Outcome == explain.Refused:
			refused = append(refused, o)
		case slices.ContainsFunc(o.Findings, isSurprising):
			surprising = append(surprising, o)
		}
	}
	limited(p, 0, refused, mostObjects, p.attention)
	for _, group := range groupBy(harmless, story) {
		p.harmless(group)
	}
	p.title = "Surprises"
	limited(p, 0, surprising, mostObjects, p.attention)
	p.title = "Warnings"
	for _, text := range r.Warnings {
		p.message(0, text)
	}
	if r.Untried > 0 {
		p.add(0, fmt.Sprintf("some remedies were not tried for %s; fix the others, or plan fewer objects, to see them", count(r.Untried, "finding")))
	}
	p.title = "Changes"
	p.changes(r.Objects)
	p.title = "Hooks"
	limited(p, 0, r.Hooks, mostObjects, p.hook)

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
	case len(r.Objects) == 0 && len(r.Hooks) > 0:
		return p.paint(strong, "Plan: only hooks.")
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

// onlyNeedsForce reports whether force is the remedy to prefer for all of an object's conflicts,
// which is so when it changes none of their values. A move to server-side apply has many such.
func onlyNeedsForce(o explain.Object) bool {
	return len(o.Findings) > 0 && len(o.Notes) == 0 && !slices.ContainsFunc(o.Findings, func(f explain.Finding) bool {
		return len(f.Remedies) == 0 || f.Remedies[0].Action != explain.Force || !bytes.Equal(f.Remedies[0].After, f.Before)
	})
}

// harmless tells one story for several objects, and shows one field of each.
func (p *page) harmless(findings []explain.Finding) {
	objects := groupBy(findings, func(f explain.Finding) string { return f.Object.String() })
	p.add(0, p.paint(strong, count(len(objects), "object")+":"), p.paint(alarm, "refused"), "over", count(len(findings), "conflict"), "in which no value is at stake")
	limited(p, 1, objects, 10, func(findings []explain.Finding) {
		more := ""
		if len(findings) > 1 {
			more = p.paint(faint, fmt.Sprintf("and %d more", len(findings)-1))
		}
		p.add(1, p.code(findings[0].Object.String())+":", p.code(findings[0].Path), more)
	})
	p.add(1, "why:", p.prose(findings[0].Reason))
	p.remedies(1, findings)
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
