package explain

import (
	"maps"
	"slices"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// verdict is a finding before its evidence is written down.
type verdict struct {
	field      *field
	cause      Cause
	reason     string
	surprising bool
	uncertain  bool
	scope      scope
	// rivals are the managers that the server named in a conflict.
	rivals []string
	// harmless is set for a conflict over a field that would keep its value if it were forced,
	// and for a live value that is only the default.
	harmless bool
	// mayBeDefault is set for a surprise that is none if the live value is the server's default.
	mayBeDefault bool
	// reorders is set for a list whose items only changed places.
	reorders bool
	// recurs is set for a field that is forced by a tool which cannot be told not to force.
	recurs bool
}

// scope is what a field inherits from its parents.
type scope struct {
	rule Rule
	// within is the outermost parent that came or went.
	within *field
	// dropped is the outermost parent that the applier took out of its manifest, or set to null.
	dropped *field
	// lostWithParent is the reason to give for a lost field, if the merge replaces a parent as a whole.
	lostWithParent string
}

// disputes holds the conflicts of a server-side apply, as a tree of paths.
type disputes struct {
	rivals  []string
	below   map[fieldset.Step]*disputes
	visited bool
}

func (d *disputes) add(path fieldset.Path, manager string) {
	for _, step := range path {
		if d.below == nil {
			d.below = map[fieldset.Step]*disputes{}
		}
		if d.below[step] == nil {
			d.below[step] = &disputes{}
		}
		d = d.below[step]
	}
	if !slices.Contains(d.rivals, manager) {
		d.rivals = append(d.rivals, manager)
	}
}

func (d *disputes) child(step fieldset.Step) *disputes {
	if d == nil {
		return nil
	}
	return d.below[step]
}

// walker goes over the versions of one object together, and gives each leaf its verdict.
type walker struct {
	*write
	top      *field
	verdicts []verdict
	// reordered are the lists whose order changed along with something in them.
	reordered  []string
	forcedRoot *field
	// afresh is set for an object that is deleted and made again.
	afresh bool
	// holding says of each owner whether it has only fields that the applier dropped.
	holding map[*owner]bool
}

func (w *write) walk() *walker {
	walker := &walker{write: w, top: w.root(), afresh: w.replaced(), verdicts: w.refusal.verdicts()}
	if w.destroyed() {
		walker.verdicts = w.reviewed(append(walker.verdicts, w.destruction()))
		return walker
	}
	var s scope
	if walker.afresh {
		s.lostWithParent = "the object is deleted and made again"
	} else if w.engine == Replacement {
		s.lostWithParent = "the manifest replaces the whole object"
	}
	walker.visit(walker.top, s, w.disputes)
	walker.excuseDefaults()
	walker.verdicts = w.reviewed(walker.verdicts)
	return walker
}

func (w *walker) visit(f *field, s scope, disputed *disputes) {
	if disputed != nil {
		if disputed.visited = true; len(disputed.rivals) > 0 {
			w.verdicts = append(w.verdicts, w.disputed(f, w.enter(f, s), disputed.rivals))
			return
		}
	} else if w.needsNoVisit(f) {
		return
	}
	first := len(w.verdicts)
	list := f.keyedType(w.engine)
	switch {
	case holds[map[string]any](f):
		w.visitAll(f.entries(), w.enter(f, s), disputed)
		w.container(f, s, first)
	case holds[[]any](f) && list != nil && !f.duplicateKey:
		items, reordered := f.items(list)
		w.visitAll(items, w.enter(f, s), disputed)
		w.container(f, s, first)
		if reordered {
			w.reorder(f, list, s, first)
		}
	default:
		w.leaf(f, s)
	}
	w.visitUnstoredConflicts(f, s, disputed)
}

func (w *walker) visitAll(children []field, s scope, disputed *disputes) {
	for i := range children {
		w.visit(&children[i], s, disputed.child(children[i].step))
	}
}

// visitUnstoredConflicts reports the conflicts over fields that no version has: a zero that is owned
// although it is not stored, or a field under the name that another API version gives it.
func (w *walker) visitUnstoredConflicts(f *field, s scope, disputed *disputes) {
	if disputed == nil {
		return
	}
	for _, step := range slices.Sorted(maps.Keys(disputed.below)) {
		if below := disputed.below[step]; !below.visited {
			w.visit(&field{parent: f, step: step, typ: step.Type(f.typ)}, s, below)
		}
	}
}

func (w *walker) needsNoVisit(f *field) bool {
	switch {
	case f.parent == nil:
		return false
	case isBookkeeping(f), w.afresh && w.startsAfresh(f):
		return true
	case w.refused:
		return !f.changed()
	default:
		return !f.sent.present && !f.last.present && !f.changed() && (w.last != nil || !f.ownedBy(byLastApply))
	}
}

func isBookkeeping(f *field) bool {
	if f.parent.is("metadata") {
		name, _ := f.step.Field()
		return slices.Contains([]string{"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp", "deletionTimestamp"}, name)
	}
	isTime := f.typ != nil && (f.typ.Shape == schema.Time || f.typ.Shape == schema.MicroTime)
	return isTime && !f.sent.filled() && !f.last.filled() || f.is("metadata", "annotations", wellknown.LastAppliedAnnotation)
}

// container judges what is left to say of a map or a list once its contents are judged.
func (w *walker) container(f *field, s scope, first int) {
	switch {
	case f.parent == nil:
	case object.IsEmpty(f.before.value) && object.IsEmpty(f.after.value):
		if f.changed() || len(w.verdicts) == first && object.IsEmpty(f.sent.value) {
			w.leaf(f, s)
		}
	case f.sent.null() && len(w.verdicts) == first && !f.changed() && !f.is("metadata", "annotations"):
		w.leaf(f, s)
	case len(w.verdicts) == first && w.alwaysSent(f):
		w.verdicts = append(w.verdicts, verdict{field: f, scope: w.enter(f, s), cause: Normalized, reason: "a patch replaces it whole" + sentAgain})
	}
}

// alwaysSent reports whether every strategic patch has the field, whatever the live value.
func (w *walker) alwaysSent(f *field) bool {
	return w.engine == StrategicMerge && w.patch != nil && !w.refused && f.hasStrategy("replace") && f.sent.filled() && !f.changed()
}

func (w *walker) leaf(f *field, s scope) {
	if s.rule == "" {
		s.rule = ByField
	}
	if holds[[]any](f) && !f.duplicateKey && f.keyedType(w.engine) == nil {
		s.rule = Atomic
	}
	var v verdict
	switch {
	case f.changed():
		v = w.changed(f, s)
	case !w.refused:
		v = w.unchanged(f)
	}
	if v.cause != "" {
		v.field, v.scope = f, s
		w.verdicts = append(w.verdicts, v)
	}
}

// reorder reports a list's new order. That is a finding only if nothing in the list has one, because
// no leaf may be covered twice.
func (w *walker) reorder(f *field, list *schema.Type, s scope, first int) {
	if len(w.verdicts) > first {
		w.reordered = append(w.reordered, f.String())
		return
	}
	f.owners()
	keys := *f
	for _, version := range keys.all() {
		*version = order(list, *version)
	}
	v := w.moved(&keys)
	v.field, v.scope, v.reorders = &keys, w.enter(f, s), true
	w.verdicts = append(w.verdicts, v)
}

// enter returns the scope of a field's contents.
func (w *walker) enter(f *field, s scope) scope {
	if f.parent == nil {
		return s
	}
	if s.within == nil && w.before != nil && f.before.filled() != f.after.filled() {
		s.within = f
	}
	// The annotations are never dropped whole while last-applied is among them.
	if s.dropped == nil && (f.sent.null() || w.dropped(f)) && (w.lastFrom != FromLastApplied || !f.is("metadata", "annotations")) {
		s.dropped = f
	}
	if s.rule != Atomic {
		rule, loss := w.ruleOf(f)
		if rule != ByField || s.rule == "" {
			s.rule = rule
		}
		if loss != "" && s.lostWithParent == "" && f.sent.filled() {
			s.lostWithParent = f.String() + loss
		}
	}
	if f.ambiguousKey != "" && w.engine == StrategicMerge {
		s.lostWithParent = sameMergeKeyReason(f)
	}
	return s
}

// ruleOf says how the engine merges a field and, if that can lose what is in it, how to say so.
func (w *walker) ruleOf(f *field) (rule Rule, loss string) {
	const whole = " is replaced whole"
	isList := holds[[]any](f)
	switch {
	case w.engine == ServerSide && f.atomic():
		return Atomic, whole
	case w.engine == StrategicMerge && (f.hasStrategy("replace") || isList && !f.hasStrategy("merge")):
		return Atomic, whole
	case isList && (w.engine == JSONMerge || w.engine == TwoWay):
		return Atomic, whole + ", as is every list in a custom resource's patch"
	case isList:
		return ByKey, ""
	case w.engine == StrategicMerge && (f.hasStrategy("retainKeys") || holds[[]any](f.parent) && f.parent.hasStrategy("retainKeys")):
		return RetainKeys, " keeps only the keys that the manifest names"
	default:
		return ByField, ""
	}
}

func sameMergeKeyReason(item *field) string {
	return "two items of " + item.parent.String() + " have the same " + item.ambiguousKey + ", by which the patch merges them"
}

// dropped reports whether the applier declared the field last time, and does not now.
func (w *walker) dropped(f *field) bool {
	return !f.sent.filled() && (f.last.filled() || !f.sent.present && f.ownedBy(byLastApply))
}
