package explain

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/managedfields"
	"github.com/kubeapply/kubeapply/threeway"
)

// explanation is an object's part of the report.
type explanation struct {
	Object
	// result is without the live and the stored object.
	result applyset.Result
	// remediable counts the findings that may have a remedy, and untried those for which some
	// were not tried.
	remediable, untried int
}

func (p *planner) explain(ctx context.Context, result applyset.Result) (e *explanation, w *write, verdicts []verdict) {
	w = p.writeOf(ctx, result)
	e = &explanation{result: result}
	e.result.Before, e.result.After = nil, nil
	switch {
	case p.Helm == nil && p.Kubectl.DryRun == applyset.DryRunClient && !w.refused:
		// Nothing is merged, so there is only kubectl's word.
		e.Object = Object{Ref: w.ref, Outcome: Outcome(result.Action), Position: w.source.Position}
		if result.Action == applyset.Pruned {
			e.Outcome = Deleted
		}
	case w.sent == nil && !w.refused:
		e.Object = w.left(result.Action != applyset.Pruned, p.ShowSecrets)
	default:
		p.findDisputes(ctx, w, result.Err)
		e.Object, verdicts = w.explained(p.ShowSecrets)
	}
	if result.Err != nil {
		e.Error = result.Err.Error()
	}
	for _, v := range verdicts {
		if actionsFor(v) != nil {
			e.remediable++
		}
	}
	return e, w, verdicts
}

func (p *planner) writeOf(ctx context.Context, result applyset.Result) *write {
	apiVersion, kind := result.GVK.ToAPIVersionAndKind()
	w := &write{
		ref:  Ref{APIVersion: apiVersion, Kind: kind, Namespace: result.Key.Namespace, Name: result.Key.Name},
		kind: p.kindOf(ctx, result.GVK), way: p.way, source: result.Manifest, secret: display.IsSecret(apiVersion, kind),
		before: contentOf(result.Before), after: contentOf(result.After), sent: contentOf(result.Sent),
		refused: result.Err != nil,
	}
	if w.refused {
		// A tool may have written before it failed. Without an earlier read it has not.
		if w.after = w.before; w.before != nil {
			w.after = read(ctx, p.fork, result.GVK, result.Key)
		}
	}
	// The server answers with the object although the loss of its last finalizer deletes it.
	if w.sent != nil && w.after.Has("metadata", "deletionTimestamp") && !p.way.dryRun && read(ctx, p.fork, result.GVK, result.Key) == nil {
		w.after = nil
	}
	if result.Patch != nil {
		w.patch = result.Patch.Data
	}
	w.anew = func(manifest object.Map) object.Map { return p.anew(ctx, result.Key.Namespace, manifest) }
	w.engine = p.engineOf(w.kind, result.Patch)
	w.last, w.lastFrom = p.lastOf(w, identity{result.GVK.GroupKind(), result.Key})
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

func (p *planner) engineOf(kind *schema.Kind, patch *threeway.Patch) Engine {
	switch {
	case p.way.serverSide:
		return ServerSide
	case patch != nil && patch.Type == types.StrategicMergePatchType, patch == nil && (kind == nil || kind.Custom == nil):
		return StrategicMerge
	case p.Helm == nil || p.Helm.action() == HelmInstall && p.Helm.Options.TakeOwnership:
		return JSONMerge
	default:
		return TwoWay
	}
}

// lastOf returns the applier's last manifest of an object that exists.
func (p *planner) lastOf(w *write, id identity) (object.Map, Source) {
	if w.before == nil {
		return nil, ""
	}
	if last := p.release.find(id); last != nil {
		return last, FromRelease
	}
	if p.Helm == nil && p.way.subresource == "" && (!p.way.serverSide || p.way.manager == serverSideKubectl) {
		last, _ := object.ParseJSON([]byte(w.before.String("metadata", "annotations", threeway.LastAppliedAnnotation)))
		if last := object.AsMap(last); last != nil {
			return last, FromLastApplied
		}
	}
	if last := p.previous.find(id); last != nil {
		return last, FromPrevious
	}
	return nil, ""
}

// withParent puts an ApplySet's parent first, if it changes. One that is a member too is explained
// once, from before the first write to it to after the last.
func (p *planner) withParent(ctx context.Context, explanations []*explanation) []*explanation {
	parent, written := p.parent(ctx)
	if !written {
		return explanations
	}
	at := slices.IndexFunc(explanations, func(e *explanation) bool { return e.Ref == parent.Ref })
	switch {
	case at < 0:
		return slices.Insert(explanations, 0, &explanation{Object: parent})
	case explanations[at].result.Sent == nil:
		explanations[at] = &explanation{Object: parent}
	default:
		explanations[at], _, _ = p.explain(ctx, p.reread(ctx, explanations[at].result))
	}
	return explanations
}

// parent returns what kubectl does to an ApplySet's parent, which is in no manifest.
func (p *planner) parent(ctx context.Context) (o Object, written bool) {
	catalog, err := p.fork.Catalog(ctx)
	if p.Helm != nil || p.Kubectl.ApplySet == "" || err != nil {
		return o, false
	}
	resource, name, qualified := strings.Cut(p.Kubectl.ApplySet, "/")
	if !qualified {
		resource, name = "secrets", resource
	}
	kind, err := catalog.Find(resource)
	if err != nil {
		return o, false
	}
	result := applyset.Result{GVK: kind.GroupVersionKind(), Key: types.NamespacedName{Name: name}}
	if kind.Namespaced() {
		result.Key.Namespace = p.Kubectl.Namespace
	}
	w := p.writeOf(ctx, result)
	w.before, w.after = read(ctx, p.origin, result.GVK, result.Key), read(ctx, p.fork, result.GVK, result.Key)
	sent, _ := managedfields.Extract(kind, wrap(w.after), managedfields.ExtractOptions{Manager: applySetKubectl})
	w.sent, w.way, w.engine = contentOf(sent), &method{manager: applySetKubectl, serverSide: true}, ServerSide
	if !w.written() {
		return o, false
	}
	o, _ = w.explained(p.ShowSecrets)
	for i := range o.Findings {
		f := &o.Findings[i]
		f.Surprising, f.Uncertain, f.Reason = false, false, "kubectl keeps the ApplySet's record here"
		if f.Cause == Declared && len(f.Others) > 0 {
			f.Cause, f.Surprising, f.Reason = Forced, true, f.Reason+", and takes it from "+listed(f.Others)+" by force"
		}
	}
	return o, true
}

// manifests finds the manifest of an object in a set.
type manifests struct {
	namespace string
	objects   map[identity][]*unstructured.Unstructured
}

func indexed(set *manifest.Set, namespace string) manifests {
	m := manifests{namespace, map[identity][]*unstructured.Unstructured{}}
	for _, obj := range set.Unstructured() {
		if obj != nil {
			// Whether the namespace counts is not known before the kind is.
			for _, name := range []string{"", cmp.Or(obj.GetNamespace(), namespace)} {
				id := identity{obj.GroupVersionKind().GroupKind(), types.NamespacedName{Namespace: name, Name: obj.GetName()}}
				m.objects[id] = append(m.objects[id], obj)
			}
		}
	}
	return m
}

func (m manifests) find(id identity) object.Map {
	for _, obj := range slices.Backward(m.objects[id]) {
		if content, err := object.Content("manifest", obj); err == nil {
			return content
		}
	}
	return nil
}
