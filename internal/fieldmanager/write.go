package fieldmanager

import (
	"errors"
	"slices"
	"time"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v4/merge"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
)

// writerName is the library's name for the manager that writes. The others go by their index.
const writerName = "writer"

// apply returns the merged object and its entries, unsorted.
func (m Manager) apply(live, applied operand, entries []fieldset.Entry, applier fieldset.Entry, force bool) (map[string]any, []fieldset.Entry, error) {
	run := m.newRun(live, entries)
	sets, err := run.sets()
	if err != nil {
		return nil, nil, err
	}
	last := slices.IndexFunc(run.entries, func(e fieldset.Entry) bool { return e.Identity() == applier.Identity() })
	lastTime := time.Time{}
	if last >= 0 {
		if set, kept := sets[run.name(last)]; kept {
			sets[writerName] = set
		}
		delete(sets, run.name(last))
		lastTime = run.entries[last].Time
	}
	result, sets, err := run.updater().Apply(run.typed(m.Kind, live.content), run.typed(m.Kind, applied.content), run.version, sets, writerName, force)
	var conflicts merge.Conflicts
	if errors.As(err, &conflicts) {
		return nil, nil, run.conflictError(conflicts)
	} else if err != nil {
		return nil, nil, run.failure(err)
	}
	merged := live.content
	if result != nil {
		merged = object.AsMap(result.AsValue().Unstructured())
	} else {
		applier.Time = lastTime
	}
	after := run.survivors(sets)
	if set := sets[writerName]; set != nil {
		if applier.Fields = fieldset.FromSet(set.Set()).WithoutBookkeeping(); len(applier.Fields) > 0 {
			after = append(after, applier)
		}
	}
	return merged, after, nil
}

// update returns the entries after a write that is no apply, unsorted.
func (m Manager) update(live, next operand, entries []fieldset.Entry, updater fieldset.Entry) ([]fieldset.Entry, error) {
	run := m.newRun(live, entries)
	sets, err := run.sets()
	if err != nil {
		return nil, err
	}
	_, sets, err = run.updater().Update(run.typed(m.Kind, live.content), run.typed(m.Kind, next.content), run.version, sets, writerName)
	if err != nil {
		return nil, run.failure(err)
	}
	return addChanges(run.survivors(sets), updater, sets[writerName]), nil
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
