package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/explain"
)

// mostSharedFields is how many paths stand for all that an object shares.
const mostSharedFields = 3

// shared shows the objects whose fields other managers own too. Those with the same managers tell
// their story once, and each keeps its own command.
func (p *page) shared(objects []explain.Object) {
	objects = filter(objects, func(o explain.Object) bool { return o.Shared != nil })
	groups := groupBy(objects, func(o explain.Object) string {
		return fmt.Sprintf("%q %t %t", o.Shared.Managers, o.Shared.Conflicts, o.Shared.Remedy != nil)
	})
	limitedBy(p, 0, groups, mostEntries, "object", length, func(group []explain.Object) {
		first := group[0].Shared
		p.add(0, p.paint(strong, count(len(group), "object")+":"), p.prose(group[0].Manager+" will share fields with "+strings.Join(first.Managers, ", ")))
		follows := "a shared field that the manifest drops will stay"
		if first.Conflicts {
			follows = "the next change to a shared field will conflict, and one that the manifest drops will stay"
		}
		p.add(1, "note:", follows)
		if first.Remedy != nil {
			p.add(1, p.paint(good, "fix:"), p.prose(first.Remedy.Summary), p.paint(faint, "(tried: no value changes, and nothing is shared)"))
		}
		limited(p, 1, group, mostEntries, "object", p.sharedBy)
	})
}

func (p *page) sharedBy(o explain.Object) {
	fields, more := o.Shared.Fields, ""
	if p.detail != everything && len(fields) > mostSharedFields {
		fields, more = fields[:mostSharedFields], p.paint(faint, leftOut(len(fields)-mostSharedFields, "field"))
	}
	paths := slices.Clone(fields)
	for i, path := range paths {
		paths[i] = p.code(path)
	}
	p.add(1, p.code(o.Ref.String())+":", strings.Join(paths, ", "), more)
	if o.Shared.Remedy != nil {
		for _, command := range o.Shared.Remedy.Commands {
			p.add(2, p.code(command))
		}
	}
}
