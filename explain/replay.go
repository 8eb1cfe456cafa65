package explain

import (
	"cmp"
	"context"
	"errors"
	"slices"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/inside"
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
	c := inside.Of(p.fork.Fork()).Telling(inside.Listener{Refused: a.refused})
	var err error
	// A load makes the cluster one that stands for a dump, which refuses less.
	if w.before != nil && (!w.refused || w.kind == nil || !p.isAsBefore(ctx, w)) {
		err = c.Load(ctx, wrap(w.before))
	}
	if err == nil && a.prepare != nil {
		err = a.prepare(ctx, c)
	}
	m, last := *cmp.Or(a.method, &w.method), w.last
	if err == nil && a.twice {
		_, err = m.tool.replay(ctx, c, m, last, a.manifest)
		last = a.manifest
	}
	if err != nil {
		return replayed{err: err}
	}
	report, err := m.tool.replay(ctx, c, m, last, a.manifest)
	if err != nil {
		return replayed{err: err}
	}
	gvk := runtimeschema.FromAPIVersionAndKind(w.ref.APIVersion, w.ref.Kind)
	key := w.key()
	if len(report.Results) == 1 {
		key = report.Results[0].Key // the name may be a new one
	}
	after := read(ctx, c, gvk, key)
	return replayed{after: after, warnings: len(report.Warnings)}
}

// isAsBefore reports whether the plan has left a write's object as the write found it.
func (p *planner) isAsBefore(ctx context.Context, w *write) bool {
	return slotOf(read(ctx, p.fork, w.kind.GVK, w.key())).equal(slotOf(w.before))
}

// findDisputes notes the conflicts that refused a write, or that it overrode by force.
func (p *planner) findDisputes(ctx context.Context, w *write, failure error) {
	if w.before == nil || w.sent == nil {
		return
	}
	// The server gives the fields of an object without entries to before-first-apply.
	if !w.refused && w.force && (!w.root().ownedBy(byAnyone) || w.root().ownedBy(func(c share) bool { return !c.applied })) {
		unforced := w.method
		unforced.force = false
		failure = p.replay(ctx, w, &attempt{manifest: w.sent, method: &unforced}).err
	}
	var conflict *fieldmanager.ConflictError
	if !errors.As(failure, &conflict) && !w.refusesDrift {
		return
	}
	if w.refused {
		forced := p.replay(ctx, w, w.forcing(""))
		w.afterForce, w.forceErr = forced.after, forced.err
	}
	if conflict == nil {
		w.disputes = overwrites(w)
		return
	}
	own := w.root().managers(byApplier)
	w.disputes = &disputes{}
	for i, path := range fieldmanager.PathsOf(conflict) {
		// A controller may have written under another operation or name, and takes nothing from itself.
		manager := conflict.Fields[i].Manager
		if _, syncs := w.tool.(syncer); !syncs || !slices.Contains(own, manager) {
			w.disputes.add(path, manager)
		}
	}
}

// overwrites returns the fields for whose sake --overwrite=false refuses an apply: those that
// someone changed since last time, and that the apply would change.
func overwrites(w *write) *disputes {
	if w.afterForce == nil {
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
