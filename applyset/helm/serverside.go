package helm

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/applyset/internal/takeover"
	"github.com/kubeapply/kubeapply/internal/object"
)

// migrationTries is how often Helm tries to move its entry while others write the object.
const migrationTries = 5

func (x *run) updateServerSide(ctx context.Context, original, target *resource, how writeMode, result *applyset.Result) (err error) {
	if how.migrate {
		if err := x.migrate(ctx, original); err != nil {
			return fmt.Errorf("moving Helm's fields to server-side apply: %w", err)
		}
	}
	if result.After, err = x.apply(ctx, target, how.force); err == nil {
		result.Action = outcome(result)
	}
	return err
}

// outcome goes by the object, since Helm sends its ownership metadata again in every patch to a
// custom resource.
func outcome(result *applyset.Result) applyset.Action {
	if object.Equal(result.Before.Object, result.After.Object) {
		return applyset.Unchanged
	}
	return applyset.Configured
}

func (x *run) apply(ctx context.Context, target *resource, force bool) (*unstructured.Unstructured, error) {
	if err := advice.CheckAddress(target.key); err != nil {
		return nil, err
	}
	data, err := json.Marshal(target.object.Object)
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{FieldManager: x.Manager, Force: &force, FieldValidation: metav1.FieldValidationStrict}
	return x.client.Patch(ctx, target.kind.GroupVersionKind(), target.key, types.ApplyPatchType, data, options)
}

// migrate turns Helm's own Update entry into an Apply entry. It stays so if the apply then fails.
func (x *run) migrate(ctx context.Context, original *resource) (err error) {
	for range migrationTries {
		if err = x.moveEntry(ctx, original); !apierrors.IsConflict(err) {
			break
		}
	}
	return err
}

func (x *run) moveEntry(ctx context.Context, original *resource) error {
	gvk := original.kind.GroupVersionKind()
	live, err := x.client.Get(ctx, gvk, original.key)
	if err != nil {
		return err
	}
	data, err := takeover.Patch(live, []string{x.Manager}, x.Manager)
	if data == nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: x.Manager, FieldValidation: metav1.FieldValidationStrict}
	_, err = x.client.Patch(ctx, gvk, original.key, types.JSONPatchType, data, options)
	return err
}
