package flux

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/internal/fluxrules"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// task is one object on its way through a stage. Its Action is empty until it is done.
type task struct {
	applyset.Result
	// deleted and patched say what the checks have done to the live object.
	deleted, patched bool
	// due is set if the object is to be applied, with these edits for its ignored fields.
	due   bool
	edits []edit
	// stalls is set if it is done and would never count as ready.
	stalls bool
	// warnings are those of its last step.
	warnings []string
}

func (t *task) sent() object.Map { return t.Sent.Object }

func (t *task) resource() Resource { return Resource{t.GVK, t.Key} }

func (t *task) warningTo(ctx context.Context, warnings *[]string) context.Context {
	return advice.Collect(ctx, t.Manifest.Position, t.Sent, warnings)
}

func contentOf(obj *unstructured.Unstructured) object.Map {
	if obj == nil {
		return nil
	}
	return obj.Object
}

// check takes an object through all that comes before the apply, and decides whether it needs one.
func (r *run) check(ctx context.Context, client applyset.Client, t *task) error {
	kind, err := r.locate(ctx, client, t)
	if fluxrules.Skips(t.sent(), contentOf(t.Before)) != "" {
		return nil
	} else if err != nil {
		return err
	}
	live := contentOf(t.Before)
	if r.MigrateAPIVersion {
		if live, err = t.patch(ctx, client, live, restamping(live, t.Sent.GetAPIVersion())); err != nil {
			return fmt.Errorf("moving managedFields to the manifest's apiVersion: %w", err)
		}
	}
	tried, err := t.send(ctx, client, t.sent(), metav1.DryRunAll)
	if err != nil && live != nil && looksImmutable(err) && (r.Force || fluxrules.Force.In(t.sent(), live)) {
		if err = t.deleteByForce(ctx, client); err == nil {
			tried, err = t.send(ctx, client, t.sent(), metav1.DryRunAll)
		}
	}
	if err != nil {
		return err
	}
	// Flux goes by what it read, even if it has deleted the object since.
	if !fluxrules.Merge.In(t.sent(), live) {
		if live, err = t.patch(ctx, client, live, r.cleanup(live)); err != nil {
			return fmt.Errorf("taking over kubectl's fields: %w", err)
		}
	}
	if t.due = live == nil || t.deleted; t.due {
		return nil
	}
	ignored := r.rules.PathsFor(tried)
	if t.due = t.patched || drifted(without(live, ignored), without(tried.Object, ignored)); t.due {
		t.edits = editsFor(kind.Root, live, tried.Object, ignored)
	}
	return nil
}

var errNoNamespace = errors.New("it has no namespace, and Flux has no default: set metadata.namespace, or the Kustomization's targetNamespace")

// locate finds the object's kind and reads the live object, if there is one.
func (r *run) locate(ctx context.Context, client applyset.Client, t *task) (*schema.Kind, error) {
	kind, err := r.catalog.Kind(t.GVK)
	if err != nil {
		return nil, err
	}
	if !kind.Namespaced() && t.Key.Namespace != "" {
		t.Key.Namespace, t.Sent = "", &unstructured.Unstructured{Object: object.WithoutMetadata(t.sent(), "namespace")}
	}
	if err := advice.CheckAddress(t.Key); err != nil {
		return nil, err
	}
	// A server has no such address, and says so with a status only for a built-in kind. It is not
	// asked, since a Client may fill in a namespace.
	if kind.Namespaced() && t.Key.Namespace == "" {
		if kind.Custom() {
			return nil, errNoNamespace
		}
		return nil, object.WithStatus(apierrors.NewGenericServerResponse(http.StatusNotFound, "", runtimeschema.GroupResource{}, "", "", 0, false), errNoNamespace)
	}
	t.Before, err = t.find(ctx, client)
	return schema.Of(kind), err
}

// find returns nil for an object that is not there.
func (t *task) find(ctx context.Context, client applyset.Client) (*unstructured.Unstructured, error) {
	live, err := client.Get(ctx, t.GVK, t.Key)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

func (t *task) send(ctx context.Context, client applyset.Client, content object.Map, dryRun ...string) (*unstructured.Unstructured, error) {
	data, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	return client.Patch(ctx, t.GVK, t.Key, types.ApplyPatchType, data, metav1.PatchOptions{FieldManager: fluxrules.Manager, Force: ptr.To(true), DryRun: dryRun})
}

// immutability is how Flux recognises a webhook's refusal, which may have any reason.
var immutability = regexp.MustCompile(`is\simmutable|immutable\sfield`)

func looksImmutable(err error) bool {
	status := advice.Status(err)
	return apierrors.IsInvalid(err) || apierrors.IsConflict(err) || status != nil && immutability.MatchString(status.Message)
}

func (t *task) deleteByForce(ctx context.Context, client applyset.Client) error {
	held, err := t.delete(ctx, client)
	if t.deleted = err == nil; held != nil {
		return errors.New("is deleted by force, and Flux cannot create it again until its finalizers or its grace period let it go")
	}
	return err
}

// delete returns the object if a finalizer or a grace period holds it.
func (t *task) delete(ctx context.Context, client applyset.Client) (held *unstructured.Unstructured, err error) {
	err = client.Delete(ctx, t.GVK, t.Key, metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationBackground)})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	held, _ = t.find(ctx, client) // the deletion stands even if this read fails
	return held, nil
}

// drifted reports whether a dry run differs from the live object in what Flux looks at.
func drifted(live, tried object.Map) bool {
	for _, part := range []string{"labels", "annotations"} {
		if !maps.Equal(live.StringMap("metadata", part), tried.StringMap("metadata", part)) {
			return true
		}
	}
	return !object.Equal(compared(live), compared(tried))
}

func compared(content object.Map) map[string]any {
	rest := maps.Clone(content)
	delete(rest, "metadata")
	delete(rest, "status")
	if metrics := rest.List("spec", "metrics"); metrics != nil && rest.String("kind") == "HorizontalPodAutoscaler" {
		var distinct []any
		for _, metric := range metrics {
			if !slices.ContainsFunc(distinct, func(other any) bool { return object.Equal(metric, other) }) {
				distinct = append(distinct, metric)
			}
		}
		rest.Detach("spec")["metrics"] = distinct
	}
	return rest
}

// apply writes an object that has passed its checks, if it is due.
func (r *run) apply(ctx context.Context, client applyset.Client, t *task) (err error) {
	t.stalls = !t.due && t.Before == nil || contentOf(t.Before).Has("metadata", "deletionTimestamp")
	if !t.due {
		t.Action, t.After = applyset.Unchanged, t.Before.DeepCopy()
		return nil
	}
	content, err := edited(t.sent(), t.edits)
	if err != nil {
		return err
	}
	switch t.After, err = t.send(ctx, client, content); {
	case err != nil:
	case t.Before == nil:
		t.Action = applyset.Created
	case t.deleted:
		t.Action = applyset.Replaced
	case object.Equal(t.Before.Object, t.After.Object):
		t.Action = applyset.Unchanged
	default:
		t.Action = applyset.Configured
	}
	return err
}
