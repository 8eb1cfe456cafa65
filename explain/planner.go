package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

// kubectl's own managers.
const (
	clientSideKubectl = "kubectl-client-side-apply"
	serverSideKubectl = "kubectl"
	applySetKubectl   = "kubectl-applyset"
)

// method is a way of applying, whatever the tool.
type method struct {
	manager, subresource string

	helm, rollback, serverSide, force, dryRun bool
}

// identity is the same for an object at any API version.
type identity struct {
	kind runtimeschema.GroupKind
	key  types.NamespacedName
}

// planner is one call of Plan or PlanOn.
type planner struct {
	Options
	way *method
	// origin stays as it is, and the manifests are applied to fork.
	origin, fork      *cluster.Cluster
	release, previous manifests
}

func plan(ctx context.Context, c *cluster.Cluster, set *manifest.Set, options Options) (*Report, error) {
	if _, err := c.Catalog(ctx); err != nil {
		return nil, err
	}
	// Only the apply itself has warnings worth hearing, and it collects its own.
	ctx = cluster.WithWarnings(ctx, nil)
	p := newPlanner(ctx, c, options)
	applied, failure := p.apply(ctx, set)
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("planning: %w", err)
	}
	report := &Report{Objects: []Object{}, Errors: otherErrors(failure, applied), Warnings: append(p.doubts(), applied.Warnings...)}
	if parent := p.parent(ctx); parent != nil && parent.written() {
		o, _ := parent.explained(p.ShowSecrets)
		for i := range o.Findings {
			o.Findings[i].Surprising, o.Findings[i].Uncertain, o.Findings[i].Reason = false, false, "kubectl keeps the ApplySet's record here"
		}
		report.Objects = append(report.Objects, o)
	}
	results := p.lastOfEach(ctx, applied.Results)
	remedied := 0
	for _, result := range results {
		o := p.explain(ctx, result, false)
		if n := remediable(o); n > 0 && !p.SkipRemedies && !p.way.dryRun {
			if remedied++; remedied > maxRemediedObjects {
				report.Untried += n
			} else {
				o = p.explain(ctx, result, true)
			}
		}
		report.Untried += o.untried
		report.Objects = append(report.Objects, o.Object)
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("planning: %w", err)
	}
	return report, nil
}

func remediable(o explanation) int { return o.remediable }

func newPlanner(ctx context.Context, c *cluster.Cluster, options Options) *planner {
	p := &planner{Options: options, origin: c.Fork(), previous: indexed(options.Previous, options.namespace())}
	p.fork = p.origin.Fork()
	if h := options.Helm; h != nil {
		p.release = indexed(h.from().Manifest, options.namespace())
		p.way = &method{
			manager: h.manager(), helm: true, rollback: h.Action == HelmRollback,
			serverSide: h.serverSide(ctx), force: h.Options.ForceConflicts,
		}
		return p
	}
	flags := options.Kubectl
	p.way = &method{
		manager: cmp.Or(flags.Manager, clientSideKubectl), subresource: flags.Subresource,
		serverSide: flags.ServerSide, force: flags.ForceConflicts, dryRun: flags.DryRun != "",
	}
	if flags.ServerSide {
		p.way.manager = cmp.Or(flags.Manager, serverSideKubectl)
	}
	return p
}

func (p *planner) apply(ctx context.Context, set *manifest.Set) (*applyset.Report, error) {
	if p.Helm == nil {
		flags := p.Kubectl
		if p.Progress != nil {
			flags.Progress = p.Progress
		}
		return applyset.Apply(ctx, p.fork, set, flags)
	}
	command := *p.Helm
	command.Release = command.Release.Clone()
	if p.Progress != nil {
		command.Options.Progress = p.Progress
	}
	return command.run(ctx, p.fork, set)
}

// doubts are the warnings about the plan itself.
func (p *planner) doubts() []string {
	if p.Helm == nil || p.Helm.action() == HelmInstall || len(p.Helm.Release.History) == 0 || p.Helm.from().Manifest != nil {
		return nil
	}
	return []string{fmt.Sprintf("the last manifest of the release %q is not known, so the plan misses what the chart dropped, "+
		"and what Helm would patch in a custom resource; give it the output of helm get manifest", p.Helm.Release.Name)}
}

