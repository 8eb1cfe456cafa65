package explain

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/lanes"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/warning"
)

// planner is one call of Plan or PlanOn.
type planner struct {
	Options
	tool applier
	// origin stays as it is, and the manifests are applied to fork.
	origin, fork *cluster.Cluster
	previous     manifestIndex

	mutex sync.Mutex
	// early has the objects that were explained as they were written, by what was sent.
	early map[*unstructured.Unstructured]*explanation
	// gaps are the warnings about what is not modelled of a kind.
	gaps map[string]bool
}

// plan explains an apply to c. With more than one worker, c must have no hooks.
func plan(ctx context.Context, c *cluster.Cluster, tool applier, options Options, workers int) (*Report, error) {
	if _, err := c.Catalog(ctx); err != nil {
		return nil, err
	}
	// Only the apply itself has warnings worth hearing, and it collects its own.
	ctx = warning.WithGeneral(cluster.WithWarnings(ctx, nil), func(string) {})
	p := &planner{
		Options: options, tool: tool, origin: c.Fork(), previous: indexed(options.Previous, tool.namespace()),
		early: map[*unstructured.Unstructured]*explanation{}, gaps: map[string]bool{},
	}
	p.fork = p.origin.Fork()
	pool := &lanes.Pool{Workers: workers}
	applied, failure := tool.run(p.observed(ctx, pool), p.fork)
	if pool.Overran() && ctx.Err() == nil {
		return plan(ctx, c, tool, options, 1)
	}
	report := &Report{Objects: []Object{}, Errors: otherErrors(failure, applied)}
	explanations := tool.withOwnRecords(ctx, p, p.gather(ctx, applied.Results))
	p.remedyAll(ctx, pool, explanations)
	for _, e := range explanations {
		report.Objects, report.Untried = append(report.Objects, e.Object), report.Untried+e.untried
	}
	report.Warnings = slices.Concat(tool.doubts(report.Objects), applied.Warnings, slices.Sorted(maps.Keys(p.gaps)))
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
	index := map[object.ID]int{}
	for _, result := range results {
		id := object.NewID(result.GVK.GroupKind(), result.Key)
		e := p.early[result.Sent]
		if at, repeated := index[id]; repeated && result.Err == nil && !explanations[at].dryRun {
			explanations[at], _, _ = p.explain(ctx, p.reread(ctx, result))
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
		case e.remediable == 0 || p.SkipRemedies || e.dryRun:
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

// otherErrors returns the parts of a run's error that are no object's.
func otherErrors(failure error, applied *applyset.Report) (texts []string) {
	told := map[error]bool{}
	for _, result := range applied.Results {
		told[result.Err] = true
	}
	// Only errors.Join is taken apart. Any other error that wraps several adds words of its own.
	joinType := reflect.TypeOf(errors.Join(failure))
	var collect func(error)
	collect = func(err error) {
		if joined, ok := err.(interface{ Unwrap() []error }); ok && !told[err] && reflect.TypeOf(err) == joinType {
			for _, part := range joined.Unwrap() {
				collect(part)
			}
		} else if err != nil && !told[err] {
			texts = append(texts, err.Error())
		}
	}
	collect(failure)
	return texts
}
