package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/explain"
)

// longCommand is a length that only a command which spells out its fields reaches.
const longCommand = 1000

func isSurprising(f explain.Finding) bool { return f.Surprising }

// isRoutine reports whether a finding that is no surprise is folded away.
func isRoutine(f explain.Finding) bool {
	return f.Cause == explain.Defaulted || f.Cause == explain.Normalized || f.Cause == explain.Forced || f.Cause == explain.Ignored
}

func causesOf(findings []explain.Finding) string {
	counts := map[explain.Cause]int{}
	for _, f := range findings {
		counts[f.Cause]++
	}
	return tally(counts, explain.Causes())
}

// surprises shows findings with all that is known of them. Those with one story tell it once.
func (p *page) surprises(under explain.Ref, findings []explain.Finding) {
	groups := groupBy(findings, story)
	rank := func(group []explain.Finding) int {
		if group[0].Path == wholeObject && group[0].Object == under {
			return -1
		}
		return slices.Index([]explain.Cause{
			explain.Conflict, explain.Refusal, explain.Forced, explain.Reverted, explain.Reset, explain.Collateral,
			explain.Declared, explain.Removed, explain.Defaulted, explain.Ignored, explain.LeftBehind,
		}, group[0].Cause)
	}
	slices.SortStableFunc(groups, func(a, b []explain.Finding) int { return rank(a) - rank(b) })
	limitedBy(p, 1, groups, mostRows, "finding", length, func(group []explain.Finding) {
		first := group[0]
		limitedBy(p, 1, p.rows(group), mostRows, "finding", length, func(row []explain.Finding) { p.row(under, row) })
		if p.detail == brief && p.entries > mostExplained {
			return
		}
		p.add(2, "why:", p.prose(first.Reason))
		if len(group) == 1 && first.Last != nil && len(first.Last)+len(first.Before)+len(first.Manifest) <= widest {
			p.add(2, p.paint(faint, fmt.Sprintf("last applied %s, live %s, manifest %s",
				p.code(short(first.Last)), p.code(short(first.Before)), p.code(short(first.Manifest)))))
		}
		p.remedies(2, group)
	})
}

func (p *page) remedies(depth int, group []explain.Finding) {
	for i, remedy := range group[0].Remedies {
		p.add(depth, p.paint(good, "fix:"), p.prose(remedy.Summary), p.paint(faint, "(tried: "+p.outcome(group, i)+")"))
		for _, command := range remedy.Commands {
			p.add(depth+1, p.code(command))
		}
	}
}

// story is the same for findings that can share their reason and their remedies.
func story(f explain.Finding) string {
	key := string(f.Cause) + "\n" + f.Reason
	for _, remedy := range f.Remedies {
		commands := strings.Join(remedy.Commands, "\n")
		if len(commands) > longCommand && len(remedy.Fields) > 0 {
			commands = remedy.Fields[0] // it names the replay as well, and is short
		}
		key += "\n" + remedy.Summary + commands
	}
	return key
}

// outcome says what the fields held after the replay of one of their remedies.
func (p *page) outcome(group []explain.Finding, remedy int) string {
	all := func(want func(explain.Finding) json.RawMessage) bool {
		return !slices.ContainsFunc(group, func(f explain.Finding) bool { return !bytes.Equal(f.Remedies[remedy].After, want(f)) })
	}
	after := group[0].Remedies[remedy].After
	stays := all(func(f explain.Finding) json.RawMessage { return f.Before })
	hidesAChange := slices.ContainsFunc(group, func(f explain.Finding) bool {
		return isMasked(f.Remedies[remedy].After) && !keepsLive(f, f.Remedies[remedy].Action)
	})
	switch one := len(group) == 1 && !isLong(after); {
	case group[0].Remedies[remedy].Action == explain.Rename:
		return "the new object is accepted"
	case isNeverStored(group[0]), group[0].Cause == explain.Refusal && (group[0].Path == wholeObject || after == nil && group[0].Before == nil && group[0].Manifest == nil):
		return "it is accepted"
	case all(func(explain.Finding) json.RawMessage { return nil }):
		return "it is then gone"
	case hidesAChange:
		return "the manifest gets its way"
	case stays && one:
		return "it stays " + p.code(short(after))
	case stays:
		return "no live value changes here"
	case one:
		return "it becomes " + p.code(short(after))
	default:
		return "the manifest gets its way"
	}
}

// keepsLive reports whether a remedy is offered only if it leaves the field's value as it is.
func keepsLive(f explain.Finding, action explain.RemedyAction) bool {
	if f.Cause == explain.Refusal {
		return action == explain.MatchLive || action == explain.DropField
	}
	return action != explain.Force && (f.Cause != explain.Collateral || f.Manifest == nil)
}

// unsurprising splits the findings that need no explanation into those to show and those to count.
func (p *page) unsurprising(findings []explain.Finding) (shown, folded []explain.Finding) {
	for _, f := range findings {
		switch {
		case f.Surprising || f.Path == wholeObject:
		case isRoutine(f) && !p.showDefaults:
			folded = append(folded, f)
		default:
			shown = append(shown, f)
		}
	}
	return shown, folded
}

// plain shows findings that need no explanation, and counts those that are routine.
func (p *page) plain(under explain.Ref, findings []explain.Finding) {
	shown, folded := p.unsurprising(findings)
	limitedBy(p, 1, p.rows(shown), mostRows, "finding", length, func(row []explain.Finding) { p.row(under, row) })
	p.folded(1, foldedCauses(folded))
}

func foldedCauses(findings []explain.Finding) string {
	return strings.Replace(causesOf(findings), "forced", "forced to the same value", 1)
}

func (p *page) folded(depth int, what string) {
	if what != "" {
		p.add(depth, p.paint(faint, "not shown: "+what+" (--show-defaults)"))
	}
}

// loose shows one object's findings without a report around them.
func (p *page) loose(findings []explain.Finding) {
	ref := findings[0].Object
	p.add(0, p.paint(strong, p.code(ref.String())))
	isNew := slices.ContainsFunc(findings, func(f explain.Finding) bool { return f.Path == ".kind" && f.Before == nil })
	p.surprises(ref, filter(findings, isSurprising))
	plain := filter(findings, func(f explain.Finding) bool { return !f.Surprising })
	switch {
	case isNew && !p.showDefaults:
		p.add(1, p.paint(faint, "new: "+causesOf(plain)))
	case len(plain) > 0 && plain[0].Path == wholeObject:
		p.row(ref, plain[:1])
		fallthrough
	default:
		p.plain(ref, plain)
	}
}

// change is one line of a history, with what differs below it if the value is long.
func (p *page) change(c explain.Change) {
	label, owners := p.paint(strong, p.prose(c.Label)+":"), "nobody"
	if len(c.Managers) > 0 {
		owners = p.prose(strings.Join(c.Managers, ", "))
	}
	switch found := differences(c.Before, c.After); {
	case !c.ValueChanged:
		p.add(0, label, p.code(short(c.After))+",", "owned by", owners)
	case len(found) == 1 && found[0].at == "":
		p.add(0, label, p.compared(found[0], sides{})+",", "owned by", owners)
		p.listing(1, found[0].listing, mostValueLines, mostValueBytes)
	default:
		p.add(0, label, count(len(found), "difference")+",", "owned by", owners)
		p.differences(1, found, sides{})
	}
}
