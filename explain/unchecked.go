package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/warning"
)

// uncheckedByServer returns an item for each check that the cluster could not make of a write.
func (p *planner) uncheckedByServer(ctx context.Context, heard []warning.Warning, report *Report) (items []Unchecked) {
	if len(heard) == 0 {
		return nil
	}
	refs := map[object.ID]Ref{}
	for _, o := range report.Objects {
		refs[o.Ref.id()] = o.Ref
	}
	for _, w := range heard {
		ref, reported := refs[w.About]
		if !reported {
			ref = p.refOfID(ctx, w.About)
		}
		// Without the object's name, the reason is the same for all that it concerns.
		reason := strings.Replace(strings.TrimPrefix(w.Text, warning.NotCheckedPrefix), w.About.String(), "the object", 1)
		items = append(items, Unchecked{Name: w.Name, Reason: reason, Objects: []Ref{ref}})
	}
	return items
}

func (p *planner) refOfID(ctx context.Context, id object.ID) Ref {
	ref := Ref{APIVersion: id.Group, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
	if catalog, err := p.origin.Catalog(ctx); err == nil {
		if versions := catalog.Versions(id.GroupKind); len(versions) > 0 {
			ref.APIVersion = id.WithVersion(versions[0]).GroupVersion().String()
		}
	}
	return ref
}

// uncheckedInDump returns an item for each thing that a write depends on and a dump does not show.
func (p *planner) uncheckedInDump(ctx context.Context, explanations []*explanation) (items []Unchecked) {
	for _, e := range explanations {
		add := func(name, reason string) {
			items = append(items, Unchecked{Name: name, Reason: reason, Objects: []Ref{e.Ref}})
		}
		if e.lacksOwners {
			add("no-managed-fields", "the dump does not show who owns the object's fields, which decides conflicts and "+
				"what is removed or lost; make it with --show-managed-fields")
		}
		switch id := e.Ref.id(); {
		case e.Outcome == Refused && meta.IsNoMatchError(e.result.Err) && p.mayBeCustom(ctx, id):
			add(id.GroupKind.String(), fmt.Sprintf("there is no schema for %s, so nothing is known of what a cluster that has the kind would do", id.GroupKind))
		case e.Outcome != Deleted && e.Outcome != Replaced || !holdsOthers(id):
		case id.Kind == namespaceKind:
			add("namespace-contents", "deleting a Namespace deletes all that is in it, and the plan lists only what the dump has")
		default:
			add("crd-resources", "deleting a CustomResourceDefinition deletes its resources in every namespace, and the plan lists only those that the dump has")
		}
	}
	return items
}

// mayBeCustom reports whether a kind is unknown at every version, and in a group that a definition can have.
func (p *planner) mayBeCustom(ctx context.Context, id object.ID) bool {
	catalog, err := p.fork.Catalog(ctx)
	return err == nil && strings.Contains(id.Group, ".") && len(catalog.Versions(id.GroupKind)) == 0
}

// lacksOwners reports whether the live object has no managedFields, and they could change the report.
// A patch does not look at them, so there they matter only for whose value it is that goes.
func (w *write) lacksOwners(outcome Outcome, verdicts []verdict) bool {
	switch {
	case w.before == nil || w.before.Has("metadata", "managedFields") || isBare(w.before) || outcome == Kept:
		return false
	case w.sent == nil:
		return w.last == nil
	case w.engine == ServerSide:
		return true
	default:
		return slices.ContainsFunc(verdicts, func(v verdict) bool { return !v.surprising && !v.harmless && v.field.changed() && v.field.drifted() })
	}
}

// groupUnchecked joins the items that differ only in their objects, and sorts them.
func groupUnchecked(items []Unchecked) (groups []Unchecked) {
	slices.SortStableFunc(items, func(a, b Unchecked) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Reason, b.Reason)) })
	var named map[Ref]bool
	for i, item := range items {
		if i == 0 || item.Name != items[i-1].Name || item.Reason != items[i-1].Reason {
			groups, named = append(groups, Unchecked{Name: display.Text(item.Name), Reason: display.Text(item.Reason)}), map[Ref]bool{}
		}
		for _, ref := range item.Objects {
			if group := &groups[len(groups)-1]; !named[ref] {
				group.Objects, named[ref] = append(group.Objects, ref), true
			}
		}
	}
	return groups
}

// addDoubts adds doubts about the inputs. Each is a warning, and one with a name is unchecked too.
func (r *Report) addDoubts(doubts []Unchecked) {
	var warnings []string
	for _, doubt := range doubts {
		if warnings = append(warnings, display.Text(doubt.Reason)); doubt.Name != "" {
			r.Unchecked = append(r.Unchecked, doubt)
		}
	}
	r.Warnings = append(warnings, r.Warnings...)
}
