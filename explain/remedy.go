package explain

import (
	"context"
	"slices"
	"sync"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
)

// The limits on remedies. Each replay costs about as much as planning the object again.
const (
	maxRemediedObjects = 100
	// maxSeparateReplays is for one action and cause in an object, where it failed for all at once.
	maxSeparateReplays = 8
	// largeGroup is the number of findings above which none is tried by itself, and JSON spells
	// their remedy out only once.
	largeGroup = 50
)

// attempt is a variation on the apply of one object.
type attempt struct {
	summary  string
	commands []string
	// prepare does what the commands do.
	prepare  func(context.Context, *cluster.Cluster) error
	removes  []*field
	manifest object.Map
	// holder is the second manager of a server-side hand-over.
	holder string

	// method is nil for the one that the plan used.
	method *method
	twice  bool
	// refused, if set, hears of each object that the replay has refused; see [inside.Listener].
	refused func(judged object.Map)
}

// remedier finds the remedies for one object.
type remedier struct {
	*planner
	write    *write
	verdicts []verdict
	findings []Finding
	untried  map[int]bool

	// baseline is what the apply does without a remedy. For a refused one, that is what it would do
	// by force.
	baseline object.Map
	known    map[string]verdict
	// warnings counts those of the baseline. That takes a replay, which is seldom needed.
	warnings func() int
}

// addRemedies fills in the findings' remedies, and returns for how many it left some untried.
func (p *planner) addRemedies(ctx context.Context, w *write, verdicts []verdict, o *Object) int {
	if w.refusal != nil {
		return p.remedyRefusal(ctx, w, o)
	}
	r := &remedier{planner: p, write: w, verdicts: verdicts, findings: o.Findings, untried: map[int]bool{}}
	if hidden := r.setBaseline(ctx); len(hidden) > 0 {
		o.Notes = append(o.Notes, "past the conflict there are more surprises, at "+listed(hidden)+": plan again with the fix")
	}
	var groups [][]int
	for i, v := range verdicts {
		if actionsFor(v) == nil {
			continue
		}
		at := slices.IndexFunc(groups, func(group []int) bool {
			return slices.Equal(actionsFor(verdicts[group[0]]), actionsFor(v))
		})
		if at < 0 {
			at, groups = len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], i)
	}
	for _, group := range groups {
		actions := actionsFor(verdicts[group[0]])
		if !slices.ContainsFunc(group, func(i int) bool { return !verdicts[i].harmless }) {
			actions = []RemedyAction{Force, MatchLive} // force loses nothing here, and the fields are meant to be declared
		}
		for _, action := range actions {
			r.offer(ctx, action, group)
		}
	}
	for i, v := range verdicts {
		sortRemedies(v, r.findings[i].Remedies)
	}
	return len(r.untried)
}

// setBaseline returns the paths of the surprises that a refusal hides.
func (r *remedier) setBaseline(ctx context.Context) (hidden []string) {
	base, verdicts := r.write, r.verdicts
	if base.afterForce != nil {
		base = base.byForce()
		verdicts = base.walk().verdicts
	}
	plain := &attempt{manifest: r.write.sent}
	if r.write.refused {
		plain = r.write.forcing("")
	}
	r.warnings = sync.OnceValue(func() int { return r.replay(ctx, r.write, plain).warnings })
	r.baseline, r.known = base.after, make(map[string]verdict, len(verdicts))
	for _, v := range verdicts {
		r.known[v.field.String()] = v
	}
	disputed := map[string]bool{}
	for _, v := range r.verdicts {
		disputed[v.field.String()] = true
	}
	for _, v := range verdicts {
		if v.surprising && v.field.changed() && !v.field.isOrIsIn(disputed) {
			hidden = append(hidden, v.field.String())
		}
	}
	return hidden
}

// offer tries an action on all of a group. Failing that, it tries it on those that it did help, and
// then on single parts. Conflicts are not tried apart, since one that remains refuses the whole object.
func (r *remedier) offer(ctx context.Context, action RemedyAction, group []int) {
	if action == HandOver { // it is more work than any remedy before it
		group = slices.DeleteFunc(slices.Clone(group), func(i int) bool { return len(r.findings[i].Remedies) > 0 })
	}
	parts := partsWhere(r.split(group), func(i int) bool { return r.write.tool.offers(r.write, action, r.verdicts[i]) })
	offered := slices.Concat(parts...)
	if len(offered) == 0 {
		return
	}
	worked, unsolved := r.try(ctx, action, offered)
	if worked || len(parts) == 1 || r.verdicts[offered[0]].cause == Conflict {
		return
	}
	if len(unsolved) > 0 && (len(parts) > maxSeparateReplays || len(offered) > largeGroup) {
		if parts = partsWhere(parts, func(i int) bool { return !unsolved[i] }); len(parts) == 0 {
			return
		}
		if worked, _ = r.try(ctx, action, slices.Concat(parts...)); worked || len(parts) == 1 {
			return
		}
	}
	for n, part := range parts {
		if n < maxSeparateReplays && len(offered) <= largeGroup {
			r.try(ctx, action, part)
			continue
		}
		for _, i := range part {
			r.untried[i] = true
		}
	}
}

// partsWhere keeps the parts in which every finding passes a test.
func partsWhere(parts [][]int, passes func(int) bool) [][]int {
	return slices.DeleteFunc(parts, func(part []int) bool {
		return slices.ContainsFunc(part, func(i int) bool { return !passes(i) })
	})
}

