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

// replay applies one object again in another way, and returns it as it is then stored. It starts
// from the end of the plan with only this object put back, so that what it depends on is there.
func (p *planner) replay(ctx context.Context, w *write, a *attempt) (object.Map, error) {
	c := p.fork.Fork()
	if err := c.Load(ctx, wrap(w.before)); err != nil {
		return nil, err
	}
	if a.prepare != nil {
		if err := a.prepare(ctx, c); err != nil {
			return nil, err
		}
	}
	err := p.applyOne(ctx, c, w.last, a)
	if err == nil && a.twice {
		err = p.applyOne(ctx, c, a.manifest, a)
	}
	if err != nil {
		return nil, err
	}
	gvk := runtimeschema.FromAPIVersionAndKind(w.ref.APIVersion, w.ref.Kind)
	after, err := c.Get(ctx, gvk, types.NamespacedName{Namespace: w.ref.Namespace, Name: w.ref.Name})
	return contentOf(after), err
}

func (p *planner) applyOne(ctx context.Context, c *cluster.Cluster, last object.Map, a *attempt) error {
	force := p.way.serverSide && (a.force || p.way.force && !a.unforced)
	if p.Helm != nil {
		_, err := p.Helm.narrowed(last, p.way.serverSide, force).run(ctx, c, setOf(a.manifest))
		return err
	}
	// The manifest already has the ApplySet's label, and one object alone must prune nothing.
	flags := p.Kubectl
	flags.ApplySet, flags.DryRun, flags.Progress, flags.ForceConflicts = "", "", nil, force
	flags.NoOverwrite = flags.NoOverwrite && !a.force
	if a.serverSide {
		flags.ServerSide, flags.Force = true, false
	}
	_, err := applyset.Apply(ctx, c, setOf(a.manifest), flags)
	return err
}

// disputesOver returns the conflicts that refused an apply, or that it overrode by force.
func (p *planner) disputesOver(ctx context.Context, w *write, failure error) *disputes {
	switch {
	case w.before == nil || w.sent == nil:
		return nil
	case w.refused && !p.way.serverSide && p.Helm == nil && p.Kubectl.NoOverwrite:
		return p.overwrites(ctx, w)
	case !w.refused && p.way.force && w.root().ownedBy(func(c claim) bool { return !c.applied }):
		_, failure = p.replay(ctx, w, &attempt{manifest: w.sent, unforced: true})
	}
	var conflict *fieldmanager.ConflictError
	if !errors.As(failure, &conflict) {
		return nil
	}
	found := &disputes{}
	for i, path := range fieldmanager.PathsOf(conflict) {
		found.add(path, conflict.Fields[i].Manager)
	}
	return found
}

// overwrites returns the fields for whose sake --overwrite=false refuses an apply: those that
// someone changed since last time, and that the apply would change.
func (p *planner) overwrites(ctx context.Context, w *write) *disputes {
	allowed := *w
	allowed.refused = false
	if allowed.after, _ = p.replay(ctx, w, w.forcing()); allowed.after == nil {
		return nil
	}
	found := &disputes{}
	for _, v := range allowed.walk().verdicts {
		if f := v.field; v.surprising && f.changed() && f.drifted() && !v.reorders {
			for _, manager := range f.managers(byOthers) {
				found.add(f.path(), manager)
			}
		}
	}
	return found
}
