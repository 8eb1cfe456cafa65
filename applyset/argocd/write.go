package argocd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/applyset/internal/takeover"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/argorules"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// writer is one attempt at a task. It may not be the one that counts, so it has its own copies.
type writer struct {
	*syncer
	resource
	client applyset.Client
	phase  phase
	skip   bool

	result    applyset.Result
	warnings  []string
	respected []Difference
}

func (s *syncer) newWriter(client applyset.Client, t *task) *writer {
	w := &writer{syncer: s, resource: *t.resource, client: client, phase: t.phase, skip: s.skips(t)}
	w.result = applyset.Result{GVK: t.GVK, Key: t.Key, Manifest: t.source, Sent: wrap(object.CopyMap(t.target))}
	return w
}

func (w *writer) perform(ctx context.Context) {
	ctx = advice.Collect(ctx, w.source.Position, wrap(w.content()), &w.warnings)
	err := w.readAgain(ctx)
	switch w.result.Before = wrap(object.CopyMap(w.live)); {
	case err != nil:
	case w.target == nil:
		err = w.prune(ctx)
	case isHook(w.target):
		err = w.runHook(ctx)
	case w.skip:
		w.result.Action, w.result.After = applyset.Unchanged, wrap(w.live)
	default:
		err = w.write(ctx)
	}
	if err != nil {
		w.refuse(err)
	}
}

// readAgain catches up with earlier tasks, which may have defined the kind or changed the object.
func (w *writer) readAgain(ctx context.Context) error {
	if w.target != nil {
		catalog, err := w.client.Catalog(ctx)
		if err != nil {
			return err
		}
		if w.kind, err = catalog.Kind(w.GVK); err != nil {
			return err
		}
		if !w.kind.Namespaced() {
			w.Key.Namespace, w.target = "", object.WithoutMetadata(w.target, "namespace")
			w.result.Key = w.Key
		}
	}
	if w.Key.Name == "" {
		return nil
	}
	var err error
	w.live, err = find(ctx, w.client, w.Resource)
	return err
}

func (w *writer) refuse(err error) {
	hint := ""
	switch status := advice.Status(err); {
	case status == nil || status.Details == nil:
	case apierrors.IsNotFound(err) && status.Details.Kind == "namespaces" && w.Key.Namespace == w.Namespace:
		hint = "add the Namespace to the manifests, or CreateNamespace=true to the sync options"
	case advice.AnnotationsTooLong(status) && !w.method(w.target, w.live).ServerSide:
		hint = "last-applied holds the whole manifest: use the sync option ServerSideApply=true"
	}
	w.result.Action, w.result.After, w.result.Err = applyset.Failed, nil, w.refusal(err, hint)
}

func (w *writer) prune(ctx context.Context) (err error) {
	if w.result.Action = applyset.Pruned; !w.Prune || argorules.Spares(w.SyncOptions, w.live) {
		w.result.Action = applyset.Unchanged
	} else if w.live != nil && !w.live.Has("metadata", "deletionTimestamp") {
		w.live, err = w.remove(ctx, w.forDelete())
	}
	if w.result.Action == applyset.Pruned && len(w.live.Strings("metadata", "finalizers")) > 0 {
		applyset.Warn(ctx, "is held by finalizers, and any later wave of the sync waits until it has gone")
	}
	w.result.After = wrap(w.live)
	return err
}

// remove deletes the object, and returns it if it is still there.
func (w *writer) remove(ctx context.Context, options metav1.DeleteOptions) (object.Map, error) {
	if err := w.client.Delete(ctx, w.GVK, w.Key, options); err != nil {
		return nil, ignoreNotFound(err)
	}
	return find(ctx, w.client, w.Resource)
}

func (w *writer) write(ctx context.Context) (err error) {
	if w.live != nil && w.has("RespectIgnoreDifferences=true") {
		manifest := w.target
		if w.target, err = w.withIgnoredFromLive(ctx, &w.resource); err != nil {
			return err
		}
		w.respected = w.at(differingPaths(schema.Of(w.kind).Root, manifest, w.target))
	}
	if err := w.send(ctx); err != nil {
		return err
	}
	w.result.Action = actionOf(w.live, w.result.After.Object)
	return nil
}

func actionOf(before, after object.Map) applyset.Action {
	switch {
	case before == nil:
		return applyset.Created
	case before.String("metadata", "uid") != after.String("metadata", "uid"):
		return applyset.Replaced
	case object.Equal(map[string]any(before), map[string]any(after)):
		return applyset.Unchanged
	default:
		return applyset.Configured
	}
}

