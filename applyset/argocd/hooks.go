package argocd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/internal/argorules"
	"github.com/kubeapply/kubeapply/internal/helmmeta"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// phase is a part of a sync. They run in this order, and the last only after a failure.
type phase int

const (
	preSync phase = iota
	duringSync
	postSync
	syncFail
)

func (p phase) String() string { return [...]string{"PreSync", "Sync", "PostSync", "SyncFail"}[p] }

// hookFinalizer keeps a hook until Argo CD has seen how it ended.
const hookFinalizer = prefix + "hook-finalizer"

// hookTypes returns those of Argo CD's own annotation, or else what Helm's events stand for.
func hookTypes(obj object.Map) []string {
	types := slices.DeleteFunc(argorules.ListIn(obj, prefix+"hook"), func(name string) bool {
		return !slices.Contains([]string{"PreSync", "Sync", "PostSync", "SyncFail", "Skip"}, name)
	})
	if len(types) > 0 {
		return types
	}
	for _, event := range argorules.ListIn(obj, wellknown.HelmHookAnnotation) {
		switch event {
		case "pre-install", "pre-upgrade":
			types = append(types, "PreSync")
		case "post-install", "post-upgrade":
			types = append(types, "PostSync")
		}
	}
	return types
}

func isSkipped(obj object.Map) bool { return slices.Equal(hookTypes(obj), []string{"Skip"}) }

// isHook holds too for one that no sync runs, such as a chart's test.
func isHook(obj object.Map) bool {
	annotations := obj.Map("metadata", "annotations")
	if annotations.Has(prefix + "hook") {
		return !isSkipped(obj)
	}
	return annotations.Has(wellknown.HelmHookAnnotation) && annotations[wellknown.HelmHookAnnotation] != "crd-install"
}

func phasesOf(obj object.Map) (phases []phase) {
	if !isHook(obj) && !isSkipped(obj) {
		return []phase{duringSync}
	}
	for p := preSync; p <= syncFail; p++ {
		if slices.Contains(hookTypes(obj), p.String()) {
			phases = append(phases, p)
		}
	}
	return phases
}

// deletePolicies returns when a hook is deleted, in Argo CD's spelling.
func deletePolicies(hook object.Map) (policies []string) {
	for own, helms := range map[string]string{"BeforeHookCreation": "before-hook-creation", "HookSucceeded": "hook-succeeded", "HookFailed": "hook-failed"} {
		if slices.Contains(argorules.ListIn(hook, prefix+"hook-delete-policy"), own) || slices.Contains(argorules.ListIn(hook, helmmeta.HookPolicyAnnotation), helms) {
			policies = append(policies, own)
		}
	}
	if policies == nil {
		return []string{"BeforeHookCreation"}
	}
	return policies
}

// asHook returns the resource as it is written in a phase.
func (r *resource) asHook(p phase) *resource {
	hook := *r
	hook.target = object.WithOwnMetadata(r.target)
	metadata := hook.target.Ensure("metadata")
	if r.Key.Name == "" { // the zeros stand for the commit and the time
		hook.Key.Name = fmt.Sprintf("%s0000000-%s-0000000000", metadata.String("generateName"), strings.ToLower(p.String()))
		metadata["name"] = hook.Key.Name
	}
	if finalizers := metadata.Strings("finalizers"); !slices.Contains(finalizers, hookFinalizer) {
		metadata["finalizers"] = object.List(append(finalizers, hookFinalizer)...)
	}
	return &hook
}

// runHook writes a hook, and takes it to succeed at once.
func (w *writer) runHook(ctx context.Context) (err error) {
	w.result.Hook = w.phase.String()
	before := w.live
	if w.live, err = w.release(ctx, w.live); err != nil {
		return err
	}
	if w.live != nil && slices.Contains(deletePolicies(w.target), "BeforeHookCreation") {
		if w.live, err = w.remove(ctx, w.forDelete()); err != nil {
			return err
		}
		if w.live != nil {
			applyset.Warn(ctx, "is held by finalizers or a grace period, so the sync waits for the earlier hook to go; the new one is not checked")
			w.result.Action, w.result.After = applyset.Replaced, wrap(w.live)
			return nil
		}
	}
	if err := w.send(ctx); err != nil {
		return err
	}
	after, err := w.release(ctx, w.result.After.Object)
	w.result.After, w.result.Action = wrap(after), actionOf(before, after)
	return err
}

// release takes Argo CD's finalizer off a hook, and returns the hook, which may be nil.
func (w *writer) release(ctx context.Context, hook object.Map) (object.Map, error) {
	finalizers := hook.Strings("metadata", "finalizers")
	at := slices.Index(finalizers, hookFinalizer)
	if at < 0 {
		return hook, nil
	}
	released := wrap(object.WithOwnMetadata(hook))
	released.SetFinalizers(slices.Delete(finalizers, at, at+1))
	if _, err := w.client.Update(ctx, released, metav1.UpdateOptions{FieldManager: wellknown.ArgoCDProgram}); err != nil {
		return nil, fmt.Errorf("removing the hook's finalizer: %w", err)
	}
	return find(ctx, w.client, w.Resource)
}

// deleteHooks ends a sync. It goes by how the whole sync ended, and takes hooks that did not run too.
func (s *syncer) deleteHooks(ctx context.Context, tasks []*task, policy string) {
	for _, t := range tasks {
		if t.prunes() || !isHook(t.target) || !slices.Contains(deletePolicies(t.target), policy) || t.result == nil && t.live == nil {
			continue
		}
		if err := ignoreNotFound(s.client.Delete(ctx, t.GVK, t.Key, s.forDelete())); err != nil {
			s.warn(t.resource, "is not deleted as "+policy+" asks: "+err.Error())
		} else if t.result != nil {
			t.result.After = nil
		}
	}
}
