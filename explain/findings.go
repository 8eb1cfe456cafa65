package explain

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
)

// wholeObject is the path of a finding about all of an object.
const wholeObject = "."

// explained returns the object's part of the report, and the verdict behind each of its findings.
func (w *write) explained(options *Options) (Object, []verdict) {
	o := w.outline(options)
	walked := w.walk()
	o.Findings = make([]Finding, len(walked.verdicts))
	for i, v := range walked.verdicts {
		o.Findings[i] = w.finding(v, options.ShowSecrets)
	}
	if o.Outcome != Refused {
		o.Notes = w.notes(o, walked)
	} else if w.forceErr != nil && w.disputes != nil {
		o.Notes = []string{"force would not help: " + strings.TrimPrefix(w.forceErr.Error(), w.ref.String()+": ")}
	}
	return o, walked.verdicts
}

// outline is what can be said of the object without a look at its fields.
func (w *write) outline(options *Options) Object {
	o := Object{
		Ref: w.ref, Outcome: Unchanged, Written: w.written(), Position: w.source.Position,
		Engine: w.engine, Manager: w.manager, LastFrom: w.lastFrom,
	}
	switch {
	case w.refused:
		o.Outcome = Refused
	case w.before == nil && w.after == nil && w.sent != nil: // the tool skips it
	case w.before == nil:
		o.Outcome = Created
	case w.after == nil:
		o.Outcome = Deleted
	case w.replaced():
		o.Outcome = Replaced
	case o.Written:
		o.Outcome = Configured
	}
	if options.SkipObjects {
		return o
	}
	masked := w.secret && !options.ShowSecrets
	if o.Patch = bytes.Clone(w.patch); masked && w.patch != nil {
		o.Patch = display.MaskPatch(w.patch)
	}
	if o.Written {
		o.Before = forDiff(w.before, w.after, options)
	}
	if o.Written && w.after != nil {
		after := object.WithoutMetadata(w.after, "resourceVersion")
		if masked {
			after = display.Mask(after)
		}
		o.After = display.Compact(after)
	}
	return o
}

func (w *write) finding(v verdict, showSecrets bool) Finding {
	f := v.field
	masked := !showSecrets && w.holdsSecret(f)
	finding := Finding{
		Object: w.ref, Path: f.String(), Cause: v.cause, Surprising: v.surprising, Uncertain: v.uncertain, Reason: v.reason,
		Before: f.before.json(masked), Managers: append([]string{}, union(f.managers(byAnyone), v.rivals)...), Others: union(f.managers(byOthers), v.rivals),
		Rule: v.scope.rule, Position: w.source.Locate(w.asWritten(f)),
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
		return !display.IsPublicAnnotation(key)
	}
	for at := f; at.parent != nil; at = at.parent {
		name, _ := at.step.Field()
		if inMetadata := at.parent.is("metadata"); (inMetadata || at.parent.is()) && !display.IsPublic(name, inMetadata) {
			return true
		}
	}
	return f.is() || f.is("metadata") || f.is("metadata", "annotations")
}

// asWritten returns the field's path in the manifest.
func (w *write) asWritten(f *field) string {
	if key, _ := f.step.Field(); w.secret && f.parent != nil && f.parent.is("data") && w.sent.Has("stringData", key) {
		return ".stringData." + key
	}
	return f.String()
}

// union returns the sorted names that are in either list, or nil if there are none.
func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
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
	case w.patch != nil && !o.Written && !w.edits:
		notes = append(notes, "a patch is sent on each apply, and changes nothing")
	case o.Written && len(absorbed) > 0 && w.dryRun == "":
		notes = append(notes, cmp.Or(w.tool.wording().migrates, "the fields of "+listed(absorbed)+" pass to "+w.manager))
	case o.Written && !changed && !w.replaced():
		notes = append(notes, "no value changes, only the record of who applied what")
	}
	if tool, syncs := w.tool.(syncer); syncs {
		notes = append(notes, tool.notes(w)...)
	}
	return append(notes, w.consequences(o, walked.verdicts)...)
}
