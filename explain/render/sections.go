package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/display"
)

// weight is how much a section matters.
type weight int

const (
	// urgent sections come first, and are the last to be cut.
	urgent weight = iota
	notable
	ordinary
)

const (
	destroyedTitle = "Deleted or replaced"
	changesTitle   = "Changes"
)

type section struct {
	title  string
	weight weight
	show   func(*page)
}

// sectionsOf returns the parts of a report in the order in which they are shown. Some may be empty.
func sectionsOf(r *explain.Report) []section {
	var refused, surprising, destroyed []explain.Object
	for _, o := range r.Objects {
		switch {
		case o.Outcome == explain.Refused:
			refused = append(refused, o)
		case needsAttention(o):
			surprising = append(surprising, o)
		case isDestroyed(o):
			destroyed = append(destroyed, o)
		}
	}
	return []section{
		{"Refused", urgent, func(p *page) { p.messages(r, r.Errors); p.refusals(refused) }},
		{"Surprises", urgent, func(p *page) { p.attention(surprising) }},
		{"Not checked", urgent, func(p *page) { p.unchecked(r.Unchecked) }},
		{destroyedTitle, notable, func(p *page) { p.destroyed(destroyed) }},
		{"Warnings", notable, func(p *page) { p.warnings(r) }},
		{"Shared fields", notable, func(p *page) { p.shared(r.Objects) }},
		{changesTitle, ordinary, func(p *page) { p.changes(r.Objects) }},
		{"Hooks", ordinary, func(p *page) { limited(p, 0, r.Hooks, mostEntries, "hook", p.hook) }},
	}
}

func needsAttention(o explain.Object) bool {
	return o.Outcome == explain.Refused || slices.ContainsFunc(o.Findings, isSurprising)
}

func isDestroyed(o explain.Object) bool {
	return o.Outcome == explain.Deleted || o.Outcome == explain.Replaced
}

// headline is the first line of a report.
func headline(s style, r *explain.Report) string {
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
	t := strong
	switch {
	case len(r.Objects) == 0 && r.Refused():
		t, text = alarm, "Plan: refused"
	case len(r.Objects) == 0 && len(r.Hooks) > 0:
		text = "Plan: only hooks"
	case len(r.Objects) == 0:
		text = "Plan: no objects"
	case len(r.Errors) > 0:
		text += ", and " + count(len(r.Errors), "error")
	}
	text = s.paint(t, text+".")
	if len(causes) > 0 {
		text += " " + s.paint(caution, "Surprises: "+tally(causes, explain.Causes())+".")
	}
	switch {
	case len(r.Unchecked) > 0:
		text += " " + s.paint(caution, "Not checked: "+uncheckedNames(s, r.Unchecked)+".")
	case len(causes) == 0 && len(r.Objects) > 0 && !r.Refused():
		text += " No surprises."
	}
	return text
}

func byName(items []explain.Unchecked) [][]explain.Unchecked {
	groups := groupBy(items, func(u explain.Unchecked) string { return u.Name })
	isAccepted := func(group []explain.Unchecked) bool { return group[0].Accepted }
	return slices.Concat(slices.DeleteFunc(slices.Clone(groups), isAccepted), filter(groups, isAccepted))
}

func uncheckedNames(s style, items []explain.Unchecked) string {
	const most = 3
	var names []string
	groups := byName(items)
	for _, group := range groups[:min(most, len(groups))] {
		name := s.code(cut(group[0].Name))
		if group[0].Accepted {
			name += " (accepted)"
		}
		names = append(names, name)
	}
	if len(groups) > most {
		names = append(names, fmt.Sprintf("and %d more", len(groups)-most))
	}
	return strings.Join(names, ", ")
}

func (p *page) unchecked(items []explain.Unchecked) {
	limited(p, 0, byName(items), mostEntries, "item", func(group []explain.Unchecked) {
		state := "accepted"
		if !group[0].Accepted {
			state = "to accept it, give " + p.code("--accept-unchecked="+display.Command(group[0].Name))
		}
		p.add(0, p.paint(strong, p.code(group[0].Name)), p.paint(faint, "("+state+")"))
		limited(p, 1, group, mostRows, "reason", func(u explain.Unchecked) {
			p.add(1, p.prose(u.Reason))
			p.names(2, "for", u.Objects, mostNames)
		})
	})
}

func (p *page) warnings(r *explain.Report) {
	said := map[string]bool{}
	for _, item := range r.Unchecked {
		said[item.Reason] = true
	}
	for _, f := range r.Findings(explain.Refusal) {
		said[f.Object.String()+": "+f.Reason] = true
	}
	p.messages(r, slices.DeleteFunc(slices.Clone(r.Warnings), func(text string) bool { return said[text] }))
	if r.Untried > 0 {
		p.add(0, fmt.Sprintf("some remedies were not tried for %s; fix the others, or plan fewer objects, to see them", count(r.Untried, "finding")))
	}
}

func (p *page) hook(h explain.Hook) {
	what := string(h.Outcome)
	if h.Outcome == explain.Replaced {
		what = "created in place of the one that is there"
	}
	if h.Temporary {
		what += ", and cleaned up once it has succeeded"
	}
	p.add(0, p.prose(h.Event), p.paint(strong, p.code(h.Ref.String())+":"), p.prose(what))
}