// send writes the target by its method, and sets the result's After.
func (w *writer) send(ctx context.Context) error {
	w.result.Sent = wrap(object.CopyMap(w.target))
	m := w.method(w.target, w.live)
	if err := w.migrate(ctx, m.MigratesFrom); err != nil {
		return fmt.Errorf("moving the fields of %s to server-side apply: %w", m.MigratesFrom, err)
	}
	if m.Replace {
		return w.replace(ctx, m)
	}
	created, err := w.reconcileRBAC(ctx)
	if err != nil {
		return err
	}
	if created { // the apply would only warn that the object lacks last-applied
		defer func(earlier []string) { w.warnings = earlier }(w.warnings)
	}
	if m.Force && m.ServerSide {
		return errors.New("has Force=true, on its manifest or live, which cannot go with a server-side sync: add ServerSideApply=false to it, or remove Force=true from both")
	}
	err = w.kubectl(ctx, applyset.Apply, applyset.Options{Manager: m.Manager, ServerSide: m.ServerSide, ForceConflicts: m.ServerSide, Force: m.Force})
	if err != nil && m.Force {
		return forceError{err}
	}
	return err
}

// forceError tells what came of kubectl's --force by the names that Argo CD's users know.
type forceError struct{ error }

func (e forceError) Error() string {
	return strings.NewReplacer("for --force", "for Force=true", "; --force had", "; Force=true had", "so kubectl fails", "so the sync fails").Replace(e.error.Error())
}

func (e forceError) Unwrap() error { return e.error }

func (w *writer) migrate(ctx context.Context, manager string) error {
	if manager == "" || w.live == nil {
		return nil
	}
	data, err := takeover.Patch(wrap(w.live), []string{manager}, wellknown.ArgoCD)
	if data != nil {
		_, err = w.client.Patch(ctx, w.GVK, w.Key, types.JSONPatchType, data, metav1.PatchOptions{FieldManager: wellknown.ArgoCDProgram})
	}
	return err
}

func (w *writer) replace(ctx context.Context, m argorules.Method) (err error) {
	switch {
	case w.live == nil:
	case w.updatesInPlace():
		return w.update(ctx, nil)
	case !m.Force:
		return w.kubectl(ctx, applyset.Replace, applyset.Options{Manager: m.Manager})
	default:
		held, err := w.remove(ctx, metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationBackground)})
		if err != nil {
			return fmt.Errorf("deleting it for Force=true: %w", err)
		}
		if held != nil {
			return errors.New("is deleted for Force=true, but finalizers or a grace period hold it, and Argo CD creates the new one only if it goes within five minutes")
		}
	}
	return w.kubectl(ctx, applyset.Create, applyset.Options{Manager: m.Manager})
}

// updatesInPlace is true of the kinds whose deletion would take other objects along.
func (w *writer) updatesInPlace() bool { return isDefinition(w.target) || w.GVK.Kind == "Namespace" }

func (w *writer) update(ctx context.Context, dryRun []string) (err error) {
	obj := wrap(object.WithOwnMetadata(w.target))
	obj.SetResourceVersion(w.live.String("metadata", "resourceVersion"))
	w.result.After, err = w.client.Update(ctx, obj, metav1.UpdateOptions{FieldManager: wellknown.ArgoCDProgram, DryRun: dryRun})
	return err
}

func (w *writer) dryRun(ctx context.Context) error {
	switch replace := w.method(w.target, w.live).Replace; {
	case replace && w.live != nil && w.updatesInPlace():
		return w.update(ctx, []string{metav1.DryRunAll})
	case replace:
		return nil
	case w.Key.Name == "":
		return advice.BadField(".metadata.name", "is missing: add a name, or make an object with a generateName a hook")
	default:
		_, err := w.asRBAC()
		return errors.Join(advice.CheckAddress(w.Key), err)
	}
}

type command func(context.Context, applyset.Client, *manifest.Set, applyset.Options) (*applyset.Report, error)

// kubectl runs one of its commands on the target, as Argo CD does. That asks for no strict validation.
func (w *writer) kubectl(ctx context.Context, run command, options applyset.Options) error {
	entry := w.source
	entry.Unstructured, entry.List = wrap(w.target), nil
	options.Validate = applyset.ValidateWarn
	// The wrapper keeps a plan from taking this for a run of its own.
	report, err := run(ctx, struct{ applyset.Client }{w.client}, &manifest.Set{Objects: []manifest.Object{entry}}, options)
	if w.warnings = append(w.warnings, report.Warnings...); len(report.Results) == 0 {
		return err
	}
	result := report.Results[0]
	w.result.Key, w.result.Patch, w.result.After = result.Key, result.Patch, result.After
	return errors.Unwrap(result.Err) // without the advice, which is about kubectl's flags
}
