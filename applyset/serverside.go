package applyset

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/applyset/internal/takeover"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

func (r *run) applyServerSide(ctx context.Context, t *task) error {
	if err := advice.CheckAddress(t.Key); err != nil {
		return err
	}
	// kubectl does not read first. It is only for the report, so its failure stops nothing.
	before, readErr := r.find(ctx, t)
	if readErr == nil {
		t.Before = before
	}
	if err := r.sendApply(ctx, t, t.Sent.Object, r.Manager, r.ForceConflicts); err != nil {
		return err
	}
	if err := r.migrate(ctx, t); err != nil {
		Warn(ctx, fmt.Sprintf("was applied, but the fields of client-side apply were not taken over, and the next apply tries again: %v", err))
	}
	switch {
	case t.Before == nil && readErr == nil:
		t.Action = Created
	case t.Before != nil && object.Equal(t.Before.Object, t.After.Object):
		t.Action = Unchanged
	default:
		t.Action = Configured
	}
	return nil
}

// sendApply sets t.After if the apply is accepted.
func (r *run) sendApply(ctx context.Context, t *task, content map[string]any, manager string, force bool) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	options := r.forPatch()
	options.FieldManager, options.Force = manager, &force
	applied, err := r.client.Patch(ctx, t.GVK, t.Key, types.ApplyPatchType, data, options, r.subresource()...)
	if err == nil {
		t.After = applied
	}
	return err
}

// migrate gives the applier what client-side apply owned, and applies again so that the fields
// which the manifest has dropped go away.
func (r *run) migrate(ctx context.Context, t *task) error {
	if err := r.keepLastApplied(ctx, t); err != nil {
		return err
	}
	managers := lastAppliedOwners(t.After, fieldset.Update)
	if len(managers) == 0 {
		return nil
	}
	for tries := 1; ; tries++ {
		moved, err := r.moveOwnership(ctx, t, managers)
		switch {
		case moved:
			return r.sendApply(ctx, t, t.Sent.Object, r.Manager, r.ForceConflicts)
		case !apierrors.IsConflict(err) || tries == maxRetries:
			return err
		}
		live, err := r.client.Get(ctx, t.GVK, t.Key)
		if err != nil {
			return err
		}
		t.After = live
	}
}

// keepLastApplied gives the annotation an applier of its own. The server keeps it up to date only
// for the manager "kubectl", so for any other it is left to be dropped.
func (r *run) keepLastApplied(ctx context.Context, t *task) error {
	text, found := object.Map(t.After.Object).Map("metadata", "annotations")[wellknown.LastAppliedAnnotation]
	if !found || r.Manager != wellknown.KubectlServerSide || len(lastAppliedOwners(t.After, fieldset.Apply)) > 0 {
		return nil
	}
	content := emptyObject(t.kind.GroupVersionKind(), t.Key)
	content.Ensure("metadata", "annotations")[wellknown.LastAppliedAnnotation] = text
	return r.sendApply(ctx, t, content, wellknown.KubectlLastApplied, false)
}

// lastAppliedOwners names the managers that own the annotation through an operation. Like kubectl,
// it takes entries that it cannot read to own nothing.
func lastAppliedOwners(obj *unstructured.Unstructured, operation fieldset.Operation) (managers []string) {
	annotation := fieldset.Fields("metadata", "annotations", wellknown.LastAppliedAnnotation)
	entries, _ := fieldset.RawEntries(obj.Object)
	for _, entry := range entries {
		if entry.Operation == operation && entry.Fields.Has(annotation) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

// moveOwnership rewrites managedFields, on condition that the object has not changed meanwhile.
func (r *run) moveOwnership(ctx context.Context, t *task, managers []string) (moved bool, err error) {
	data, err := takeover.Patch(t.After, managers, r.Manager)
	if data == nil {
		return false, err
	}
	patched, err := r.client.Patch(ctx, t.GVK, t.Key, types.JSONPatchType, data, r.forPatch(), r.subresource()...)
	if err != nil {
		return false, err
	}
	t.After = patched
	return true, nil
}
