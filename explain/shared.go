package explain

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/inorder"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Shared tells of managers that still own fields together with the applier after a server-side
// apply. Most are stale: they made or edited the object once. Nothing is wrong yet, but a field that
// the manifest drops will stay, and a change to one may conflict.
type Shared struct {
	Managers []string `json:"managers"`
	// Fields are the paths that the applier shares with any of them.
	Fields []string `json:"fields"`
	// Conflicts is set if a change to one of Fields was tried after the apply, and was refused.
	Conflicts bool `json:"conflicts"`
	// Remedy is nil if none works before this apply. Its command holds only for the object as it was read.
	Remedy *Remedy `json:"remedy,omitempty"`
}

// sharing is what other entries of a stored object have in common with the applier's.
type sharing struct {
	entries []fieldset.Identity
	fields  []*field
}

// sharingIn leaves out writes to subresources, which are an autoscaler's or a controller's.
func (w *write) sharingIn(content object.Map) (s sharing) {
	if w.engine != ServerSide || w.subresource != "" {
		return s
	}
	entries, _ := fieldset.RawEntries(content)
	applier := slices.IndexFunc(entries, func(entry fieldset.Entry) bool {
		return entry.Identity() == fieldset.Identity{Manager: w.manager, Operation: fieldset.Apply}
	})
	if applier < 0 {
		return s
	}
	var common fieldset.Tree
	root := stored(w.rootType(), content)
	for i, entry := range entries {
		if i == applier || entry.Subresource != "" {
			continue
		}
		both := entry.Fields.Difference(entry.Fields.Difference(entries[applier].Fields))
		if len(valuesAt(root, both)) > 0 {
			s.entries, common = append(s.entries, entry.Identity()), common.Union(both)
		}
	}
	s.fields = valuesAt(root, common)
	return s
}

// valuesAt returns the fields of a set that hold a value. To share a parent or an item's key is harmless.
func valuesAt(root *field, set fieldset.Tree) (fields []*field) {
	for path, leaf := range set.All() {
		if _, named := path[len(path)-1].Field(); !leaf || !named {
			continue
		}
		if f := root.at(path, ServerSide); f.before.filled() && !f.isKey() && !isBookkeeping(f) && !fieldset.Divisible(f.typ, f.before.value) {
			fields = append(fields, f)
		}
	}
	return fields
}

// sharesFields reports whether a write leaves something for [Shared] to say.
func (w *write) sharesFields() bool {
	return !w.refused && w.dryRun == "" && w.sent != nil && len(w.sharingIn(w.after).entries) > 0 &&
		w.tool.offers(w, RemoveManager, verdict{field: w.root()})
}

// describeSharing fills in Shared, wherever there is sharing.
func (p *planner) describeSharing(ctx context.Context, workers int, explanations []*explanation) {
	chosen := slices.DeleteFunc(slices.Clone(explanations), func(e *explanation) bool { return !e.sharesFields })
	inorder.Spread(workers, len(chosen), func(i int) {
		p := p.of(chosen[i])
		w := p.writeOf(ctx, p.reread(ctx, chosen[i].result))
		s := w.sharingIn(w.after)
		if len(s.entries) == 0 {
			return
		}
		shared := &Shared{Fields: pathsOf(s.fields), Conflicts: p.nextChangeConflicts(ctx, w, s.fields)}
		for _, entry := range s.entries {
			shared.Managers = union(shared.Managers, []string{entry.Manager})
		}
		if chosen[i].Shared = shared; p.SkipRemedies {
			return
		}
		if shared.Remedy = p.removeManagers(ctx, w, s.entries, shared.Managers); shared.Remedy == nil && !w.root().ownedBy(byLastApplyOrItsParent) {
			chosen[i].Notes = append(chosen[i].Notes, "to get a patch that removes "+listed(shared.Managers)+", plan again after this apply")
		}
	})
}

// nextChangeConflicts has to try: the server lets kubectl change whatever is in last-applied.
func (p *planner) nextChangeConflicts(ctx context.Context, w *write, fields []*field) bool {
	next := *w
	next.before, next.last, next.force = w.after, w.sent, false
	var conflict *fieldmanager.ConflictError
	return errors.As(p.replay(ctx, &next, &attempt{manifest: edited(w.sent, fields, otherValue)}).err, &conflict)
}

// otherValue has the type of the stored one. It need not be valid, since conflicts are found first.
func otherValue(f *field) slot {
	switch value := f.before.value.(type) {
	case string:
		return slot{value + "AAAA", true}
	case int64:
		return slot{value + 1, true}
	case float64:
		return slot{value + 1, true}
	case bool:
		return slot{!value, true}
	default:
		return empty(f)
	}
}

// removeManagers returns the patch that takes entries off the live object, if the apply then stores
// the same values and shares none.
func (p *planner) removeManagers(ctx context.Context, w *write, stale []fieldset.Identity, names []string) *Remedy {
	version := w.before.String("metadata", "resourceVersion")
	if version == "" {
		return nil
	}
	// The entries go by their index, so the object must be the one that was read.
	operations := []map[string]string{{"op": "replace", "path": "/metadata/resourceVersion", "value": version}}
	entries, _ := fieldset.RawEntries(w.before)
	for i, entry := range slices.Backward(entries) {
		if slices.Contains(stale, entry.Identity()) {
			operations = append(operations, map[string]string{"op": "remove", "path": "/metadata/managedFields/" + strconv.Itoa(i)})
		}
	}
	patch := display.Compact(operations)
	after := p.replay(ctx, w, &attempt{manifest: w.sent, prepare: w.patching(types.JSONPatchType, patch, wellknown.KubectlPatch)}).after
	if after == nil || len(w.sharingIn(after).entries) > 0 || !object.Equal(withoutBookkeeping(after), withoutBookkeeping(w.after)) {
		return nil
	}
	return &Remedy{
		Action: RemoveManager, Summary: "if nothing writes as " + listed(names) + " any more, first take that out of managedFields",
		Commands: []string{w.patchCommand(patch)}, Managers: []string{w.manager},
	}
}
