package fieldmanager

import (
	"errors"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/merge"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
)

// writerName is SMD's name for the manager that writes. The others go by their index.
const writerName = "writer"

// apply returns the merged object and its entries, unsorted.
func (m Manager) apply(live, applied operand, entries []fieldset.Entry, applier fieldset.Entry, force bool) (map[string]any, []fieldset.Entry, error) {
	r := m.newRun(live, entries)
	r.applier = slices.IndexFunc(r.entries, func(e fieldset.Entry) bool { return e.Identity() == applier.Identity() })
	var last fieldset.Entry
	if r.applier >= 0 {
		last = r.entries[r.applier]
	}
	applier.Fields = fieldset.TreeOf(m.Kind.Root, applied.content)
	if err := object.CheckEntryExtent(applied.content, applier.Fields); err != nil {
		return nil, nil, err
	}
	for _, names := range r.unowned {
		applier.Fields = applier.Fields.Without(fieldset.Fields(names...))
	}
	merged, others, err := r.apply(live, applied, last.Fields, applier.Fields, force)
	if err != nil {
		return nil, nil, err
	}
	if object.Equal(merged, live.content) {
		applier.Time = last.Time
	}
	if applier.Fields = applier.Fields.WithoutBookkeeping(); len(applier.Fields) > 0 {
		others = append(others, applier)
	}
	return merged, others, nil
}

// apply returns the merged object and the other managers' entries. owned and wanted are the
// applier's fields before and after.
func (r *run) apply(live, applied operand, owned, wanted fieldset.Tree, force bool) (map[string]any, []fieldset.Entry, error) {
	dropsNothing := wanted.Covers(owned)
	// SMD prunes a map that holds nothing but an empty list, even where nothing was dropped.
	if live.EmptyLists || applied.EmptyLists || !r.viewable(live, applied, dropsNothing) {
		return r.callApply(live.content, applied.content, force)
	}
	root := r.Kind.Root
	r.show(viewer{merges: true, unowned: r.unowned}.root(sides{root, live.content, applied.content, owned, wanted}), live, applied)
	// Without the applier's last fields SMD skips pruning, which is most of its work.
	r.dropsNothing = dropsNothing
	result, others, err := r.callApply(object.AsMap(r.shown.live), object.AsMap(r.shown.next), force)
	if err != nil {
		return nil, nil, err
	}
	merged, _ := reorder(root, r.shown.restore(root, live.content, result), live.content, applied.content)
	return object.AsMap(merged), others, nil
}

func (r *run) callApply(live, applied map[string]any, force bool) (map[string]any, []fieldset.Entry, error) {
	sets, err := r.sets()
	if err != nil {
		return nil, nil, err
	}
	result, sets, err := r.updater().Apply(r.typed(r.Kind, live), r.typed(r.Kind, applied), r.version, sets, writerName, force)
	var conflicts merge.Conflicts
	if errors.As(err, &conflicts) {
		return nil, nil, r.conflictError(conflicts)
	} else if err != nil {
		return nil, nil, r.failure()
	}
	return object.AsMap(result.AsValue().Unstructured()), r.survivors(sets), nil
}

// update returns the entries after a write that is no apply, unsorted.
func (m Manager) update(live, next operand, entries []fieldset.Entry, updater fieldset.Entry) ([]fieldset.Entry, error) {
	r := m.newRun(live, entries)
	before, after := r.differing(live, next)
	sets, err := r.sets()
	if err != nil {
		return nil, err
	}
	if _, sets, err = r.updater().Update(before, after, r.version, sets, writerName); err != nil {
		return nil, r.failure()
	}
	return addChanges(r.survivors(sets), updater, sets[writerName]), nil
}

// addChanges gives an updater the fields that it changed. One that changed none keeps its old time.
func addChanges(entries []fieldset.Entry, updater fieldset.Entry, changed fieldpath.VersionedSet) []fieldset.Entry {
	if changed == nil {
		return entries
	}
	if updater.Fields = fieldset.FromSet(changed.Set()).WithoutBookkeeping(); len(updater.Fields) == 0 {
		return entries
	}
	for i, earlier := range entries {
		if earlier.Identity() == updater.Identity() {
			updater.Fields = updater.Fields.Union(earlier.Fields)
			entries[i] = updater
			return entries
		}
	}
	return append(entries, updater)
}
