package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/inorder"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// planner is one call of Plan or PlanOn.
type planner struct {
	Options
	tool applier
	// origin stays as it is, and the manifests are applied to fork.
	origin, fork *cluster.Cluster
	previous     manifestIndex
	known        knowledge
}

// knowledge says how much a plan knows of the cluster.
type knowledge int

const (
	fromCluster knowledge = iota
	// fromDump may lack objects, and their owners.
	fromDump
)

// plan explains an apply to c.
func plan(ctx context.Context, c *cluster.Cluster, tool applier, options Options, workers int, known knowledge) (*Report, error) {
	if _, err := c.Catalog(ctx); err != nil {
		return nil, err
	}
	// Only the apply itself has warnings worth hearing, and it collects its own.
	ctx = cluster.WithWarnings(ctx, nil)
	p := &planner{Options: options, tool: tool, origin: c.Fork(), previous: indexed(options.Previous, tool.namespace()), known: known}
	p.fork = p.origin.Fork()
	gaps := inside.Of(p.fork).CollectGaps()
	client := &explainingClient{witness: witness{Cluster: p.fork}, ctx: ctx, planner: p, workers: workers, explained: map[*unstructured.Unstructured]*explanation{}}
	applied, failure := tool.run(ctx, client)
	if err := unreadObject(applied.Results, failure); err != nil {
		return nil, err
	}
	hooks, results := splitHooks(applied.Results)
	report := &Report{Objects: []Object{}, Hooks: hooks, Errors: otherErrors(failure, results)}
	explanations := tool.withOwnRecords(ctx, p, p.gather(ctx, results, client.explained))
	p.remedyAll(ctx, workers, explanations)
	p.describeSharing(ctx, workers, explanations)
	lost := addLosses(explanations, client.losses, &options)
	aboutPods := p.tryPods(ctx, explanations, lost)
	for _, e := range explanations {
		report.Objects, report.Untried = append(report.Objects, e.Object), report.Untried+e.untried
	}
	report.Warnings, report.Unchecked = slices.Concat(applied.Warnings, aboutPods), p.uncheckedByServer(ctx, client.unchecked, report)
	if report.addDoubts(tool.doubts()); known == fromDump {
		report.Unchecked = append(report.Unchecked, p.uncheckedInDump(ctx, explanations)...)
	}
	report.Unchecked = groupUnchecked(append(report.Unchecked, p.tryHookPods(ctx, applied.Results)...))
	for _, text := range gaps() {
		report.Warnings = append(report.Warnings, display.Text(text))
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("planning: %w", err)
	}
	return report, nil
}

// splitHooks takes the runs of hooks out of the results.
func splitHooks(results []applyset.Result) (hooks []Hook, rest []applyset.Result) {
	for _, result := range results {
		if result.Hook == "" {
			rest = append(rest, result)
			continue
		}
		hook := Hook{Ref: refOf(result), Event: result.Hook, Outcome: Refused, Position: result.Manifest.Position}
		if result.Err == nil {
			hook.Outcome, hook.Temporary = Outcome(result.Action), result.After == nil
		}
		hooks = append(hooks, hook)
	}
	return hooks, rest
}

// gather returns the explanations in the order of the results. An object that the manifests have
// twice gets one, from where it started to where it ends.
func (p *planner) gather(ctx context.Context, results []applyset.Result, early map[*unstructured.Unstructured]*explanation) (explanations []*explanation) {
	index := map[object.ID]int{}
	for _, result := range results {
		id := object.NewID(result.GVK.GroupKind(), result.Key)
		e := early[result.Sent]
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

// of returns the planner that can explain an object again.
func (p *planner) of(e *explanation) *planner { return cmp.Or(e.scene, p) }

// remedyAll finds remedies for the first objects that need some.
func (p *planner) remedyAll(ctx context.Context, workers int, explanations []*explanation) {
	var chosen []*explanation
	for _, e := range explanations {
		switch {
		case e.remediable == 0 || p.of(e).SkipRemedies || e.dryRun:
		case len(chosen) == maxRemediedObjects:
			e.untried = e.remediable
		default:
			chosen = append(chosen, e)
		}
	}
	inorder.Spread(workers, len(chosen), func(i int) {
		p := p.of(chosen[i])
		e, w, verdicts := p.explain(ctx, p.reread(ctx, chosen[i].result))
		if e.remediable > 0 {
			e.untried = p.addRemedies(ctx, w, verdicts, &e.Object)
			e.scene = chosen[i].scene
			*chosen[i] = *e
		}
	})
}

// otherErrors returns the parts of a run's error that belong to none of the results.
func otherErrors(failure error, results []applyset.Result) (texts []string) {
	told := map[error]bool{}
	for _, result := range results {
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
			texts = append(texts, display.Error(err))
		}
	}
	collect(failure)
	return texts
}
