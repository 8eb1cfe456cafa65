package explain

import (
	"context"
	"slices"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
)

// wayOut finds the remedies for an object that is refused for other reasons than a conflict. Any fault
// that remains refuses the whole object, so a remedy has to cure them all.
type wayOut struct {
	*planner
	*refusal
	write *write
	// worked has the attempts that were accepted, the one to prefer first.
	worked []option
	// inTheWay is what the merge keeps, and without which the manifest is accepted.
	inTheWay []*field
	// gaveUp is set if a limit ended a search.
	gaveUp bool
}

// remedyRefusal narrows the findings down to the fields that are to blame, and gives them remedies.
// Those with which the manifest gets its way come first. It returns for how many some were not tried.
func (p *planner) remedyRefusal(ctx context.Context, w *write, o *Object) (untried int) {
	s := &wayOut{planner: p, refusal: w.refusal, write: w}
	earlier := len(s.faults)
	if !s.unnamed {
		s.search(ctx)
	}
	var findings []Finding
	for i, v := range s.verdicts() {
		finding := w.finding(v, p.ShowSecrets)
		finding.Remedies = s.remediesFor(s.faults[i].field)
		findings = append(findings, finding)
	}
	if o.Findings = append(findings, o.Findings[earlier:]...); s.gaveUp {
		return len(findings)
	}
	return 0
}

func (s *wayOut) search(ctx context.Context) {
	w := s.write
	// A replay starts from the end of the plan, so the plain one shows whether order is all that is wrong.
	later := &attempt{manifest: w.sent, summary: "it depends on a later write of this run: apply that first"}
	if s.isAsBefore(ctx, w) && s.offer(ctx, option{action: ApplyTwice, attempt: later}) ||
		s.offer(ctx, option{action: DeleteFirst, attempt: s.deletingFirst(ctx)}) {
		return
	}
	if w.tool.offers(w, UseApply, verdict{field: s.top}) {
		s.offer(ctx, option{action: UseApply, attempt: w.tool.remedy(w, UseApply, nil)})
	}
	s.inTheWay = s.offerToClear(ctx)
	// Where a whole spec breaks a rule, this manifest's part of it is as much to blame as any other.
	getsItsWay := s.inTheWay != nil && !slices.ContainsFunc(s.named, func(f fault) bool { return f.field.isSection() })
	if w.before == nil {
		s.offerAlternatives(ctx)
	} else if undo := s.smallestUndo(ctx); undo != nil {
		if !getsItsWay {
			s.blame(undo)
		}
		s.offerToUndo(ctx, undo, getsItsWay)
	}
	if s.inTheWay == nil {
		s.offerToDrop(ctx)
		s.offerToRename(ctx)
	}
	for _, f := range s.inTheWay {
		if !slices.ContainsFunc(s.faults, func(known fault) bool { return known.field.isIn(f) }) {
			s.faults = append(s.faults, fault{f, "it is in the way of what the manifest asks for"})
		}
	}
	if w.tool.offers(w, UseServerSide, verdict{field: s.top}) {
		s.offer(ctx, option{action: UseServerSide, attempt: w.tool.remedy(w, UseServerSide, nil)})
	}
	// Where no merge came about, it is the manifest that needs mending.
	if len(s.worked) == 0 && !s.gaveUp && s.judged != nil {
		s.offer(ctx, option{action: Recreate, attempt: s.recreating(ctx)})
	}
}

// option is an attempt as it is offered.
type option struct {
	action RemedyAction
	*attempt
	// treated are the fields that it edits. With alone, it is a remedy only for the one of them.
	treated []*field
	alone   bool
	// result is what the replay stored.
	result *field
}

func (s *wayOut) accepts(ctx context.Context, manifest object.Map) bool {
	return s.replay(ctx, s.write, &attempt{manifest: manifest}).after != nil
}

// offers reports whether the tool's users can take an action against each of the fields.
func (s *wayOut) offers(action RemedyAction, fields []*field) bool {
	return len(fields) > 0 && !slices.ContainsFunc(fields, func(f *field) bool {
		return f == s.top || !s.write.tool.offers(s.write, action, verdict{field: f})
	})
}

// offer replays an option, and keeps it if it works.
func (s *wayOut) offer(ctx context.Context, o option) bool {
	if o.attempt == nil {
		return false
	}
	after := s.replay(ctx, s.write, o.attempt).after
	if after == nil {
		return false
	}
	if o.result = stored(s.write.rootType(), after); s.spoils(o) {
		return false
	}
	s.worked = append(s.worked, o)
	return true
}

// spoils reports whether an option is accepted only at a cost that its summary does not tell.
func (s *wayOut) spoils(o option) bool {
	stays := func(f *field) bool { return o.result.at(f.path(), s.write.engine).before.equal(f.before) }
	switch o.action {
	case DropField, HandOver:
		return slices.ContainsFunc(o.treated, func(f *field) bool { return f.before.filled() && !isBookkeeping(f) && !stays(f) })
	case UseServerSide:
		return slices.ContainsFunc(s.changes, func(c change) bool { return c.leaf.last.filled() && !c.leaf.sent.filled() && stays(c.leaf) })
	default:
		return false
	}
}

func (s *wayOut) remediesFor(f *field) (remedies []Remedy) {
	w := s.write
	for _, o := range s.worked {
		if o.alone && o.treated[0] != f {
			continue
		}
		remedy := Remedy{Action: o.action, Summary: o.summary, Commands: slices.Clip(o.commands), Fields: pathsOf(o.treated)}
		if slices.Equal(remedy.Fields, []string{f.String()}) {
			remedy.Fields = nil
		}
		outcome := o.result.at(f.path(), w.engine)
		if remedy.Managers = outcome.managers(byAnyone); f != s.top {
			remedy.After = outcome.before.json(!s.ShowSecrets && (w.holdsSecret(f) || w.holdsSecret(outcome)))
		}
		remedies = append(remedies, remedy)
	}
	return remedies
}

