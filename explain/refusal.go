package explain

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/planning"
)

// maxFaults bounds the findings of a generated manifest that repeats one mistake.
const maxFaults = 50

// refusal is what is known of why the server refuses an object, where that is no conflict.
type refusal struct {
	// top is the root of all the fields here, so that they can be edited together.
	top *field
	// judged is the merged object that was refused. It is nil if the manifest did not get that far.
	judged object.Map
	// named are the faults as the server gave them, and faults are narrowed down from those.
	named, faults []fault
	// changes are the leaves in which judged differs from the live object.
	changes []change
	// unnamed is set if a fault is at a new key of a Secret. A slip may have made that key of a value,
	// so no finding or remedy may name it.
	unnamed bool
}

// fault is a field that the server objects to. It is the root where the server names none.
type fault struct {
	field     *field
	objection string
}

// change is a leaf that the write would change. unit is the parent that comes or goes with it, or
// else the leaf: no less than that can be undone.
type change struct{ leaf, unit *field }

// findRefusal notes the fields for whose sake the server refused a write.
func (p *planner) findRefusal(ctx context.Context, w *write, failure error) {
	if !w.refused || w.sent == nil || w.kind == nil || w.disputes != nil {
		return
	}
	// Where kubectl's --force has deleted the object, that is the news. A controller would go on
	// failing, so there the fault matters too.
	if _, syncs := w.tool.(syncer); w.replaced() || w.destroyed() && !syncs {
		return
	}
	causes := w.causesOf(failure)
	if planning.Of(&p.Options).Verb == inside.Create && apierrors.IsAlreadyExists(failure) {
		causes = []metav1.StatusCause{{Field: "metadata.name", Message: "an object of this name exists"}}
	}
	if len(causes) == 0 {
		return
	}
	r := &refusal{top: w.root()}
	p.replay(ctx, w, &attempt{manifest: w.sent, refused: func(judged object.Map) {
		if r.judged == nil {
			r.judged = judged
		}
	}})
	r.changes = r.changesOf(w)
	for _, cause := range causes[:min(len(causes), maxFaults)] {
		r.add(w, cause)
	}
	// A fault without a field of its own only says that the others stopped further checks.
	if len(r.faults) > 1 {
		r.faults = slices.DeleteFunc(r.faults, func(f fault) bool { return f.field == r.top })
	}
	if r.named = r.faults; !r.unnamed {
		r.narrow(r.onlyChangeIn)
	}
	if len(r.faults) > 0 {
		w.refusal = r
	}
}

// causesOf returns the objections in a failure. There are none unless it is about the object's content.
func (w *write) causesOf(failure error) []metav1.StatusCause {
	var undecodable *object.FieldError
	var answer apierrors.APIStatus
	switch {
	case !errors.As(failure, &answer):
		return nil
	case errors.As(failure, &undecodable):
		// Elsewhere, what does not fit the kind may be the rest of a Secret that ran into this document.
		_, err := fieldset.Parse(undecodable.Path, w.rootType(), map[string]any(w.sent))
		if err == nil && strings.HasPrefix(undecodable.Path, ".spec.") && !w.secret {
			return []metav1.StatusCause{{Field: undecodable.Path, Message: undecodable.Problem}}
		}
		return nil
	case !apierrors.IsInvalid(failure) && !apierrors.IsForbidden(failure) && !isDenial(answer.Status()):
		return nil
	}
	status := answer.Status()
	switch {
	case status.Details == nil || len(status.Details.Causes) == 0:
		return []metav1.StatusCause{{Message: status.Message}}
	case status.Details.Causes[0].Field == "patch":
		return nil
	default:
		return status.Details.Causes
	}
}

// isDenial recognises a policy's refusal under any reason: its one cause has only a message.
func isDenial(status metav1.Status) bool {
	return status.Details != nil && len(status.Details.Causes) == 1 && status.Details.Causes[0].Type == "" && status.Details.Causes[0].Field == ""
}

func (r *refusal) changesOf(w *write) (changes []change) {
	if w.before == nil || r.judged == nil {
		return nil
	}
	contrast := &write{kind: w.kind, method: w.method, before: w.before, after: r.judged, sent: w.sent, last: w.last}
	for _, v := range contrast.walk().verdicts {
		if !v.field.changed() || v.reorders || v.field.under("status") && w.subresource == "" {
			continue
		}
		c := change{leaf: r.top.at(v.field.path(), w.engine)}
		if c.unit = c.leaf; v.scope.within != nil {
			c.unit = r.top.at(v.scope.within.path(), w.engine)
		}
		changes = append(changes, c)
	}
	return changes
}

