package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/explain"
)

const wholeObject = "."

// longCommand is a length that only a command which spells out its fields reaches.
const longCommand = 1000

func isSurprising(f explain.Finding) bool { return f.Surprising }

// isRoutine reports whether a finding that is no surprise is folded away.
func isRoutine(f explain.Finding) bool {
	return f.Cause == explain.Defaulted || f.Cause == explain.Normalized || f.Cause == explain.Forced || f.Cause == explain.Ignored
}

func filter(findings []explain.Finding, keep func(explain.Finding) bool) []explain.Finding {
	var kept []explain.Finding
	for _, f := range findings {
		if keep(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

// groupBy gathers the findings that have one key, in the order in which the keys first appear.
func groupBy(findings []explain.Finding, key func(explain.Finding) string) [][]explain.Finding {
	var groups [][]explain.Finding
	index := map[string]int{}
	for _, f := range findings {
		k := key(f)
		if _, known := index[k]; !known {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], f)
	}
	return groups
}

// rowsOf gathers the findings that share a line: those of a list item that came or went whole.
func rowsOf(findings []explain.Finding) [][]explain.Finding {
	return groupBy(findings, func(f explain.Finding) string { return string(f.Cause) + itemOf(f) })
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

func causesOf(findings []explain.Finding) string {
	counts := map[explain.Cause]int{}
	for _, f := range findings {
		counts[f.Cause]++
	}
	return tally(counts, explain.Causes())
}

// surprises shows findings with all that is known of them. Those with one story tell it once.
func (p *page) surprises(findings []explain.Finding) {
	groups := groupBy(findings, story)
	rank := func(group []explain.Finding) int {
		return slices.Index([]explain.Cause{
			explain.Conflict, explain.Refusal, explain.Forced, explain.Reverted, explain.Reset, explain.Collateral,
			explain.Declared, explain.Removed, explain.Defaulted, explain.Ignored, explain.LeftBehind,
		}, group[0].Cause)
	}
	slices.SortStableFunc(groups, func(a, b []explain.Finding) int { return rank(a) - rank(b) })
	for _, group := range groups {
		first := group[0]
		limited(p, 1, p.rows(group), 10, p.row)
		p.add(2, "why:", p.prose(first.Reason))
		if len(group) == 1 && first.Last != nil && len(first.Last)+len(first.Before)+len(first.Manifest) <= widest {
			p.add(2, p.paint(faint, fmt.Sprintf("last applied %s, live %s, manifest %s",
				p.code(short(first.Last)), p.code(short(first.Before)), p.code(short(first.Manifest)))))
		}
		p.remedies(2, group)
	}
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
	switch one := len(group) == 1 && !isLong(after); {
	case all(func(explain.Finding) json.RawMessage { return nil }):
		return "it is then gone"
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

// plain shows findings that need no explanation, and counts those that are routine.
func (p *page) plain(findings []explain.Finding) {
	var routine []explain.Finding
	if !p.unfold {
		routine = filter(findings, isRoutine)
		findings = filter(findings, func(f explain.Finding) bool { return !isRoutine(f) })
	}
	limited(p, 1, p.rows(findings), 20, p.row)
	if len(routine) > 0 {
		p.add(1, p.paint(faint, "not shown: "+strings.Replace(causesOf(routine), "forced", "forced to the same value", 1)))
	}
}

func (p *page) rows(findings []explain.Finding) [][]explain.Finding {
	if p.unfold {
		return slices.Collect(slices.Chunk(findings, 1))
	}
	return rowsOf(findings)
}

func (p *page) row(row []explain.Finding) {
	f := row[0]
	cause, where := p.prose(string(f.Cause)), ""
	if f.Surprising {
		cause = p.paint(caution, cause)
		if f.Position.Line > 0 {
			where = p.paint(faint, "("+p.code(f.Position.String())+")")
		}
	}
	switch {
	case f.Path == wholeObject:
		p.add(1, cause, "the whole object")
	case len(row) > 1:
		p.add(1, cause, p.code(itemOf(f))+":", p.item(row), where)
	default:
		p.values(cause, f, where)
	}
}

// item shows the fields of a list item on one line, without those that its path already shows.
func (p *page) item(row []explain.Finding) string {
	var fields []string
	item := itemOf(row[0])
	for _, f := range row {
		name, value := strings.TrimPrefix(f.Path, item+"."), f.After
		if value == nil {
			value = f.Before
		}
		if !strings.Contains(item[strings.LastIndexByte(item, '[')+1:], name+"="+string(value)) {
			fields = append(fields, name+": "+string(value))
		}
	}
	text := p.code("{" + cut(strings.Join(fields, ", ")) + "}")
	if row[0].After == nil {
		return text + " -> " + p.code(short(nil))
	}
	return p.code(short(nil)) + " -> " + text
}

func (p *page) values(cause string, f explain.Finding, where string) {
	from, to, format := f.Before, f.After, "%s -> %s"
	switch f.Cause {
	case explain.Conflict, explain.Refusal:
		to, format = f.Manifest, "live %s, manifest %s"
	case explain.Ignored, explain.Normalized:
		from, to, format = f.After, f.Manifest, "stored %s, manifest %s"
	case explain.Forced, explain.LeftBehind:
		if bytes.Equal(from, to) {
			p.add(1, cause, p.code(f.Path)+":", "stays", p.code(short(to)), where)
			return
		}
	}
	show := func(path, from, to string) {
		p.add(1, cause, p.code(path)+":", fmt.Sprintf(format, p.code(from), p.code(to)), where)
	}
	switch found := differences(from, to); len(found) {
	case 0:
		show(f.Path, short(from), short(to))
	case 1:
		show(f.Path+found[0].at, found[0].from, found[0].to)
	default:
		p.add(1, cause, p.code(f.Path)+":", count(len(found), "difference"), where)
		limited(p, 2, found, 3, func(d difference) {
			p.add(2, p.code(strings.TrimSpace(d.at))+":", fmt.Sprintf(format, p.code(d.from), p.code(d.to)))
		})
	}
}
