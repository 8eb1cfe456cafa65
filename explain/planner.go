package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/lanes"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/warning"
)

// kubectl's own managers.
const (
	clientSideKubectl = "kubectl-client-side-apply"
	serverSideKubectl = "kubectl"
	createKubectl     = "kubectl-create"
	applySetKubectl   = "kubectl-applyset"
)

// method is a way of applying, whatever the tool.
type method struct {
	manager, subresource string

	helm, rollback, serverSide, force, dryRun, applySet bool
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

	mutex sync.Mutex
	// early has the objects that were explained as they were written, by what was sent.
	early map[*unstructured.Unstructured]*explanation
	// gaps are the warnings about what is not modelled of a kind.
	gaps map[string]bool
}

// plan explains an apply to c. With more than one worker, c must have no hooks.
func plan(ctx context.Context, c *cluster.Cluster, set *manifest.Set, options Options, workers int) (*Report, error) {
	if _, err := c.Catalog(ctx); err != nil {
		return nil, err
	}
	// Only the apply itself has warnings worth hearing, and it collects its own.
	ctx = warning.WithGeneral(cluster.WithWarnings(ctx, nil), func(string) {})
	p, pool := newPlanner(ctx, c, options), &lanes.Pool{Workers: workers}
	applied, failure := p.apply(p.observed(ctx, pool), set)
	if pool.Overran() && ctx.Err() == nil {
		return plan(ctx, c, set, options, 1)
	}
	report := &Report{
		Objects: []Object{}, Errors: otherErrors(failure, applied),
		Warnings: slices.Concat(p.doubts(), applied.Warnings, slices.Sorted(maps.Keys(p.gaps))),
	}
	explanations := p.withParent(ctx, p.gather(ctx, applied.Results))
	p.remedyAll(ctx, pool, explanations)
	for _, e := range explanations {
		report.Objects, report.Untried = append(report.Objects, e.Object), report.Untried+e.untried
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("planning: %w", err)
	}
	return report, nil
}

// observed returns a context in which each object is explained as soon as it is written, so that
// the work is spread over the cores and no copy of it is kept.
func (p *planner) observed(ctx context.Context, pool *lanes.Pool) context.Context {
	observed := lanes.WithObserver(lanes.WithPool(ctx, pool), func(result *applyset.Result) {
		e, _, _ := p.explain(ctx, *result)
		result.Before, result.After = nil, nil
		if result.Sent != nil {
			result.Sent.Object = object.Shared(result.Sent.Object, contentOf(result.Manifest.Unstructured))
		}
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.early[result.Sent] = e
	})
	return warning.WithGeneral(observed, func(text string) {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.gaps[display.Text(text)] = true
	})
}

// gather returns the explanations in the order of the results. An object that the manifests have
// twice gets one, from where it started to where it ends.
func (p *planner) gather(ctx context.Context, results []applyset.Result) (explanations []*explanation) {
	index := map[identity]int{}
	for _, result := range results {
		id := identity{result.GVK.GroupKind(), result.Key}
		e := p.early[result.Sent]
		at, repeated := index[id]
		if repeated = repeated && result.Err == nil && !p.way.dryRun; repeated {
			e, _, _ = p.explain(ctx, p.reread(ctx, result))
			explanations[at] = e
			continue
		}
		if e == nil {
			e, _, _ = p.explain(ctx, result)
		}
		if result.Err == nil {
			index[id] = len(explanations)
		}
		explanations = append(explanations, e)
	}
	return explanations
}

// reread returns a result with the object as it was before the whole run, and is after it.
func (p *planner) reread(ctx context.Context, result applyset.Result) applyset.Result {
	result.Before, result.After = wrap(read(ctx, p.origin, result.GVK, result.Key)), wrap(read(ctx, p.fork, result.GVK, result.Key))
	return result
}

// remedyAll finds remedies for the first objects that need some.
func (p *planner) remedyAll(ctx context.Context, pool *lanes.Pool, explanations []*explanation) {
	var chosen []*explanation
	var targets []lanes.Target
	for _, e := range explanations {
		switch {
		case e.remediable == 0 || p.SkipRemedies || p.way.dryRun:
		case len(chosen) == maxRemediedObjects:
			e.untried = e.remediable
		default:
			chosen, targets = append(chosen, e), append(targets, lanes.Target{Kind: e.result.GVK.GroupKind(), Key: e.result.Key})
		}
	}
	lanes.Each(lanes.WithPool(ctx, pool), targets, func(i int) bool {
		e, w, verdicts := p.explain(ctx, p.reread(ctx, chosen[i].result))
		if e.remediable > 0 {
			e.untried = p.addRemedies(ctx, w, verdicts, &e.Object)
			*chosen[i] = *e
		}
		return true
	})
}

func newPlanner(ctx context.Context, c *cluster.Cluster, options Options) *planner {
	p := &planner{Options: options, origin: c.Fork(), previous: indexed(options.Previous, options.namespace())}
	p.fork, p.early, p.gaps = p.origin.Fork(), map[*unstructured.Unstructured]*explanation{}, map[string]bool{}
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
		serverSide: flags.ServerSide, force: flags.ForceConflicts, dryRun: flags.DryRun != "", applySet: flags.ApplySet != "",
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
	if p.Helm == nil || p.Helm.action() == HelmInstall || len(p.Helm.Release.History) == 0 || len(p.Helm.from().Manifest.Unstructured()) > 0 {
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
