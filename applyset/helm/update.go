package helm

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

// writeMode is how one action writes.
type writeMode struct {
	serverSide bool
	// force makes a server-side apply take fields from other managers.
	force bool
	// migrate makes a server-side apply take over what Helm wrote client-side.
	migrate bool
	// threeWayCustom makes a client-side patch of a custom resource look at the live object.
	threeWayCustom bool
}

// createAll is an install that adopts nothing. It goes on past any refusal, and never forces.
func (x *run) createAll(ctx context.Context, targets []*resource, how writeMode) error {
	how.force = false
	return x.writeAll(ctx, targets, func(ctx context.Context, x *run, target *resource) bool {
		result := target.result()
		err := x.create(ctx, target, how, &result)
		x.finish(target, result, err)
		return true
	})
}

// update brings the cluster from the objects of one manifest to those of another.
func (x *run) update(ctx context.Context, originals, targets []*resource, how writeMode) error {
	if how.force && !how.serverSide {
		return errors.New("--force-conflicts needs server-side apply, and this revision is client-side: add --server-side=true")
	}
	earlier := make(map[object.ID]*resource, len(originals))
	for _, original := range slices.Backward(originals) {
		earlier[original.id()] = original
	}
	wanted := make(map[object.ID]bool, len(targets))
	for _, target := range targets {
		wanted[target.id()] = true
	}
	err := x.writeAll(ctx, targets, func(ctx context.Context, x *run, target *resource) bool {
		result := target.result()
		goOn, err := x.updateOne(ctx, earlier[target.id()], target, how, &result)
		x.finish(target, result, err)
		return goOn
	})
	if err != nil {
		return err
	}
	return x.prune(ctx, slices.DeleteFunc(slices.Clone(originals), func(original *resource) bool { return wanted[original.id()] }))
}

// updateOne writes one object, whose original may be nil. It reports whether Helm goes on to the next.
func (x *run) updateOne(ctx context.Context, original, target *resource, how writeMode, result *applyset.Result) (goOn bool, err error) {
	if result.Before, err = x.find(ctx, target); err != nil {
		return false, err
	}
	if result.Before == nil {
		err := x.create(ctx, target, how, result)
		return err == nil, err
	}
	if original == nil {
		if x.helm3() {
			return false, &openapi.FieldError{Problem: "exists, but is not in the revision that Helm 3 starts from, as happens to an object that was kept or that a failed upgrade left: upgrade to that manifest instead of rolling back, which adopts the object"}
		}
		applyset.Warn(ctx, "exists, but is not in the revision that Helm starts from, so the live object stands in for its last manifest")
		original = &resource{object: result.Before, kind: target.kind, gvk: target.gvk, key: target.key}
	}
	if how.serverSide {
		err = x.updateServerSide(ctx, original, target, how, result)
	} else {
		err = x.updateClientSide(ctx, original, target, how, result)
	}
	if err == nil && result.After.GetDeletionTimestamp() != nil {
		applyset.Warn(ctx, "is being deleted, and goes away with these changes once its finalizers are removed")
	}
	return true, err
}

func (x *run) create(ctx context.Context, target *resource, how writeMode, result *applyset.Result) (err error) {
	if how.serverSide {
		result.After, err = x.apply(ctx, target, how.force)
	} else {
		x.warnOfPatch(target, nil, how)
		sent := target.object.DeepCopy()
		sent.SetResourceVersion("")
		result.After, err = x.client.Create(ctx, sent, metav1.CreateOptions{FieldManager: x.Manager})
	}
	if err == nil {
		result.Action, result.Key.Name = applyset.Created, result.After.GetName() // it may have been generated
	}
	return err
}

// hint says what to do about a refusal whose own message does not. It may be empty.
func hint(err error, isHook bool) string {
	switch {
	case isHook:
		return ""
	case meta.IsNoMatchError(err):
		return "Helm looks up every kind before it writes, so a CustomResourceDefinition must be there before the release that uses it"
	case apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict):
		return advice.ConflictHint
	default:
		return ""
	}
}
