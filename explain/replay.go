package explain

import (
	"context"
	"errors"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/object"
)

// replayed is the end of a replay.
type replayed struct {
	after    object.Map // nil if the object was refused
	warnings int
	err      error
}

// replay applies one object again in another way. It starts from the end of the plan with only this
// object put back, so that what it depends on is there.
func (p *planner) replay(ctx context.Context, w *write, a *attempt) replayed {
	c := p.fork.Fork()
	err := c.Load(ctx, wrap(w.before))
	if err == nil && a.prepare != nil {
		err = a.prepare(ctx, c)
	}
	last := w.last
	if err == nil && a.twice {
		_, err = p.applyOne(ctx, c, last, a)
		last = a.manifest
	}
	if err != nil {
		return replayed{err: err}
	}
	report, err := p.applyOne(ctx, c, last, a)
	if err != nil {
		return replayed{err: err}
	}
	gvk := runtimeschema.FromAPIVersionAndKind(w.ref.APIVersion, w.ref.Kind)
	after := read(ctx, c, gvk, types.NamespacedName{Namespace: w.ref.Namespace, Name: w.ref.Name})
	return replayed{after: after, warnings: len(report.Warnings)}
}

func (p *planner) applyOne(ctx context.Context, c *cluster.Cluster, last object.Map, a *attempt) (*applyset.Report, error) {
	force := p.way.serverSide && (a.force || p.way.force && !a.unforced)
	if p.Helm != nil {
		return p.Helm.narrowed(last, p.way.serverSide, force).run(ctx, c, setOf(a.manifest))
	}
	// The manifest already has the ApplySet's label, and one object alone must prune nothing.
	flags := p.Kubectl
	flags.ApplySet, flags.DryRun, flags.Progress, flags.ForceConflicts = "", "", nil, force
	flags.NoOverwrite = flags.NoOverwrite && !a.force
	if a.serverSide {
		flags.ServerSide, flags.Force = true, false
	}
	return applyset.Apply(ctx, c, setOf(a.manifest), flags)
}

// findDisputes notes the conflicts that refused a write, or that it overrode by force.
func (p *planner) findDisputes(ctx context.Context, w *write, failure error) {
	if w.before == nil || w.sent == nil {
		return
	}
	// The server gives the fields of an object without entries to before-first-apply.
	if !w.refused && p.way.force && (!w.root().ownedBy(byAnyone) || w.root().ownedBy(func(c claim) bool { return !c.applied })) {
		failure = p.replay(ctx, w, &attempt{manifest: w.sent, unforced: true}).err
	}
	var conflict *fieldmanager.ConflictError
	noOverwrite := p.Helm == nil && !p.way.serverSide && p.Kubectl.NoOverwrite
	if !errors.As(failure, &conflict) && !noOverwrite {
		return
	}
	if w.refused {
		forced := p.replay(ctx, w, w.forcing())
		w.forced, w.forcedErr = forced.after, forced.err
	}
	if conflict == nil {
		w.disputes = overwrites(w)
		return
	}
	w.disputes = &disputes{}
	for i, path := range fieldmanager.PathsOf(conflict) {
		w.disputes.add(path, conflict.Fields[i].Manager)
	}
}

// overwrites returns the fields for whose sake --overwrite=false refuses an apply: those that
// someone changed since last time, and that the apply would change.
func overwrites(w *write) *disputes {
	if w.forced == nil {
		return nil
	}
	found := &disputes{}
	for _, v := range w.byForce().walk().verdicts {
		if f := v.field; v.surprising && f.changed() && f.drifted() && !v.reorders {
			for _, manager := range f.managers(byOthers) {
				found.add(f.path(), manager)
			}
		}
	}
	return found
}