// otherErrors returns the parts of a run's error that are no object's.
func otherErrors(failure error, applied *applyset.Report) (texts []string) {
	told := map[error]bool{}
	for _, result := range applied.Results {
		told[result.Err] = true
	}
	var collect func(error)
	collect = func(err error) {
		if err == nil || told[err] {
			return
		}
		if joined, ok := err.(interface{ Unwrap() []error }); ok && err.Error() == errors.Join(joined.Unwrap()...).Error() {
			for _, part := range joined.Unwrap() {
				collect(part)
			}
			return
		}
		texts = append(texts, err.Error())
	}
	collect(failure)
	return texts
}

// lastOfEach joins the results for an object that the manifests have twice, so that each field is
// explained once, from where it started to where it ends.
func (p *planner) lastOfEach(_ context.Context, results []applyset.Result) []applyset.Result {
	var joined []applyset.Result
	index := map[identity]int{}
	for _, result := range results {
		id := identity{result.GVK.GroupKind(), result.Key}
		if at, seen := index[id]; seen && result.Err == nil && joined[at].GVK == result.GVK {
			result.Before = joined[at].Before
			joined[at] = result
			continue
		}
		if result.Err == nil {
			index[id] = len(joined)
		}
		joined = append(joined, result)
	}
	return joined
}

// explanation is an object's part of the report, and what its remedies still need.
type explanation struct {
	Object
	remediable, untried int
}

func (p *planner) explain(ctx context.Context, result applyset.Result, withRemedies bool) explanation {
	w := p.writeOf(ctx, result)
	switch {
	case p.Kubectl.DryRun == applyset.DryRunClient && p.Helm == nil && !w.refused:
		// Nothing is merged, so nothing is known of any field.
		return explanation{Object: Object{Ref: w.ref, Outcome: Outcome(strings.Replace(string(result.Action), "pruned", "deleted", 1)), Position: w.source.Position}}
	case w.sent == nil && !w.refused:
		return explanation{Object: w.left(result.Action != applyset.Pruned, p.ShowSecrets)}
	}
	p.findDisputes(ctx, w, result.Err)
	o, verdicts := w.explained(p.ShowSecrets)
	e := explanation{Object: o}
	if result.Err != nil {
		e.Error = result.Err.Error()
	}
	for _, v := range verdicts {
		if actionsFor(v) != nil {
			e.remediable++
		}
	}
	if withRemedies {
		e.untried = p.addRemedies(ctx, w, verdicts, &e.Object)
	}
	return e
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
	if result.Patch != nil {
		w.patch = result.Patch.Data
	}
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

// parent returns what kubectl does to an ApplySet's parent, which is in no manifest.
func (p *planner) parent(ctx context.Context) *write {
	catalog, err := p.fork.Catalog(ctx)
	if p.Helm != nil || p.Kubectl.ApplySet == "" || err != nil {
		return nil
	}
	resource, name, qualified := strings.Cut(p.Kubectl.ApplySet, "/")
	if !qualified {
		resource, name = "secrets", resource
	}
	kind, err := catalog.Find(resource)
	if err != nil {
		return nil
	}
	result := applyset.Result{GVK: kind.GroupVersionKind(), Key: types.NamespacedName{Name: name}}
	if kind.Namespaced() {
		result.Key.Namespace = p.Kubectl.Namespace
	}
	w := p.writeOf(ctx, result)
	w.before, w.after = read(ctx, p.origin, result.GVK, result.Key), read(ctx, p.fork, result.GVK, result.Key)
	sent, _ := managedfields.Extract(kind, wrap(w.after), managedfields.ExtractOptions{Manager: applySetKubectl})
	w.sent, w.way, w.engine = contentOf(sent), &method{manager: applySetKubectl, serverSide: true}, ServerSide
	return w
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
