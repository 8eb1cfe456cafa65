package flux

import (
	"context"
	"errors"
	"slices"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/internal/fluxrules"
	"github.com/kubeapply/kubeapply/internal/object"
)

// prune deletes what is in the old inventory and not in the new one. It goes on past a failure, and
// that object stays in the inventory for the next run.
func (r *run) prune(ctx context.Context) (failures error) {
	listed := map[object.ID]bool{}
	for _, resource := range r.report.Inventory {
		listed[resource.id()] = true
	}
	for _, resource := range slices.Backward(slices.SortedStableFunc(slices.Values(r.Inventory), inOrder)) {
		if listed[resource.id()] {
			continue
		}
		listed[resource.id()] = true
		t := &task{Result: applyset.Result{GVK: resource.GVK, Key: resource.Key}}
		switch err := r.pruneOne(ctx, t); {
		case err != nil:
			failures, r.report.Inventory = errors.Join(failures, r.fail(t, err)), append(r.report.Inventory, resource)
		case t.Before != nil:
			r.report.Results = append(r.report.Results, t.Result)
		}
	}
	return failures
}

func (r *run) pruneOne(ctx context.Context, t *task) (err error) {
	if _, err = r.catalog.Kind(t.GVK); err == nil {
		t.Before, err = t.find(ctx, r.client)
	}
	switch live := contentOf(t.Before); {
	case live == nil && r.Prune:
		return err
	case !r.Prune || !fluxrules.Owns(r.Namespace, r.Name, live) || fluxrules.Spares(live) != "":
		t.Action, t.After = applyset.Unchanged, t.Before.DeepCopy()
		return nil
	}
	t.Action = applyset.Pruned
	t.After, err = t.delete(advice.Collect(ctx, t.Manifest.Position, t.Before, &r.report.Warnings), r.client)
	return err
}
