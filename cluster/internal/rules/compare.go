package rules

import (
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// differsExactly compares a top-level field as the few rules do that compare Go values exactly.
// Storage turns an empty list or map into a missing one, so to them one that is sent always differs.
func differsExactly(w *Write, name string) bool {
	t := w.Kind.Root.Child(name)
	return !semanticEqual(t, w.Object[name], w.Old[name]) || holdsEmptyCollection(t, w.Undecoded[name])
}

func holdsEmptyCollection(t *schema.Type, value any) bool {
	if t == nil || value == nil {
		return false
	}
	if (t.Shape == schema.List || t.Shape == schema.Map) && object.IsEmpty(value) {
		return true
	}
	for key, child := range object.AsMap(value) {
		if holdsEmptyCollection(t.Child(key), child) {
			return true
		}
	}
	items, _ := value.([]any)
	return slices.ContainsFunc(items, func(item any) bool { return holdsEmptyCollection(t.Item(), item) })
}

// keepFixed reports each of the fields of n that an update changes. old is n's stored value.
func (n node) keepFixed(old object.Map, names ...string) {
	if old == nil {
		return
	}
	for _, name := range names {
		n.at(name).immutable(old[name])
	}
}

// isImmutable gives no advice, since what helps depends on why the value differs. Package explain finds that out.
// Tools and tests look for these very words.
const isImmutable = "field is immutable"

// forbidChange is immutable for the fields whose change the server calls forbidden.
func (n node) forbidChange(old any) {
	if !n.equals(old) {
		n.forbidden(isImmutable + n.whereChanged(old))
	}
}

// RaiseGeneration counts a write in metadata.generation. A Prepare rule calls it for a kind whose
// count a Generation rule cannot express.
func RaiseGeneration(w *Write) {
	w.Object.Ensure("metadata")["generation"] = w.Old.Int("metadata", "generation") + 1
}

// neverChanged is the Generation rule of a kind that stays at 1.
func neverChanged(*Write) bool { return false }
