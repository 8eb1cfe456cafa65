package explain

import (
	"slices"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// write is everything that is known of what an apply did to one object.
type write struct {
	method
	ref    Ref
	kind   *schema.Kind // nil if it is not served
	source manifest.Object
	secret bool
	// clusterFlags lead a suggested command to the cluster of the plan.
	clusterFlags []string

	before, after object.Map
	sent          object.Map // the manifest, with what the tool adds to it
	last          object.Map // nil if no earlier manifest is known
	lastFrom      Source

	patch    []byte
	disputes *disputes
	refused  bool
	// refusal is nil unless the server objects to the content, other than by a conflict.
	refusal *refusal
	// afterForce is what would be stored by force, where conflicts refuse the object. It may be nil.
	afterForce object.Map
	// forceErr says why the object is refused even then.
	forceErr error
	// holders are the managers that the remedies so far have named.
	holders []string
	// createAlone returns what an empty cluster would store for a manifest. It may be nil, and so may that.
	createAlone func(manifest object.Map) object.Map
}

func (w *write) rootType() *schema.Type {
	if w.kind == nil {
		return nil
	}
	return w.kind.Root
}

func (w *write) root() *field {
	return &field{
		versions: versions{slotOf(w.before), slotOf(w.after), slotOf(foldStringData(w.sent)), slotOf(foldStringData(w.last))},
		typ:      w.rootType(), shares: sharesOf(w.before, w.method), sharesKnown: true,
	}
}

// stored returns the root of one stored object, with its owners.
func stored(t *schema.Type, content object.Map) *field {
	return &field{versions: versions{before: slotOf(content)}, typ: t, shares: sharesOf(content, method{}), sharesKnown: true}
}

func (w *write) replaced() bool {
	uid := w.before.String("metadata", "uid")
	return w.after != nil && uid != "" && uid != w.after.String("metadata", "uid")
}

// byForce returns the write as it would be if it were forced past its conflicts.
func (w *write) byForce() *write {
	forced := *w
	forced.refused, forced.disputes, forced.after = false, nil, w.afterForce
	return &forced
}

// written reports whether the stored object changed in more than the times of its managedFields.
func (w *write) written() bool {
	if w.before == nil || w.after == nil {
		return w.before != nil || w.after != nil
	}
	return !object.Equal(withoutBookkeeping(w.before), withoutBookkeeping(w.after)) || !sameOwners(w.before, w.after)
}

func withoutBookkeeping(content object.Map) map[string]any {
	return object.WithoutMetadata(content, "resourceVersion", "managedFields")
}

func sameOwners(a, b object.Map) bool {
	ours, _ := fieldset.RawEntries(a)
	theirs, _ := fieldset.RawEntries(b)
	known := make(map[fieldset.Identity]fieldset.Entry, len(ours))
	for _, entry := range ours {
		known[entry.Identity()] = entry
	}
	return len(ours) == len(theirs) && !slices.ContainsFunc(theirs, func(entry fieldset.Entry) bool {
		old := known[entry.Identity()] // an applier is the same at any API version, but its entry is not
		return old.APIVersion != entry.APIVersion || !object.Equal(map[string]any(old.Fields), map[string]any(entry.Fields))
	})
}
