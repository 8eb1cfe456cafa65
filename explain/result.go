package explain

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/planning"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// explanation is an object's part of the report.
type explanation struct {
	Object
	// result is without the live and the stored object.
	result applyset.Result
	dryRun bool
	// scene, if set, is the planner that made it, with a tool and clusters of its own.
	scene *planner
	// remediable counts the findings that may have a remedy, and untried those for which some
	// were not tried.
	remediable, untried int
	// lacksOwners is set if the object has no managedFields, and that matters.
	lacksOwners bool
	// sharesFields is set if Shared is still to be filled in.
	sharesFields bool
}

func (p *planner) explain(ctx context.Context, result applyset.Result) (e *explanation, w *write, verdicts []verdict) {
	w = p.writeOf(ctx, result)
	e = &explanation{result: result, dryRun: w.dryRun != ""}
	e.result.Before, e.result.After = nil, nil
	switch {
	case w.dryRun == applyset.DryRunClient && !w.refused:
		// Nothing is merged, so there is only the tool's word.
		e.Object = Object{Ref: w.ref, Outcome: Outcome(result.Action), Position: w.source.Position}
		if result.Action == applyset.Pruned {
			e.Outcome = Deleted
		}
	case w.sent == nil && !w.refused:
		e.Object = w.departed(result.Action != applyset.Pruned, &p.Options)
	default:
		p.findDisputes(ctx, w, result.Err)
		p.findRefusal(ctx, w, result.Err)
		e.Object, verdicts = w.explained(&p.Options)
	}
	e.lacksOwners, e.sharesFields = w.lacksOwners(e.Outcome, verdicts), w.sharesFields()
	if result.Err != nil {
		if e.Error = result.Err.Error(); inside.Of(p.origin).Source() == nil { // a real cluster says which kinds it has
			e.Error += definitionHint(result.Err)
		}
	}
	for _, v := range verdicts {
		if actionsFor(v) != nil || w.refusal != nil {
			e.remediable++
		}
	}
	return e, w, verdicts
}

func refOf(result applyset.Result) Ref {
	apiVersion, kind := result.GVK.ToAPIVersionAndKind()
	return Ref{APIVersion: apiVersion, Kind: kind, Namespace: result.Key.Namespace, Name: result.Key.Name}
}

func refTo(content object.Map) Ref {
	id := content.ID()
	return Ref{APIVersion: content.String("apiVersion"), Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
}

func (r Ref) id() object.ID {
	kind := runtimeschema.FromAPIVersionAndKind(r.APIVersion, r.Kind).GroupKind()
	return object.ID{GroupKind: kind, Namespace: r.Namespace, Name: r.Name}
}

func (p *planner) writeOf(ctx context.Context, result applyset.Result) *write {
	ref := refOf(result)
	w := &write{
		ref: ref, kind: p.kindOf(ctx, result.GVK), source: result.Manifest, secret: display.IsSecret(ref.APIVersion, ref.Kind),
		before: contentOf(result.Before), after: contentOf(result.After), sent: contentOf(result.Sent),
		refused: result.Err != nil, clusterFlags: planning.Of(&p.Options).Snapshot.KubectlFlags(),
	}
	w.method = p.tool.methodOf(result, w.kind)
	if w.refused {
		// A tool may have written before it failed. Without an earlier read it has not.
		if w.after = w.before; w.before != nil {
			w.after = read(ctx, p.fork, result.GVK, result.Key)
		}
	}
	// The server answers with the object although the loss of its last finalizer deletes it.
	if w.sent != nil && w.after.Has("metadata", "deletionTimestamp") && w.dryRun == "" && read(ctx, p.fork, result.GVK, result.Key) == nil {
		w.after = nil
	}
	if result.Patch != nil {
		w.patch = result.Patch.Data
	}
	w.createAlone = func(manifest object.Map) object.Map { return p.createAlone(ctx, result.Key.Namespace, manifest) }
	w.last, w.lastFrom = p.lastOf(object.NewID(result.GVK.GroupKind(), result.Key), w.before)
	return w
}

func read(ctx context.Context, c *cluster.Cluster, gvk runtimeschema.GroupVersionKind, key types.NamespacedName) object.Map {
	obj, _ := c.Get(ctx, gvk, key) // an object that cannot be read is not there
	return contentOf(obj)
}

func (p *planner) kindOf(ctx context.Context, gvk runtimeschema.GroupVersionKind) *schema.Kind {
	for _, c := range []*cluster.Cluster{p.fork, p.origin} {
		if catalog, err := c.Catalog(ctx); err == nil {
			if kind, err := catalog.Kind(gvk); err == nil {
				return schema.Of(kind)
			}
		}
	}
	return nil
}

// lastOf returns the applier's last manifest of a live object: the tool's own record, or else the caller's.
func (p *planner) lastOf(id object.ID, live object.Map) (object.Map, Source) {
	if live == nil {
		return nil, ""
	}
	if last, source := p.tool.lastManifest(id, live); last != nil {
		return last, source
	}
	if last := p.previous.find(id); last != nil {
		return last, FromPrevious
	}
	return nil, ""
}

// manifestIndex finds the manifests of an object in a set.
type manifestIndex map[object.ID][]*unstructured.Unstructured

func indexed(set *manifest.Set, namespace string) manifestIndex {
	index := manifestIndex{}
	for _, obj := range set.Unstructured() {
		if obj != nil {
			// The kind may be cluster-scoped or not, so the object is entered both ways.
			id := contentOf(obj).ID()
			for _, id.Namespace = range []string{"", cmp.Or(id.Namespace, namespace)} {
				index[id] = append(index[id], obj)
			}
		}
	}
	return index
}

func (index manifestIndex) find(id object.ID) object.Map {
	for _, obj := range slices.Backward(index[id]) {
		if content, err := object.Content("manifest", obj); err == nil {
			return content
		}
	}
	return nil
}
