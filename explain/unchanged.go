package explain

import (
	"slices"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

const sentAgain = ", so it is sent again on each apply"

// unchanged judges a leaf whose stored value stays. The cause is empty if that is as it should be.
func (w *walker) unchanged(f *field) verdict {
	dropped := !f.sent.filled() && (f.last.filled() || w.last == nil && !f.sent.present && f.ownedBy(byLastApply))
	switch {
	case f.is("metadata", "namespace"):
		return verdict{}
	case dropped && !object.IsEmpty(f.after.value) && !w.outOfReach(f):
		return w.leftBehind(f)
	case !f.sent.present:
		return verdict{}
	}
	name, _ := f.step.Field()
	like := f.likeness()
	if !f.after.present && like == identical {
		like = padded
	}
	if like == different && f.sent.filled() && object.IsZero(f.sent.value) && omitsZero(f.parent.typ, name, f.sent.value) &&
		w.engine != TwoWay && !w.outOfReach(f) {
		like = padded
	}
	switch {
	case like == different, like == padded && w.uncorrected(f):
		return w.ignored(f)
	case f.sent.null() && !f.after.present && f.typ != nil && f.typ.Nullable && w.engine == JSONMerge:
		return verdict{cause: Ignored, reason: "the field may be null, but a client-side apply takes null for a deletion"}
	case w.before == nil:
		return verdict{}
	default:
		return w.normalized(f, like)
	}
}

// uncorrected reports whether someone else has added to a value that a two-way patch passes over.
func (w *walker) uncorrected(f *field) bool {
	return w.engine == TwoWay && f.after.filled() && f.ownedBy(byOthers) && !f.ownedBy(byApplier)
}

func (w *walker) leftBehind(f *field) verdict {
	v := verdict{cause: LeftBehind, surprising: true, reason: "it was dropped from the manifest, and "}
	switch others := f.managers(byOthers); {
	case w.engine != ServerSide && (w.last == nil || w.lastFrom == FromPrevious):
		v.reason += "stays because the object has no last-applied annotation to show that"
	case w.wasStringData(f, w.last):
		v.reason += "dropping a key of stringData does not remove it from data"
	case len(others) > 0 && w.engine == ServerSide:
		v.reason += "stays because it is owned by " + listed(others)
		// A value that they changed was already theirs, and one that is handed over is meant to stay.
		v.surprising = (w.last == nil || !f.drifted()) && !w.handedOver(f)
	case w.engine == ServerSide && f.ownedBy(byAbsorbed) && w.dryRun != "":
		v.reason += "stays because a dry run skips the takeover of client-side fields"
	default:
		v.reason += "the server keeps it, or fills in the same value"
		v.surprising = f.member == nil || !object.Equal(f.member.Default, f.after.value)
		v.mayBeDefault, v.harmless = v.surprising, !v.surprising
	}
	return v
}

// handedOver reports whether the field's one other owner is there only to hold what the applier lets go of.
func (w *walker) handedOver(f *field) bool {
	if w.holding == nil {
		w.holding = map[*owner]bool{}
		for _, s := range w.top.owners() {
			w.holding[s.owner] = !s.own && s.byApply && w.droppedAll(w.top, s.fields)
		}
	}
	return len(f.managers(byOthers)) == 1 && !f.ownedBy(func(s share) bool { return !s.own && !w.holding[s.owner] })
}

// droppedAll reports whether the applier dropped each of some fields below f. The keys of list items
// do not count, since nobody can own anything in an item without them.
func (w *walker) droppedAll(f *field, fields fieldset.Tree) bool {
	if fields.Leaf() {
		return f.parent != nil && !f.under("stringData") && (f.isKey() || w.dropped(f))
	}
	return !slices.ContainsFunc(fields.Steps(), func(step fieldset.Step) bool {
		return !w.droppedAll(f.at(fieldset.Path{step}, w.engine), fields.Child(step))
	})
}

func (w *walker) ignored(f *field) verdict {
	v := verdict{cause: Ignored, surprising: true}
	switch {
	case w.outOfReach(f) && w.subresource != "":
		v.reason = "an apply to the " + w.subresource + " subresource does not write it"
	case w.outOfReach(f):
		v.reason, v.surprising = "status is written only through its subresource", !object.IsZero(f.sent.value)
	case w.engine == TwoWay && w.before != nil && w.last == nil && f.known():
		v.reason = w.tool.wording().name + " patches a custom resource from one manifest to the next, and no earlier manifest is known"
	case w.engine == TwoWay && w.before != nil && f.asLastTime() && f.known():
		v.reason = w.tool.wording().name + " patches a custom resource from one manifest to the next, so it does not correct the live value"
	case f.sent.null():
		v.reason, v.surprising = "null does not remove it: it has a default, or another owner", f.ownedBy(byOthers)
	case !f.known():
		v.reason = "the kind has no such field, so the server drops it"
	case w.engine == StrategicMerge && f.ambiguousItem() != nil:
		v.reason = sameMergeKeyReason(f.ambiguousItem())
	case !f.after.present:
		v.reason = "the server does not store it"
	default:
		v.reason = "the server keeps another value"
	}
	return v
}

// known reports whether the kind's schema has room for the field.
func (f *field) known() bool {
	if f.typ != nil || f.parent == nil {
		return true
	}
	if t := f.parent.typ; t != nil {
		return t.Open || t.Shape != schema.Struct
	}
	return f.parent.known()
}

func (f *field) ambiguousItem() *field {
	for f != nil && f.ambiguousKey == "" {
		f = f.parent
	}
	return f
}

// normalized judges a stored value that means what the manifest's does. A server-side apply sends
// everything each time, so there only another spelling is worth a word: it conflicts when shared.
func (w *walker) normalized(f *field, like likeness) verdict {
	resent := w.patch != nil && w.engine != TwoWay
	switch {
	case like == respelled && (resent || w.engine == ServerSide):
		return verdict{cause: Normalized, reason: "the server stores it in another spelling" + sentAgain}
	case !resent:
		return verdict{}
	case w.wasStringData(f, w.sent):
		return verdict{cause: Normalized, reason: "stringData is stored as data" + sentAgain}
	case like == padded && object.IsZero(f.sent.value) && !f.after.filled():
		return verdict{cause: Normalized, reason: "the server does not store an empty value" + sentAgain}
	case like == padded:
		return verdict{cause: Normalized, reason: "the server stores it with its defaults" + sentAgain}
	default:
		return verdict{}
	}
}

// wasStringData reports whether a manifest wrote this key of a Secret's data under stringData.
func (w *walker) wasStringData(f *field, manifest object.Map) bool {
	if !w.secret || !f.parent.is("data") {
		return false
	}
	if key, _ := f.step.Field(); manifest != nil {
		return manifest.Has("stringData", key)
	}
	return f.ownedBy(byLastApply) && !f.ownedBy(byOthers)
}