// add enters one of the server's objections, with any earlier one about the same field.
func (r *refusal) add(w *write, cause metav1.StatusCause) {
	path, exact := r.resolve(w, cause.Field)
	f, objection := r.top.at(path, w.engine), strings.TrimPrefix(cause.Message, "Invalid value: ")
	if !exact && len(path) > 0 {
		objection = strings.TrimPrefix(cause.Field, ".") + ": " + objection
	}
	if w.holdsSecret(f) && len(path) > 1 && !f.before.present {
		f, objection, r.unnamed = f.parent, "a new key or its value is invalid", true
	}
	switch at := slices.IndexFunc(r.faults, func(known fault) bool { return known.field.String() == f.String() }); {
	case at < 0:
		r.faults = append(r.faults, fault{f, objection})
	case !strings.Contains(r.faults[at].objection, objection):
		r.faults[at].objection += "; " + objection
	}
}

// resolve turns the server's name for a field into a path, or into that of its nearest parent. The
// server counts items in the merged object, and may name a field that is missing.
func (r *refusal) resolve(w *write, name string) (path fieldset.Path, exact bool) {
	content := r.judged
	if content == nil {
		content = w.sent
	}
	path, err := fieldset.Parse(name, w.rootType(), map[string]any(content))
	exact = err == nil
	if dot := strings.LastIndexByte(name, '.'); !exact {
		parent, err := fieldset.Parse(name[:max(dot, 0)], w.rootType(), map[string]any(content))
		if t, last := parent.Type(w.rootType()), name[dot+1:]; err == nil && t != nil && t.Fields[last] != nil {
			path, exact = parent.Child(fieldset.Field(last)), true
		}
	}
	// A list without keys is one value.
	if at := slices.IndexFunc(path, func(step fieldset.Step) bool { _, is := step.Index(); return is }); at >= 0 {
		return path[:at], false
	}
	return path, exact
}

// changedIn returns the changed leaves at or below a field.
func (r *refusal) changedIn(f *field) (leaves []*field) {
	for _, c := range r.changes {
		if c.leaf.isIn(f) {
			leaves = append(leaves, c.leaf)
		}
	}
	return leaves
}

// onlyChangeIn returns the change inside a field that the server named, if there is just one.
func (r *refusal) onlyChangeIn(named *field) (units []*field) {
	for _, c := range r.changes {
		if c.leaf.isIn(named) && !slices.Contains(units, c.unit) {
			if units = append(units, c.unit); len(units) > 1 || named == r.top || !c.unit.isIn(named) {
				return nil
			}
		}
	}
	return units
}

// narrow moves each fault to the fields inside it that are to blame, where culprits knows of any.
func (r *refusal) narrow(culprits func(named *field) []*field) {
	var faults []fault
	for _, named := range r.faults {
		found := culprits(named.field)
		if len(found) == 0 || len(found) > maxFaults {
			found = []*field{named.field}
		}
		for _, f := range found {
			if at := slices.IndexFunc(faults, func(known fault) bool { return known.field.String() == f.String() }); at >= 0 {
				faults[at].objection += "; " + named.objection
			} else {
				faults = append(faults, fault{f, named.objection})
			}
		}
	}
	r.faults = faults
}

// verdicts returns one for each fault.
func (r *refusal) verdicts() (verdicts []verdict) {
	if r == nil {
		return nil
	}
	for _, fault := range r.faults {
		f := fault.field
		// The values of a whole object, or of a new one's spec, would only bury the objection.
		switch {
		case f == r.top:
			f = f.whole()
		case f.isSection() && !r.top.before.present:
			f = &field{parent: f.parent, step: f.step}
		}
		verdicts = append(verdicts, verdict{field: f, cause: Refusal, surprising: true, reason: fault.objection + r.origin(fault.field)})
	}
	return verdicts
}

// origin says where the live value comes from, and what the write would do to one that it does not declare.
func (r *refusal) origin(f *field) string {
	if f == r.top || !f.before.filled() || isBookkeeping(f) || f.is("metadata", "name") {
		return ""
	}
	text := "; the live value has no owner (the server may have set it)"
	if managers := f.managers(byAnyone); len(managers) > 0 {
		text = "; the live value was set by " + listed(managers)
	}
	switch {
	case f.sent.filled():
		return text
	case len(r.changedIn(f)) > 0:
		return text + ", and would be lost since the manifest lacks it"
	default:
		return text + ", and stays although the manifest lacks it"
	}
}

// isIn reports whether the field is at or below another.
func (f *field) isIn(outer *field) bool { return f.path().HasPrefix(outer.path()) }