func pathsOf(fields []*field) (paths []string) {
	for _, f := range fields {
		paths = append(paths, f.String())
	}
	return paths
}

func verdictsOn(fields []*field) (group []verdict) {
	for _, f := range fields {
		group = append(group, verdict{field: f})
	}
	return group
}

// nameOf is how a summary speaks of the fields that it treats: "it" is the field of the finding.
func (s *wayOut) nameOf(fields []*field) string {
	if len(fields) == 1 && len(s.faults) == 1 && s.inTheWay == nil && fields[0].String() == s.faults[0].field.String() {
		return "it"
	}
	return listed(pathsOf(fields))
}

// offerToUndo offers to leave some fields as they are live. If the manifest can get its way, merely
// to delete what it adds is not worth a line.
func (s *wayOut) offerToUndo(ctx context.Context, undo []*field, getsItsWay bool) {
	kept := slices.DeleteFunc(slices.Clone(undo), func(f *field) bool { return !f.before.present })
	added := slices.DeleteFunc(slices.Clone(undo), func(f *field) bool { return f.before.present })
	if len(kept) == 0 {
		// To leave out a whole new container is no answer to one bad field in it.
		tooWide := slices.ContainsFunc(undo, func(f *field) bool {
			return slices.ContainsFunc(s.faults, func(fault fault) bool { return fault.field != f && fault.field.isIn(f) })
		})
		if !getsItsWay && !tooWide && s.offers(DropField, undo) {
			summary := "delete " + s.nameOf(undo) + " from the manifest"
			s.offer(ctx, option{action: DropField, attempt: &attempt{summary: summary, manifest: s.undone(undo)}, treated: undo})
		}
		return
	}
	summary := "write the live value into the manifest"
	if name := s.nameOf(kept); name != "it" {
		summary = "write the live value of " + name + " into the manifest"
	}
	if len(added) > 0 {
		summary += ", and delete " + listed(pathsOf(added)) + " from it"
	}
	if s.offers(MatchLive, undo) {
		s.offer(ctx, option{action: MatchLive, attempt: &attempt{summary: summary, manifest: s.undone(undo)}, treated: undo})
	}
	if !slices.ContainsFunc(undo, func(f *field) bool { return f.sent.present }) {
		s.offerToHandOver(ctx, undo)
	}
}

func (s *wayOut) offerToHandOver(ctx context.Context, fields []*field) {
	if s.offers(HandOver, fields) {
		s.offer(ctx, option{action: HandOver, attempt: s.write.handingOver(verdictsOn(fields)), treated: fields})
	}
}

// offerAlternatives is for a new object of which the server names only a parent, or nothing. It
// blames each field that the object is accepted without.
func (s *wayOut) offerAlternatives(ctx context.Context) {
	if len(s.faults) > 1 || len(s.worked) > 0 {
		return
	}
	alternatives := s.dispensable(ctx, s.faults[0].field)
	s.narrow(func(*field) []*field { return alternatives })
	for _, f := range alternatives {
		if !holds[[]any](f) { // only something in it is at fault
			s.offer(ctx, option{action: DropField, attempt: s.dropping([]*field{f}, "it"), treated: []*field{f}, alone: true})
		}
	}
}

// offerToDrop offers to leave out the faulty fields.
func (s *wayOut) offerToDrop(ctx context.Context) {
	var faulty []*field
	for _, fault := range s.faults {
		faulty = append(faulty, fault.field)
	}
	switch {
	case slices.ContainsFunc(s.worked, func(o option) bool { return o.action == DropField }):
	case holds[[]any](faulty[0]), faulty[0].is("metadata", "labels"), faulty[0].is("metadata", "annotations"): // only something in it is at fault
	case faulty[0].is("metadata", "resourceVersion") && faulty[0].last.present:
		s.offerToHandOver(ctx, faulty)
	default:
		s.offer(ctx, option{action: DropField, attempt: s.dropping(faulty, s.nameOf(faulty)), treated: faulty})
	}
}

func (s *wayOut) dropping(fields []*field, name string) *attempt {
	if !s.offers(DropField, fields) || slices.ContainsFunc(fields, func(f *field) bool { return !canBeDropped(f) }) {
		return nil
	}
	manifest, emptied := s.write.without(s.write.sent, verdictsOn(fields))
	return &attempt{summary: "if the object can do without, delete " + name + " from the manifest" + emptied, manifest: manifest}
}

// offerToRename is for a value that only a new object can have. It leaves out a policy, which names
// no field: to slip past one under a new name is no remedy.
func (s *wayOut) offerToRename(ctx context.Context) {
	w := s.write
	asksForChange := func(f fault) bool {
		return f.field.before.filled() && f.field.sent.filled() && !object.IsEmpty(f.field.sent.value) && len(s.changedIn(f.field)) > 0
	}
	if s.named[0].field == s.top || w.subresource != "" || !slices.ContainsFunc(slices.Concat(s.named, s.faults), asksForChange) ||
		!w.tool.offers(w, Rename, verdict{field: s.top}) {
		return
	}
	name := s.top.at(fieldset.Fields("metadata", "name"), w.engine)
	s.offer(ctx, option{action: Rename, attempt: &attempt{
		summary:  "to have the new value, give the object another name; the new one starts empty, beside the live one, which stays",
		manifest: edited(w.sent, []*field{name}, func(*field) slot { return slot{w.ref.Name + "-2", true} }),
	}})
}
