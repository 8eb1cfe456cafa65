package explain

import (
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// disputed judges a field over which a server-side apply conflicts, or would without force.
func (w *walker) disputed(f *field, s scope, rivals []string) verdict {
	v := verdict{field: f, scope: s, rivals: rivals, surprising: true}
	names := listed(slices.Sorted(slices.Values(rivals)))
	if w.refused {
		v.cause, v.reason = Conflict, "it is owned by "+names+" with another value"
	} else {
		v.cause, v.reason = Forced, "it is taken from "+names+" by force"
	}
	if w.refused && w.secret && f.under("stringData") {
		v.reason = names + " applied this key too; stringData is never stored, so that conflicts even if the values are the same"
	}
	if w.sameByForce(f) {
		v.reason = "it is owned by " + names + ", and the manifest differs only in defaults or spelling, which still counts"
		v.surprising, v.harmless = w.refused, true
	}
	if s.within == f {
		v.scope.within = nil
	}
	return v
}

// sameByForce reports whether a disputed field would keep its value if it were taken by force.
func (w *walker) sameByForce(f *field) bool {
	if w.refused && w.afterForce != nil {
		if w.forcedRoot == nil {
			w.forcedRoot = stored(w.rootType(), w.afterForce)
		}
		return f.before.filled() && f.before.equal(valueLike(f, w.forcedRoot.at(f.path(), w.engine)))
	}
	return !w.refused && f.before.filled() && !f.changed()
}

// changed judges a leaf whose stored value changed.
func (w *walker) changed(f *field, s scope) verdict {
	switch {
	case w.after == nil && !w.dropped(f):
		return verdict{cause: Collateral, reason: "it goes with the object, whose last finalizer is removed"}
	case w.edits:
		return w.edited(f)
	case w.outOfReach(f) && (f.after.present || !w.replaced()):
		return verdict{cause: Defaulted, reason: "the server sets it"}
	case f.sent.filled() && w.followsManifest(f):
		return w.asked(f)
	case f.sent.filled() && (f.duplicateKey || !f.after.present):
		return w.lost(f, s)
	case f.sent.filled() && object.IsEmpty(f.after.value) && !f.before.present:
		return w.asked(f)
	case f.sent.filled():
		return verdict{cause: Defaulted, reason: "the server stores another value than the manifest's", surprising: !object.IsZero(f.sent.value)}
	case f.sent.null() && f.after.value == "":
		return w.asked(f)
	case w.dropped(f) || !f.sent.present && w.last == nil && f.before.present && f.ownedBy(byLastApplyOrItsParent):
		return w.released(f)
	case f.sent.null() && (f.before.present || object.IsZero(f.after.value)):
		return w.asked(f)
	case !f.before.present:
		return verdict{cause: Defaulted, reason: "the server sets it"}
	default:
		return w.undeclared(f, s)
	}
}

// followsManifest reports whether the stored value follows from the manifest's. A zero that the server
// takes for no value asks for the default.
func (w *walker) followsManifest(f *field) bool {
	name, named := f.step.Field()
	return f.likeness() != different ||
		f.before.present && named && object.IsZero(f.sent.value) && omitsZero(f.parent.typ, name, f.sent.value)
}

// asked judges a change that the manifest asks for.
func (w *walker) asked(f *field) verdict {
	others := f.managers(byOthers)
	onlyOurs := len(others) == 0 && f.ownedBy(byApplier)
	switch {
	case w.before == nil:
		return verdict{cause: Declared, reason: w.asker(f) + " sets it"}
	case f.asLastTime() && !onlyOurs && !w.neverStored(f):
		return verdict{cause: Reverted, surprising: true, reason: changedSince(f, others) + ", and the manifest still has the old value"}
	case !onlyOurs && !f.duplicateKey && f.before.filled() && (len(others) > 0 || f.drifted()) && f.revertsPart():
		return verdict{cause: Reverted, surprising: true,
			reason: changedSince(f, others) + "; the manifest changes one part of it, and still has the old value of another"}
	case len(others) > 0 && holds[string](f) && f.inParts().losesAddedItems():
		return verdict{cause: Collateral, surprising: true, reason: "the text is replaced whole, and the lines that " + listed(others) + " added are lost"}
	case len(others) > 0 && !f.duplicateKey && f.losesAddedItems():
		return verdict{cause: Collateral, surprising: true, reason: "the list is replaced whole, and the items that " + listed(others) + " added are lost"}
	case !f.before.filled() || onlyOurs || !f.drifted():
		return verdict{cause: Declared, reason: w.asker(f) + " asks for a new value"}
	case w.last == nil && !f.ownedBy(byApplier):
		return verdict{cause: Declared, surprising: true, uncertain: true, mayBeDefault: !f.ownedBy(byAnyone),
			reason: overwritten(others) + "; no earlier manifest is known, so this may be a revert"}
	default:
		return verdict{cause: Declared, surprising: true, mayBeDefault: !f.ownedBy(byAnyone),
			reason: w.asker(f) + " asks for a new value; " + overwritten(others)}
	}
}

// neverStored reports whether the last apply itself, being client-side, can be why a field that it
// declared is missing: a patch stores no null, and only one of the items that share a merge key.
func (w *walker) neverStored(f *field) bool {
	item := f.ambiguousItem()
	return !f.before.present && (f.sent.null() || item != nil && !item.before.present && w.lastFrom != FromPrevious)
}

// asker names who put a field into what is sent.
func (w *walker) asker(f *field) string {
	name, _ := f.step.Field()
	added := w.source.Unstructured == nil
	for _, part := range []string{"labels", "annotations"} {
		if !added && f.parent.is("metadata", part) {
			_, written := object.Map(w.source.Object).Map("metadata", part)[name]
			added = !written
		}
	}
	if added {
		return w.tool.wording().name
	}
	return "the manifest"
}

func changedSince(f *field, others []string) string {
	switch {
	case len(others) > 0:
		return listed(others) + " changed it since the last apply"
	case f.before.present:
		return "it was changed since the last apply by a write that left no owner"
	default:
		return "it has gone missing since the last apply"
	}
}

func overwritten(others []string) string {
	if len(others) == 0 {
		return "the live value, which nobody owns, is overwritten"
	}
	return "the live value, set by " + listed(others) + ", is overwritten"
}

// released judges a change to a field that the applier dropped.
func (w *walker) released(f *field) verdict {
	others := f.managers(byOthers)
	if f.last.filled() && !f.drifted() && slices.Equal(others, []string{wellknown.KubectlCreate}) {
		others = nil // kubectl create wrote the applier's own value
	}
	v := verdict{cause: Removed, reason: "it was dropped from the manifest", surprising: len(others) > 0}
	if !object.IsEmpty(f.after.value) {
		v.cause, v.reason, v.surprising = Reset, v.reason+", so the server's default takes its place", f.before.present
	}
	if len(others) > 0 && f.drifted() {
		v.reason += "; the value of " + listed(others) + " is lost"
	} else if len(others) > 0 {
		v.reason += ", although it is owned by " + listed(others)
	}
	return v
}

// undeclared judges a live value that changes or goes, and that neither manifest has.
func (w *walker) undeclared(f *field, s scope) verdict {
	foreign := f.ownedBy(byOthers) && !object.IsEmpty(f.before.value) && (!f.parent.last.present || !f.isKey())
	switch {
	case object.IsEmpty(f.before.value) && s.dropped == nil:
		return verdict{cause: Defaulted, reason: "the server sets it"}
	case !foreign && s.dropped == nil && s.lostWithParent == "" && f.mirrored() != "":
		return verdict{cause: Defaulted, reason: "the server keeps it equal to " + f.mirrored()}
	case f.after.filled() && (f.member == nil || !f.ownedBy(byAbsorbed) && (!foreign || s.dropped == nil && s.lostWithParent == "")):
		return verdict{cause: Defaulted, reason: "the server changes it along with the rest"}
	case s.dropped != nil && (foreign || !f.ownedBy(byAnyone) && isEntry(f, s.dropped)):
		return w.lost(f, s)
	case s.dropped != nil && f.after.filled():
		return verdict{cause: Defaulted, reason: "the server sets it anew"}
	case s.dropped != nil && !w.dropped(s.dropped):
		return verdict{cause: Declared, reason: "the manifest sets " + s.dropped.String() + " to null"}
	case s.dropped != nil:
		return verdict{cause: Removed, reason: "it goes with " + s.dropped.String() + ", which was dropped from the manifest"}
	case foreign || f.ownedBy(byAbsorbed) || s.lostWithParent != "":
		return w.lost(f, s)
	default:
		return verdict{cause: Defaulted, reason: "the server clears it"}
	}
}

// isEntry reports whether the field is, or is in, an entry of a map or a list below top that the
// last manifest lacked. The server's defaults are never such entries, so someone put it there.
func isEntry(f, top *field) bool {
	for ; f != top; f = f.parent {
		if !f.last.present && f.parent.typ != nil && f.parent.typ.Shape != schema.Struct {
			return true
		}
	}
	return false
}

// lost judges a value that goes although the applier did not drop it.
func (w *walker) lost(f *field, s scope) verdict {
	v := verdict{cause: Collateral, surprising: true}
	switch {
	case f.ownedBy(byAbsorbed) && !f.sent.present:
		v.reason = "the move to server-side apply takes over the fields of " + listed(f.managers(byAbsorbed)) + ", and removes those that the manifest lacks"
		return v
	case f.ambiguousKey != "" && w.engine == StrategicMerge:
		v.reason = sameMergeKeyReason(f)
	case s.dropped != nil && s.dropped.sent.null():
		v.reason = "the manifest sets " + s.dropped.String() + " to null, which deletes it whole"
	case s.dropped != nil:
		v.reason = s.dropped.String() + " was dropped from the manifest, which deletes it whole"
	case s.lostWithParent != "":
		v.reason = s.lostWithParent
		v.surprising = f.sent.present || s.rule != RetainKeys || f.ownedBy(byOthers)
	default:
		v.reason = "the server does not keep it with the rest of the change"
	}
	if others := f.managers(byOthers); len(others) > 0 {
		v.reason += "; the value of " + listed(others) + " is lost"
	}
	return v
}

// moved judges a list whose items only changed places. Its values are the items' keys.
func (w *walker) moved(f *field) verdict {
	switch {
	case f.asLastTime() && !isSubsequence(f.sent.list(), f.before.list()):
		return verdict{cause: Reverted, surprising: true, reason: "the items were reordered since the last apply, and the manifest still has the old order"}
	case isSubsequence(f.sent.list(), f.before.list()):
		return verdict{cause: Declared, reason: "the merge moves the items that the manifest lacks around those that it has"}
	default:
		return verdict{cause: Declared, reason: "the manifest asks for another order"}
	}
}

func isSubsequence(part, whole []any) bool {
	present := make(map[string]bool, len(whole))
	for _, item := range whole {
		present[string(display.Compact(item))] = true
	}
	part = slices.DeleteFunc(slices.Clone(part), func(item any) bool { return !present[string(display.Compact(item))] })
	for _, item := range whole {
		if len(part) > 0 && object.Equal(part[0], item) {
			part = part[1:]
		}
	}
	return len(part) == 0
}

// outOfReach reports whether the request goes to a part of the object that does not have the field.
func (w *walker) outOfReach(f *field) bool {
	if w.subresource == "status" {
		return !f.under("status")
	}
	return f.under("status") && w.kind != nil && w.kind.HasSubresource("status")
}

func listed(names []string) string {
	const most = 3
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and others"
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
