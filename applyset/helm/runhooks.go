package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/helmmeta"
)

// A hookObject is one object of a hook that is being run. Only a List has several.
type hookObject struct {
	*resource
	hook   hook
	result applyset.Result
	err    error
	// invalid is why Helm's own validation refuses the object, which it does after it has deleted the old one.
	invalid error
}

// runHooks runs the hooks of an event, and stops at the first that is refused. Those that ran
// before it then stay, whatever their policy.
func (x *run) runHooks(ctx context.Context, at event, set *manifest.Set, serverSide bool) error {
	var objects []*hookObject
	defer func() {
		for _, o := range objects {
			o.result.Hook = string(at)
			x.finish(o.resource, o.result, o.err)
		}
	}()
	for _, h := range x.hooksAt(at, set) {
		// Helm looks up a hook's kind only now, so an earlier write may have defined it.
		if err := x.readCatalog(ctx); err != nil {
			return err
		}
		own := x.decodeHook(h)
		objects = append(objects, own...)
		if !x.createHook(ctx, own, serverSide) {
			return errInResults
		}
	}
	for _, o := range slices.Backward(objects) {
		if slices.Contains(o.hook.policies, afterSuccess) {
			if o.err = x.deleteHook(ctx, o.resource); o.err != nil {
				return errInResults
			}
			o.result.After = nil
		}
	}
	return nil
}

// decodeHook makes the checks that reading the manifest made of every other document.
func (x *run) decodeHook(h hook) (objects []*hookObject) {
	decoded := manifest.FromObjects(h.source.Unstructured)
	if len(decoded.Objects) == 0 || len(decoded.Errors) > 0 {
		return []*hookObject{x.undecodableHook(h, decoded.Errors)}
	}
	for _, entry := range decoded.Objects {
		if entry.Position = h.source.Position; entry.List == nil {
			entry = h.source
		}
		res, err := x.resolve(entry)
		o := &hookObject{resource: res, hook: h, result: res.result(), err: err}
		if err == nil {
			o.invalid = res.validate()
		}
		objects = append(objects, o)
	}
	return objects
}

func (x *run) undecodableHook(h hook, faults []*manifest.Error) *hookObject {
	res, err := x.resolve(h.source)
	o := &hookObject{resource: res, hook: h, result: res.result(), err: errors.New("has no items, which Helm refuses in a hook")}
	if len(faults) > 0 {
		o.err = advice.BadField(faults[0].Path, "%s", faults[0].Problem)
	}
	if err == nil && res.object.GetAPIVersion() == "" { // a core kind is found without one
		o.err, o.invalid = nil, o.err
	}
	return o
}

// createHook reports whether all the objects of one hook were created. They get no ownership marks.
func (x *run) createHook(ctx context.Context, objects []*hookObject, serverSide bool) bool {
	failed := func(o *hookObject) bool { return o.err != nil }
	for _, o := range objects {
		if o.err != nil {
			continue
		}
		o.result.Before, _ = x.find(ctx, o.resource) // only for the report
		if slices.Contains(o.hook.policies, beforeCreation) {
			o.err = x.deleteHook(ctx, o.resource)
		}
		o.err = cmp.Or(o.err, o.invalid)
	}
	if slices.ContainsFunc(objects, failed) {
		for _, o := range objects {
			o.err = cmp.Or(o.err, errors.New("was not created, as another object of its hook failed"))
		}
		return false
	}
	x.hookSent = true
	for _, o := range objects {
		o.err = x.createHookObject(x.warningsAbout(ctx, o.resource), o, serverSide)
	}
	return !slices.ContainsFunc(objects, failed)
}

func (x *run) createHookObject(ctx context.Context, o *hookObject, serverSide bool) error {
	switch err := x.create(ctx, o.resource, writeMode{serverSide: serverSide}, &o.result); {
	case apierrors.IsAlreadyExists(err) && o.hook.policies == nil:
		return fmt.Errorf("%w; Helm never deletes a CustomResourceDefinition that is a hook: move it to the chart's crds folder", err)
	case apierrors.IsAlreadyExists(err):
		return fmt.Errorf("%w; add %s to its %s, with which Helm deletes the old hook and all that it holds first", err, beforeCreation, helmmeta.HookPolicyAnnotation)
	case apierrors.IsConflict(err):
		return fmt.Errorf("%w; Helm never forces a hook: write the live values into it, or add %s to its %s, with which Helm deletes the old hook and all that it holds first", err, beforeCreation, helmmeta.HookPolicyAnnotation)
	case err != nil:
		return err
	case o.result.Before == nil:
	case slices.Contains(o.hook.policies, beforeCreation):
		o.result.Action = applyset.Replaced
	default:
		o.result.Action = outcome(&o.result)
	}
	if helmmeta.IsAwaited(o.gvk.Kind) {
		applyset.Warn(ctx, helmmeta.AwaitedHook)
	}
	return nil
}

func (x *run) deleteHook(ctx context.Context, res *resource) error {
	if res.key.Name == "" {
		return advice.BadField(".metadata.name", "is missing, and Helm deletes a hook by its name: add a name, or set %s to hook-failed alone", helmmeta.HookPolicyAnnotation)
	}
	if err := advice.CheckAddress(res.key); err != nil {
		return err
	}
	held, err := x.delete(x.warningsAbout(ctx, res), res)
	if held != nil {
		return errors.New("is a hook that Helm deletes, but finalizers or a grace period hold it: " +
			"Helm waits for it to go, and fails if that takes longer than its --timeout; what follows the wait is not shown")
	}
	return err
}
