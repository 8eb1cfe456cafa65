package explain

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// wholeObject is the path of a finding about all of an object.
const wholeObject = "."

// write is everything that is known of what an apply did to one object.
type write struct {
	method
	ref    Ref
	kind   *schema.Kind // nil if it is not served
	source manifest.Object
	secret bool

	before, after object.Map
	sent          object.Map // the manifest, with what the tool adds to it
	last          object.Map // nil if no earlier manifest is known
	lastFrom      Source

	patch    []byte
	disputes *disputes
	refused  bool
	// afterForce is what would be stored by force, where conflicts refuse the object. It may be nil.
	afterForce object.Map
	// forceErr says why the object is refused even then.
	forceErr error
	// holders are the managers that the remedies so far have named.
	holders []string
	// anew returns what an empty cluster would store for a manifest. It may be nil, and so may that.
	anew func(manifest object.Map) object.Map
}

func (w *write) rootType() *schema.Type {
	if w.kind == nil {
		return nil
	}
	return w.kind.Root
}

func (w *write) root() *field {
	return &field{
		versions: versions{slotOf(w.before), slotOf(w.after), slotOf(foldStringData(w.sent)), slotOf(foldStringData(w.last))},
		typ:      w.rootType(), claims: claimsOn(w.before, w.method), resolved: true,
	}
}

// stored returns the root of one stored object, with its owners.
func stored(t *schema.Type, content object.Map) *field {
	return &field{versions: versions{before: slotOf(content)}, typ: t, claims: claimsOn(content, method{}), resolved: true}
}

func (w *write) replaced() bool {
	uid := w.before.String("metadata", "uid")
	return w.after != nil && uid != "" && uid != w.after.String("metadata", "uid")
}

// byForce returns the write as it would be if it were forced past its conflicts.
func (w *write) byForce() *write {
	forced := *w
	forced.refused, forced.disputes, forced.after = false, nil, w.afterForce
	return &forced
}

// written reports whether the stored object changed in more than the times of its managedFields.
func (w *write) written() bool {
	if w.before == nil || w.after == nil {
		return w.before != nil || w.after != nil
	}
	return !object.Equal(withoutBookkeeping(w.before), withoutBookkeeping(w.after)) || !sameOwners(w.before, w.after)
}

func withoutBookkeeping(content object.Map) map[string]any {
	return withoutMetadata(content, "resourceVersion", "managedFields")
}

func withoutMetadata(content object.Map, names ...string) map[string]any {
	out, metadata := maps.Clone(content), maps.Clone(content.Map("metadata"))
	for _, name := range names {
		delete(metadata, name)
	}
	out["metadata"] = map[string]any(metadata)
	return out
}

func sameOwners(a, b object.Map) bool {
	ours, _ := fieldset.RawEntries(a)
	theirs, _ := fieldset.RawEntries(b)
	fields := make(map[fieldset.Identity]map[string]any, len(ours))
	for _, entry := range ours {
		fields[entry.Identity()] = entry.Fields
	}
	return len(ours) == len(theirs) && !slices.ContainsFunc(theirs, func(entry fieldset.Entry) bool {
		return !object.Equal(fields[entry.Identity()], map[string]any(entry.Fields))
	})
}

// explained returns the object's part of the report, and the verdict behind each of its findings.
func (w *write) explained(showSecrets bool) (Object, []verdict) {
	o := w.outline(showSecrets)
	walked := w.walk()
	o.Findings = make([]Finding, len(walked.verdicts))
	for i, v := range walked.verdicts {
		o.Findings[i] = w.finding(v, showSecrets)
	}
	if o.Outcome != Refused {
		o.Notes = w.notes(o, walked)
	} else if w.forceErr != nil && w.disputes != nil {
		o.Notes = []string{"force would not help: " + strings.TrimPrefix(w.forceErr.Error(), w.ref.String()+": ")}
	}
	return o, walked.verdicts
}

// outline is what can be said of the object without a look at its fields.
func (w *write) outline(showSecrets bool) Object {
	o := Object{
		Ref: w.ref, Outcome: Unchanged, Written: w.written(), Position: w.source.Position,
		Engine: w.engine, Manager: w.manager, LastFrom: w.lastFrom, Patch: bytes.Clone(w.patch),
	}
	switch {
	case w.refused:
		o.Outcome = Refused
	case w.before == nil:
		o.Outcome = Created
	case w.after == nil:
		o.Outcome = Deleted
	case w.replaced():
		o.Outcome = Replaced
	case o.Written:
		o.Outcome = Configured
	}
	masked := w.secret && !showSecrets
	if masked && w.patch != nil {
		o.Patch = display.MaskPatch(w.patch)
	}
	if o.Written && w.after != nil {
		after := withoutMetadata(w.after, "resourceVersion")
		if masked {
			after = display.Mask(after)
		}
		o.After = encode(after)
	}
	return o
}

