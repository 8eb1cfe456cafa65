package render

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeapply/kubeapply/explain"
)

func (p *page) refusals(objects []explain.Object) {
	var serious []explain.Object
	var harmless []explain.Finding
	for _, o := range objects {
		if p.detail != everything && onlyNeedsForce(o) {
			harmless = append(harmless, o.Findings...)
		} else {
			serious = append(serious, o)
		}
	}
	p.attention(serious)
	for _, group := range groupBy(harmless, story) {
		p.harmless(group)
	}
}

// attention shows the refusals and the surprises of objects. Of those that fare alike, the first is
// shown and the others are named.
func (p *page) attention(objects []explain.Object) {
	groups := slices.Collect(slices.Chunk(objects, 1))
	if p.detail != everything {
		groups = groupBy(objects, fate)
	}
	limitedBy(p, 0, groups, mostEntries, "object", length, func(group []explain.Object) {
		o := group[0]
		p.header(o.Ref, o.Outcome)
		if isPlainRefusal(o) {
			p.message(1, o.Error)
		}
		if isDestroyed(o) {
			p.notes(o)
		}
		p.surprises(o.Ref, filter(o.Findings, isSurprising))
		if isDestroyed(o) {
			p.plain(o.Ref, o.Findings)
		} else {
			p.notes(o)
		}
		most := mostEntries
		if o.Outcome == explain.Refused {
			most = mostNames
		} else if p.detail == everyItem {
			most = len(group)
		}
		p.names(1, "the same for "+count(len(group)-1, "more object")+":", refsOf(group[1:]), most)
		switch {
		case slices.ContainsFunc(group[1:], func(o explain.Object) bool { return isPlainRefusal(o) && len(o.Findings) > 0 }):
			p.add(1, p.paint(faint, "not shown: their own values and remedies ("+showAllFlag+")"))
		case len(group) > 1 && slices.ContainsFunc(o.Findings, hasCommands):
			p.add(1, p.paint(faint, "not shown: their own commands ("+showAllFlag+")"))
		}
	})
}

// isPlainRefusal reports whether an object is refused, and not over a conflict, which its findings tell better.
func isPlainRefusal(o explain.Object) bool {
	return o.Error != "" && !slices.ContainsFunc(o.Findings, func(f explain.Finding) bool { return f.Cause == explain.Conflict })
}

func hasCommands(f explain.Finding) bool {
	return slices.ContainsFunc(f.Remedies, func(r explain.Remedy) bool { return len(r.Commands) > 0 })
}

func refsOf(objects []explain.Object) []explain.Ref {
	refs := make([]explain.Ref, len(objects))
	for i, o := range objects {
		refs[i] = o.Ref
	}
	return refs
}

func (p *page) header(ref explain.Ref, outcome explain.Outcome) {
	said := p.prose(string(outcome))
	if outcome == explain.Refused {
		said = p.paint(alarm, said)
	}
	p.add(0, p.paint(strong, p.code(ref.String())+":"), said)
}

func (p *page) notes(o explain.Object) {
	for _, note := range o.Notes {
		p.note(note)
	}
}

func (p *page) note(text string) { p.add(1, "note:", p.prose(text)) }

// fate is the same for objects that are refused in the same words, and for those of which attention
// would say the same but for their names and lines.
func fate(o explain.Object) string {
	if isPlainRefusal(o) {
		return gist(o.Error, o.Ref)
	}
	var key strings.Builder
	fmt.Fprintf(&key, "%s %q", o.Outcome, o.Notes)
	for _, f := range o.Findings {
		if !f.Surprising && !isDestroyed(o) {
			continue
		}
		fmt.Fprintf(&key, "%s %q %q %s %s %s %s", f.Cause, f.Path, gist(f.Reason, o.Ref), f.Before, f.After, f.Manifest, f.Last)
		if f.Object != o.Ref {
			key.WriteString(f.Object.String())
		}
		for _, remedy := range f.Remedies {
			key.WriteString(gist(remedy.Summary, o.Ref))
		}
	}
	return key.String()
}

var leadingPosition = regexp.MustCompile(`^[^"]*?:\d+: `)

// gist is a message without the position and the name of the object that it is about.
func gist(message string, about explain.Ref) string {
	if at := leadingPosition.FindStringIndex(message); at != nil {
		message = message[at[1]:]
	}
	message = strings.TrimPrefix(message, about.String()+": ")
	// A server's refusal starts with the kind and the quoted name. Later on, that may be a value.
	if kind, rest, found := strings.Cut(message, " "+strconv.Quote(about.Name)); found && !strings.Contains(kind, " ") {
		return rest
	}
	return message
}

// message marks each line after the first, so that no user's text starts one.
func (p *page) message(depth int, text string) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	p.add(depth, p.prose(lines[0]))
	limited(p, depth+1, lines[1:], mostRows, "line", func(line string) { p.add(depth+1, p.prose(contextMark+line)) })
}

// messages shows warnings or errors. One that differs from an earlier one only in its object or its
// position is counted under that one.
func (p *page) messages(r *explain.Report, texts []string) {
	if len(texts) == 0 {
		return
	}
	known := map[string]explain.Ref{}
	for _, o := range r.Objects {
		known[o.Ref.String()] = o.Ref
	}
	subject := func(text string) explain.Ref {
		name, _, _ := strings.Cut(gist(text, explain.Ref{}), ": ")
		return known[name]
	}
	groups := groupBy(texts, func(text string) string {
		if p.detail == everything {
			return text
		}
		return gist(text, subject(text))
	})
	limitedBy(p, 0, groups, mostEntries, "message", length, func(group []string) {
		p.message(0, group[0])
		var others []explain.Ref
		named := map[explain.Ref]bool{{}: true, subject(group[0]): true}
		for _, text := range group[1:] {
			if ref := subject(text); !named[ref] {
				named[ref], others = true, append(others, ref)
			}
		}
		p.names(1, "the same for "+count(len(others), "more object")+":", others, mostNames)
		if distinct := len(slices.Compact(slices.Sorted(slices.Values(group)))); distinct-1 > len(others) {
			p.leftOut(1, distinct-1-len(others), "place")
		} else if len(group)-1 > len(others) {
			p.add(1, p.paint(faint, fmt.Sprintf("%d times in all", len(group))))
		}
	})
}

// onlyNeedsForce reports whether force is the remedy to prefer for all of an object's conflicts,
// which is so when it changes none of their values. A move to server-side apply has many such.
func onlyNeedsForce(o explain.Object) bool {
	return len(o.Findings) > 0 && len(o.Notes) == 0 && !slices.ContainsFunc(o.Findings, func(f explain.Finding) bool {
		return len(f.Remedies) == 0 || f.Remedies[0].Action != explain.Force || !knownEqual(f.Remedies[0].After, f.Before)
	})
}

// harmless tells one story for several objects, and shows one field of each.
func (p *page) harmless(findings []explain.Finding) {
	objects := groupBy(findings, func(f explain.Finding) explain.Ref { return f.Object })
	p.add(0, p.paint(strong, count(len(objects), "object")+":"), p.paint(alarm, "refused"), "over", count(len(findings), "conflict"), "in which no value is at stake")
	limited(p, 1, objects, mostNames, "object", func(findings []explain.Finding) {
		more := ""
		if len(findings) > 1 {
			more = p.paint(faint, leftOut(len(findings)-1, "field"))
		}
		p.add(1, p.code(findings[0].Object.String())+":", p.code(findings[0].Path), more)
	})
	p.add(1, "why:", p.prose(findings[0].Reason))
	p.remedies(1, findings)
}
