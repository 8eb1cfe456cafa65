package explain

import (
	"context"
	"slices"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
)

// The limits on remedies. Each replay costs about as much as planning the object again.
const (
	maxRemediedObjects = 100
	maxEditedFields    = 50 // in one replay
	maxSeparateReplays = 8  // for one action and cause in an object, where it failed for all at once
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
	warnings int
}

// addRemedies fills in the findings' remedies, and returns for how many it left some untried.
func (p *planner) addRemedies(ctx context.Context, w *write, verdicts []verdict, o *Object) int {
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
	r.warnings = r.replay(ctx, r.write, plain).warnings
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

// offer tries an action on all of a group, and failing that on each part of it. Conflicts are not
// tried apart, since one that remains refuses the whole object.
func (r *remedier) offer(ctx context.Context, action RemedyAction, group []int) {
	if action == HandOver {
		group = slices.DeleteFunc(slices.Clone(group), func(i int) bool { return len(r.findings[i].Remedies) > 0 })
	}
	if len(group) == 0 || r.try(ctx, action, group) || r.verdicts[group[0]].cause == Conflict {
		return
	}
	parts := r.split(group)
	if len(parts) == 1 {
		return
	}
	for n, part := range parts {
		if n < maxSeparateReplays {
			r.try(ctx, action, part)
		} else {
			r.skip(part)
		}
	}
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

func (r *remedier) skip(group []int) {
	for _, i := range group {
		r.untried[i] = true
	}
}

// try replays an action for some findings, and gives them the remedy if it works.
func (r *remedier) try(ctx context.Context, action RemedyAction, group []int) bool {
	edits := action != Force && action != UseServerSide && action != ApplyTwice
	if edits && len(group) > maxEditedFields {
		r.skip(group)
		return false
	}
	targets, paths := make([]verdict, len(group)), []string(nil)
	for n, i := range group {
		if targets[n] = r.verdicts[i]; edits && len(group) > 1 {
			paths = append(paths, r.findings[i].Path)
		}
	}
	a := r.write.tool.remedy(r.write, action, targets)
	if a == nil {
		return false
	}
	// A new warning tells of a step that did not go through, although the tool calls it a success.
	replayed := r.replay(ctx, r.write, a)
	if replayed.after == nil || replayed.warnings > r.warnings {
		return false
	}
	after := replayed.after
	result := stored(r.write.rootType(), after)
	outcomes := make([]*field, len(targets))
	for n, v := range targets {
		if outcomes[n] = result.at(v.field.path(), r.write.engine); !solves(action, v, outcomes[n]) {
			return false
		}
	}
	if r.harms(after, targets, a) {
		return false
	}
	r.write.holders = append(r.write.holders, a.holder)
	for n, i := range group {
		r.findings[i].Remedies = append(r.findings[i].Remedies, Remedy{
			Action: action, Summary: a.summary, Commands: slices.Clone(a.commands), Fields: slices.Clone(paths),
			After:    valueLike(targets[n].field, outcomes[n]).json(!r.ShowSecrets && (r.write.holdsSecret(targets[n].field) || r.write.holdsSecret(outcomes[n]))),
			Managers: outcomes[n].managers(byAnyone),
		})
	}
	return true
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