// split gives each field a part of its own. Only the fields of a parent that came or went stay together.
func (r *remedier) split(group []int) (parts [][]int) {
	for n, i := range group {
		if within := r.verdicts[i].scope.within; n == 0 || within == nil || within != r.verdicts[group[n-1]].scope.within {
			parts = append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], i)
	}
	return parts
}

// try replays an action for some findings, and gives them the remedy if it works. unsolved has those
// whose field came out wrong in a replay that was accepted.
func (r *remedier) try(ctx context.Context, action RemedyAction, group []int) (worked bool, unsolved map[int]bool) {
	w, targets := r.write, make([]verdict, len(group))
	for n, i := range group {
		targets[n] = r.verdicts[i]
	}
	a := w.tool.remedy(w, action, targets)
	if a == nil {
		return false, nil
	}
	// A new warning tells of a step that did not go through, although the tool calls it a success.
	replayed := r.replay(ctx, w, a)
	if replayed.after == nil || replayed.warnings > 0 && replayed.warnings > r.warnings() {
		return false, nil
	}
	result, outcomes, unsolved := stored(w.rootType(), replayed.after), make([]*field, len(targets)), map[int]bool{}
	for n, v := range targets {
		if outcomes[n] = result.at(v.field.path(), w.engine); !solves(action, v, outcomes[n]) {
			unsolved[group[n]] = true
		}
	}
	if len(unsolved) > 0 || r.harms(replayed.after, targets, a) {
		return false, unsolved
	}
	r.record(action, a, group, outcomes)
	return true, nil
}

// record gives a remedy to the findings of a group, whose fields came out of its replay as outcomes.
func (r *remedier) record(action RemedyAction, a *attempt, group []int, outcomes []*field) {
	r.write.holders = append(r.write.holders, a.holder)
	remedy := Remedy{Action: action, Summary: a.summary, Commands: slices.Clip(a.commands)}
	changesAnotherPart := func(i int) bool { return r.verdicts[i].cause == Reverted && !r.verdicts[i].field.asLastTime() }
	if slices.ContainsFunc(group, changesAnotherPart) {
		remedy.Summary += "; that also gives up what the manifest changes in it"
	}
	if editsFields := a.method == nil && !a.twice; editsFields && len(group) > 1 {
		remedy.Fields = make([]string, len(group))
		for n, i := range group {
			remedy.Fields[n] = r.findings[i].Path
		}
	}
	for n, i := range group {
		if n == 1 && len(remedy.Fields) > largeGroup {
			remedy.SameAs = remedy.Fields[0]
		}
		f, outcome := r.verdicts[i].field, outcomes[n]
		remedy.After = valueLike(f, outcome).json(!r.ShowSecrets && (r.write.holdsSecret(f) || r.write.holdsSecret(outcome)))
		remedy.Managers = outcome.managers(byAnyone)
		r.findings[i].Remedies = append(r.findings[i].Remedies, remedy)
	}
}

// valueLike returns a stored field's value in the form that the finding has it.
func valueLike(found, outcome *field) slot {
	if found.duplicateKey && !outcome.duplicateKey && outcome.before.present {
		return slot{[]any{outcome.before.value}, true}
	}
	return outcome.before
}

// solves reports whether a field came out of a replay as the remedy is meant to leave it.
func solves(action RemedyAction, v verdict, outcome *field) bool {
	value := valueLike(v.field, outcome)
	switch {
	case action == Force:
		return true
	case v.cause == LeftBehind:
		return !value.present
	case v.cause == Collateral && meantToStay(v):
		return compare(v.field.typ, v.field.sent.value, value.value) != different
	default:
		return value.equal(v.field.before)
	}
}

// harms reports whether a replay left any field but its targets worse than the baseline does: it
// changed a live value that the baseline spares, or undid a change that the manifest asks for.
func (r *remedier) harms(after object.Map, targets []verdict, a *attempt) bool {
	treated := map[string]bool{}
	for _, v := range targets {
		treated[v.field.String()] = true
	}
	for _, f := range a.removes {
		treated[f.String()] = true
	}
	contrast := &write{kind: r.write.kind, method: r.write.method, before: r.baseline, after: after}
	for _, difference := range contrast.walk().verdicts {
		f := difference.field
		if !f.changed() || difference.reorders || !f.before.present || object.IsEmpty(f.before.value) || f.isOrIsIn(treated) {
			continue
		}
		known := r.known[f.String()]
		restored := known.surprising && known.cause != Declared && f.after.equal(known.field.before)
		if !restored && known.cause != Defaulted {
			return true
		}
	}
	return r.revives(after, treated)
}

// revives reports whether a replay keeps a field that the manifest dropped and the baseline removes.
func (r *remedier) revives(after object.Map, treated map[string]bool) bool {
	result := stored(r.write.rootType(), after)
	for _, v := range r.known {
		if v.cause == Removed && !v.field.isOrIsIn(treated) && !object.IsEmpty(result.at(v.field.path(), r.write.engine).before.value) {
			return true
		}
	}
	return false
}

func (f *field) isOrIsIn(paths map[string]bool) bool {
	return f.parent != nil && (paths[f.String()] || f.parent.isOrIsIn(paths))
}
