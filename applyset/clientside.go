package applyset

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/threeway"
)

// maxRetries is how often kubectl tries again after a conflict over the resourceVersion.
const maxRetries = 5

func (r *run) applyClientSide(ctx context.Context, t *task) (err error) {
	if err := advice.CheckAddress(t.Key); err != nil {
		return err
	}
	if t.Before, err = r.find(ctx, t); err != nil {
		return err
	}
	t.warnings = append(t.warnings, advice.PatchWarnings(t.kind, t.Manifest, t.Sent, t.Before)...)
	switch {
	case t.Before == nil:
		return r.createApplied(ctx, t)
	case r.DryRun == DryRunClient:
		t.Action = Configured
		return nil
	}
	if _, found := object.Map(t.Before.Object).Map("metadata", "annotations")[wellknown.LastAppliedAnnotation]; !found {
		Warn(ctx, "has no last-applied annotation, so this apply removes no field: it adds the annotation for the next one")
	}
	err = r.patchWithRetries(ctx, t)
	if r.Force && (apierrors.IsConflict(err) || apierrors.IsInvalid(err)) {
		return r.recreate(ctx, t)
	}
	return err
}

// find returns the live object, or nil if there is none.
func (r *run) find(ctx context.Context, t *task) (*unstructured.Unstructured, error) {
	live, err := r.client.Get(ctx, t.GVK, t.Key)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

func (r *run) createApplied(ctx context.Context, t *task) error {
	obj, err := threeway.WithLastApplied(t.Sent)
	if err != nil {
		return err
	}
	dropNulls(obj.Object) // as a patch with the same manifest would
	t.Action = Created
	t.After, err = r.post(ctx, obj)
	return err
}

func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, entry := range value {
			if entry == nil {
				delete(value, key)
			}
			dropNulls(entry)
		}
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}

func (r *run) patchWithRetries(ctx context.Context, t *task) error {
	for retries := 0; ; retries++ {
		err := r.patch(ctx, t)
		if retries == maxRetries || !apierrors.IsConflict(err) {
			return err
		}
		live, err := r.client.Get(ctx, t.GVK, t.Key)
		if err != nil {
			return err
		}
		t.Before = live
	}
}

func (r *run) patch(ctx context.Context, t *task) error {
	patch, err := threeway.Diff(t.kind, t.Before, t.Sent, threeway.Options{NoOverwrite: r.NoOverwrite})
	if err != nil {
		return err
	}
	if patch.Empty() {
		t.Action, t.After = Unchanged, &unstructured.Unstructured{Object: object.CopyMap(t.Before.Object)}
		return nil
	}
	t.Action, t.Patch = Configured, &patch
	t.After, err = r.client.Patch(ctx, t.GVK, t.Key, patch.Type, patch.Data, r.forPatch())
	return err
}

// recreate is --force. If the new object is refused too, the old one is created again.
func (r *run) recreate(ctx context.Context, t *task) error {
	obj, err := threeway.WithLastApplied(t.Sent)
	if err != nil {
		return err
	}
	if err := r.client.Delete(ctx, t.GVK, t.Key, r.forDelete()); err != nil {
		return fmt.Errorf("deleting it for --force: %w", err)
	}
	if held, err := r.find(ctx, t); err != nil {
		return err
	} else if held != nil {
		return errors.New("was deleted for --force, but finalizers or a grace period hold it, so kubectl fails at once and creates nothing: apply again once it is gone")
	}
	if t.After, err = r.post(ctx, obj); err == nil {
		return nil
	}
	if _, restoreErr := r.post(ctx, &unstructured.Unstructured{Object: object.CopyMap(t.Before.Object)}); restoreErr != nil {
		return fmt.Errorf("%w; --force had deleted the old object, and could not create that again either: %w", err, restoreErr)
	}
	return fmt.Errorf("%w; --force had deleted the old object, and created it again with a new UID", err)
}
