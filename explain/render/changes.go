package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/explain"
)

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
		case len(plain) > 0 && (p.unfold || slices.ContainsFunc(plain, isEvent)):
			fields := &page{style: p.style, unfold: p.unfold}
			fields.plain(plain)
			add(o, string(o.Outcome), fields.lines)
		}
		for _, note := range o.Notes {
			add(o, note, nil)
		}
	}
	slices.SortStableFunc(blocks, func(a, b *block) int { return a.rank() - b.rank() })
	limited(p, 0, blocks, mostObjects, p.block)
}

// isEvent reports whether a finding is about this apply, and would not be there on every one.
func isEvent(f explain.Finding) bool {
	return f.Cause != explain.Normalized && f.Cause != explain.Ignored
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
