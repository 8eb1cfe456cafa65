package fieldmanager

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubeapply/kubeapply/internal/fieldset"
)

// maxUpdaters is how many entries with the operation Update an object keeps.
const maxUpdaters = 10

// capUpdaters folds the oldest updaters into one entry an API version, "ancient-changes", until few
// enough are left. The oldest at a version is folded only along with a second one.
func capUpdaters(entries []fieldset.Entry) []fieldset.Entry {
	updaters := slices.DeleteFunc(slices.Clone(entries), func(e fieldset.Entry) bool { return e.Operation == fieldset.Apply })
	excess := len(updaters) - maxUpdaters
	if excess <= 0 {
		return entries
	}
	slices.SortFunc(updaters, func(a, b fieldset.Entry) int {
		return cmp.Or(cmp.Compare(a.Seconds(), b.Seconds()), cmp.Compare(sortKey(a), sortKey(b)))
	})
	kept := make(map[fieldset.Identity]fieldset.Entry, len(entries))
	for _, entry := range entries {
		kept[entry.Identity()] = entry
	}
	oldest := map[string]fieldset.Identity{}
	for _, updater := range updaters {
		if excess == 0 {
			break
		}
		first, seen := oldest[updater.APIVersion]
		if !seen {
			oldest[updater.APIVersion] = updater.Identity()
			continue
		}
		ancient := fieldset.Entry{Manager: "ancient-changes", Operation: fieldset.Update, APIVersion: updater.APIVersion, Time: updater.Time}
		start, exists := kept[ancient.Identity()]
		if !exists {
			start = kept[first]
			delete(kept, first)
		}
		ancient.Fields = start.Fields.Union(kept[updater.Identity()].Fields)
		kept[ancient.Identity()] = ancient
		// The server deletes last, so an ancient-changes that is not the oldest loses its fields.
		delete(kept, updater.Identity())
		excess--
	}
	return slices.Collect(maps.Values(kept))
}
