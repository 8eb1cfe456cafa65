package explain

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

// syncer is an applier that a controller runs again and again. It has settings where a command has
// flags, and it always forces. Its replay must still honour a method without force, which is how
// a plan learns whose fields it takes.
type syncer interface {
	applier
	// usable comes after useDump, which gets a whole dump or else only what fetch has read. It fails
	// if the tool's settings were not found there.
	usable() error
	// isSettings reports whether a live object is a Kustomization, an Application or their like.
	isSettings(id object.ID) bool
	// elsewhere names the setting that may send the objects to another cluster, or is empty.
	elsewhere() string
	// review puts the verdicts on a write in the tool's own terms. It may drop some, and add others.
	review(w *write, verdicts []verdict) []verdict
	// notes tell what the tool does to an object as a whole.
	notes(w *write) []string
	// spares says why a live object that left the manifests is not deleted.
	spares(live object.Map) string
}

// The actions that only a GitOps controller has.
const (
	// IgnoreField adds a rule to the tool's settings that leaves the field as it is live.
	IgnoreField RemedyAction = "ignore-field"
	// KeepEdits has the tool leave the fields that were added with kubectl.
	KeepEdits RemedyAction = "keep-edits"
)

// unforced is the client of a replay that only looks for conflicts. Its real applies lose their force,
// and a JSON patch that would first take other managers' fields is only tried.
type unforced struct{ applyset.Client }

func (c unforced) Patch(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName, patchType types.PatchType, data []byte, options metav1.PatchOptions, subresource ...string) (*unstructured.Unstructured, error) {
	switch {
	case patchType == types.JSONPatchType:
		options.DryRun = []string{metav1.DryRunAll}
	case len(options.DryRun) == 0:
		options.Force = nil
	}
	return c.Client.Patch(ctx, gvk, key, patchType, data, options, subresource...)
}

// offersToIgnore reports whether a rule may keep a live value. Of those that the manifest never had,
// only one that a replacement drops is the manifest's doing.
func (w *write) offersToIgnore(v verdict) bool {
	return v.field.before.present && !v.field.duplicateKey && (v.cause != Collateral || w.engine == Replacement)
}

const putBack = "is put back at every sync"

// reviewed gives a syncer the last word on the verdicts, once they say what recurs.
func (w *write) reviewed(verdicts []verdict) []verdict {
	tool, syncs := w.tool.(syncer)
	if !syncs || w.sent == nil {
		return verdicts
	}
	for i := range verdicts {
		v := &verdicts[i]
		switch f := v.field; {
		case v.harmless || v.cause != Forced && v.cause != Reverted:
		case v.cause == Reverted:
			v.reason += ", which " + putBack
		case f.asLastTime():
			v.recurs, v.reason = true, v.reason+"; the manifest has not changed its value, which "+putBack
		case w.last == nil:
			v.recurs, v.reason = true, v.reason+", and the manifest's value "+putBack
		default:
			v.recurs, v.reason = f.drifted(), v.reason+"; the manifest asks for a new value"
		}
	}
	return tool.review(w, slices.Clip(verdicts))
}

// destroyed reports whether the tool deleted the live object to make it again, and then failed.
func (w *write) destroyed() bool {
	const deleted = "deletionTimestamp"
	return w.refused && w.before != nil && (w.after == nil || w.after.Has("metadata", deleted) && !w.before.Has("metadata", deleted))
}

// destruction is the one verdict on all that a destroyed object had.
func (w *write) destruction() verdict {
	reason := w.tool.wording().destroys
	if reason == "" {
		reason = w.tool.wording().name + " deletes the live object, and then fails to create it"
	}
	return verdict{field: w.root().whole(), cause: Collateral, surprising: true, reason: reason}
}

// whole stands for an object with its owners. Its values would only bury the reason.
func (f *field) whole() *field {
	return &field{pathText: wholeObject, shares: f.owners(), sharesKnown: true}
}

// askIfInstalled adds a question to an error which says that the kind of a tool's settings is not served.
func askIfInstalled(tool string, err error) error {
	if unknown := (*openapi.UnknownKindError)(nil); errors.As(err, &unknown) {
		return fmt.Errorf("is this the cluster in which %s runs? It has %w", tool, err)
	}
	return err
}
