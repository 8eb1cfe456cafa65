package explain

import (
	"context"
	"slices"

	"github.com/kubeapply/kubeapply/applyset/argocd"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// This file gives Argo CD's reasons for what becomes of a field.

// argoView is what a sync's report says of one object; see [argocd.Report].
type argoView struct {
	hidden, respected, outOfSync []string
	skipped                      bool
}

func viewsIn(report *argocd.Report) map[object.ID]*argoView {
	views := map[object.ID]*argoView{}
	of := func(r argocd.Resource) *argoView {
		id := object.NewID(r.GVK.GroupKind(), r.Key)
		if views[id] == nil {
			views[id] = &argoView{}
		}
		return views[id]
	}
	for _, d := range report.Hidden {
		of(d.Resource).hidden = append(of(d.Resource).hidden, d.Path)
	}
	for _, d := range report.Respected {
		if d.Path != ".status" { // which is ignored, and so copied, in every object that has one
			of(d.Resource).respected = append(of(d.Resource).respected, d.Path)
		}
	}
	for _, d := range report.OutOfSync {
		of(d.Resource).outOfSync = append(of(d.Resource).outOfSync, d.Path)
	}
	for _, r := range report.Skipped {
		of(r).skipped = true
	}
	return views
}

func (a *argoApplier) viewOf(w *write) argoView {
	if view := a.views[w.ref.id()]; view != nil {
		return *view
	}
	return argoView{}
}

// withOwnRecords explains again each object of which the finished sync has more to say.
func (a *argoApplier) withOwnRecords(ctx context.Context, p *planner, explanations []*explanation) []*explanation {
	for i, e := range explanations {
		if a.views[e.Ref.id()] != nil && e.result.Err == nil && (e.result.Sent != nil || e.Outcome == Kept) {
			explanations[i], _, _ = p.explain(ctx, p.reread(ctx, e.result))
		} else if e.Outcome == Kept && a.report.Status != "" { // IgnoreExtraneous says that it is meant to stay
			e.Findings[0].Surprising = false
		}
	}
	a.settings.inventory.weigh(ctx, p, a.index)
	return explanations
}

// pathsAt reads paths of the report. One into a list without keys stands for the list.
func (w *write) pathsAt(texts []string) (paths []fieldset.Path) {
	for _, text := range texts {
		var longest fieldset.Path
		for _, content := range []map[string]any{w.after, w.before, foldStringData(w.sent), contentOf(w.source.Unstructured)} {
			if path, _ := fieldset.Parse(text, w.rootType(), content); len(path) > len(longest) { // or the part that is there
				longest = path
			}
		}
		if at := slices.IndexFunc(longest, func(step fieldset.Step) bool { _, is := step.Index(); return is }); at >= 0 {
			longest = longest[:at]
		}
		paths = append(paths, longest)
	}
	return paths
}

func (a *argoApplier) review(w *write, verdicts []verdict) []verdict {
	if w.destroyed() {
		verdicts[len(verdicts)-1].reason = whyDestroyed(w)
	}
	if w.refused {
		return verdicts
	}
	view := a.viewOf(w)
	hidden := w.pathsAt(view.hidden)
	if view.skipped || w.engine == Replacement {
		verdicts = slices.DeleteFunc(verdicts, func(v verdict) bool { return v.cause == Normalized })
	}
	for i := range verdicts {
		v := &verdicts[i]
		isHidden := slices.ContainsFunc(hidden, v.field.path().HasPrefix)
		switch {
		case view.skipped:
			v.surprising, v.harmless = v.surprising && !isHidden, true
			v.reason = "Argo CD sees no difference in the object, so ApplyOutOfSyncOnly=true skips it until something else in it changes"
		case w.engine == Replacement && v.cause == Collateral && !w.replaced():
			*v = lostToReplace(w, *v)
		case v.cause == LeftBehind && w.engine == ServerSide && slices.Contains(v.field.managers(byApplier), wellknown.ArgoCDProgram):
			v.reason = "it was dropped from the manifest, and stays because Argo CD also owns it as " + wellknown.ArgoCDProgram + ", its name for RBAC and Replace=true"
		case v.cause == Declared && v.surprising && !v.uncertain && w.lastFrom == FromLastApplied && a.respects():
			v.uncertain = true
			v.reason = overwritten(v.field.managers(byOthers)) + "; " + respectOption + " may have put an earlier live value into last-applied, so this may be a revert"
		}
		if isHidden && v.surprising && v.field.changed() && !a.respects() {
			v.reason += "; ignoreDifferences only hides it from the diff, and without " + respectOption + " the sync still writes it"
		} else if isHidden && v.surprising && v.field.changed() {
			v.reason += "; ignoreDifferences hides it from the diff, but " + respectOption + " does not keep it"
		}
	}
	return stillOutOfSync(w, view.outOfSync, overruled(w, view.respected, hidden, verdicts))
}

func whyDestroyed(w *write) string {
	const fails = ", and here it then fails to create it"
	switch {
	case w.engine == Replacement:
		return "with Force=true and Replace=true, Argo CD deletes the live object before the server has judged the new one" + fails
	case hasNewRole(w):
		return "Argo CD deletes a binding whose roleRef changes" + fails
	default:
		return "with Force=true, Argo CD deletes a live object whose patch is refused" + fails
	}
}

// lostToReplace judges a live value that the manifest lacks. If only Argo CD owns it, an earlier manifest had it.
func lostToReplace(w *write, v verdict) verdict {
	f, judge := v.field, &walker{write: w, top: w.root()}
	switch {
	case f.ownedBy(byApplier) && !f.ownedBy(byOthers):
		dropped := judge.released(f)
		v.cause, v.reason, v.surprising = dropped.cause, dropped.reason, dropped.surprising
	case judge.startsAfresh(f):
		v.surprising, v.reason = false, "Replace=true removes it, and its controller writes it again"
	default:
		v.reason = "with Replace=true, " + v.reason
	}
	return v
}

func overlaps(v verdict, path fieldset.Path) bool {
	return v.field.path().HasPrefix(path) || path.HasPrefix(v.field.path())
}

// overruled adds a verdict for each value of the manifest that RespectIgnoreDifferences kept from being sent.
func overruled(w *write, respected []string, hidden []fieldset.Path, verdicts []verdict) []verdict {
	written := *w
	written.sent = contentOf(w.source.Unstructured)
	root := written.root()
	for _, path := range w.pathsAt(respected) {
		f := root.at(path, w.engine)
		verdicts = slices.DeleteFunc(verdicts, func(v verdict) bool { return v.cause == Normalized && v.field.path().HasPrefix(path) })
		if !f.sent.filled() || f.likeness() != different || slices.ContainsFunc(verdicts, func(v verdict) bool { return overlaps(v, path) }) {
			continue
		}
		// Where nobody else has set the field, it is the manifest's own change that is lost.
		v := verdict{field: f, cause: Ignored, surprising: !f.before.present || f.ownedBy(byApplier) && !f.ownedBy(byOthers)}
		switch {
		case !f.before.present:
			v.reason = "it is ignored and not live, so " + respectOption + " leaves it out"
		case holds[[]any](f) && slices.ContainsFunc(hidden, path.HasPrefix) && w.kind.Custom != nil:
			v.reason = respectOption + " sends a custom resource's whole live list if anything in it is ignored"
		default:
			v.reason = "it is ignored, so " + respectOption + " sends the live value in place of the manifest's"
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// stillOutOfSync makes a surprise of each field that Argo CD takes to differ although it has just synced it.
func stillOutOfSync(w *write, differences []string, verdicts []verdict) []verdict {
	const keeps = "keeps the Application OutOfSync right after the sync"
	root, told := w.root(), map[*field]bool{}
	for n, path := range w.pathsAt(differences) {
		if len(path) == 0 {
			continue
		}
		if !slices.ContainsFunc(verdicts, func(v verdict) bool { return overlaps(v, path) }) {
			verdicts = append(verdicts, unexpected(root.at(path, w.engine)))
		}
		for i := range verdicts {
			v := &verdicts[i]
			if !overlaps(*v, path) || told[v.field] {
				continue
			}
			which := "it"
			if len(differences[n]) > len(v.field.String()) && !w.secret {
				which = differences[n]
			}
			told[v.field], v.surprising, v.reason = true, true, v.reason+"; "+which+" "+keeps
		}
	}
	return verdicts
}

// unexpected judges a field that is as it should be, but for Argo CD's comparison.
func unexpected(f *field) verdict {
	switch {
	case !f.sent.present:
		return verdict{field: f, cause: LeftBehind, harmless: true, reason: "Argo CD expects a sync to remove it, and it stays"}
	case f.likeness() == different:
		return verdict{field: f, cause: Ignored, reason: "the server keeps another value"}
	default:
		return verdict{field: f, cause: Normalized, reason: "the server stores it in another form than Argo CD expects"}
	}
}