func (w *write) finding(v verdict, showSecrets bool) Finding {
	f := v.field
	masked := !showSecrets && w.holdsSecret(f)
	finding := Finding{
		Object: w.ref, Path: f.String(), Cause: v.cause, Surprising: v.surprising, Uncertain: v.uncertain, Reason: v.reason,
		Before: f.before.json(masked), Managers: union(f.managers(byAnyone), v.rivals), Rule: v.scope.rule,
		Position: w.source.Locate(w.asWritten(f)),
	}
	// Most of a finding's values are the same, and they are only ever read.
	again := func(s, earlier slot, text json.RawMessage) json.RawMessage {
		if s.equal(earlier) {
			return slices.Clip(text)
		}
		return s.json(masked)
	}
	finding.After = again(f.after, f.before, finding.Before)
	finding.Manifest = again(f.sent, f.after, finding.After)
	finding.Last = again(f.last, f.sent, finding.Manifest)
	if others := union(f.managers(byOthers), v.rivals); len(others) > 0 {
		finding.Others = others
	}
	if within := v.scope.within; within != nil {
		finding.Within = within.String()
	}
	return finding
}

func (w *write) holdsSecret(f *field) bool {
	if !w.secret {
		return false
	}
	if key, _ := f.step.Field(); f.parent != nil && f.parent.is("metadata", "annotations") {
		all := f.all()
		return slices.ContainsFunc(all[:], func(s *slot) bool { return display.IsCopy(key, s.value) })
	}
	for at := f; at.parent != nil; at = at.parent {
		name, _ := at.step.Field()
		if inMetadata := at.parent.is("metadata"); (inMetadata || at.parent.is()) && !display.IsPublic(name, inMetadata) {
			return true
		}
	}
	return f.is("metadata") || f.is("metadata", "annotations")
}

// asWritten returns the field's path in the manifest.
func (w *write) asWritten(f *field) string {
	if key, _ := f.step.Field(); w.secret && f.parent.is("data") && w.sent.Has("stringData", key) {
		return ".stringData." + key
	}
	return f.String()
}

func union(sorted, more []string) []string {
	if len(more) == 0 {
		return sorted
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(sorted, more))))
}

func (w *write) notes(o Object, walked *walker) (notes []string) {
	if o.Outcome == Deleted {
		notes = append(notes, "it was waiting to be deleted, and the apply removes its last finalizer")
	}
	if w.replaced() {
		notes = append(notes, "deleted and made again, with a new UID")
	}
	for _, list := range walked.reordered {
		notes = append(notes, "the items of "+list+" also change their order")
	}
	root := w.root()
	absorbed := root.managers(byAbsorbed)
	switch changed := slices.ContainsFunc(walked.verdicts, func(v verdict) bool { return v.field.changed() }); {
	case w.patch != nil && !o.Written:
		notes = append(notes, "a patch is sent on each apply, and changes nothing")
	case o.Written && len(absorbed) > 0 && w.dryRun == "":
		notes = append(notes, cmp.Or(w.tool.wording().migrates, "the fields of "+listed(absorbed)+" pass to "+w.manager))
	case o.Written && !changed:
		notes = append(notes, "no value changes, only the record of who applied what")
	}
	return notes
}

// left returns the report on an object that is no longer among the manifests.
func (w *write) left(kept, showSecrets bool) Object {
	o := w.outline(showSecrets)
	root := w.root()
	finding := Finding{
		Object: w.ref, Path: wholeObject, Cause: Removed, Managers: root.managers(byAnyone),
		Reason: "the object is no longer among the manifests, and is deleted",
	}
	if others := root.managers(byOthers); len(others) > 0 {
		finding.Others = others
	}
	switch o.Outcome, o.Engine = Deleted, ""; {
	case kept:
		o.Outcome = Kept
		finding.Cause, finding.Surprising = LeftBehind, true
		finding.Reason = w.tool.wording().keeps
	case w.after != nil:
		finding.Cause, finding.Surprising = LeftBehind, true
		finding.Reason = "the object is marked as deleted, and stays until its finalizers or its grace period let it go"
	}
	o.Findings = []Finding{finding}
	return o
}
