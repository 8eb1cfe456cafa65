package explain

import (
	"maps"
	"slices"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/fluxrules"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/typed"
)

// This file gives Flux's reasons for what becomes of a field.

const restartedAt = "kubectl.kubernetes.io/restartedAt"

func (x *fluxApplier) review(w *write, verdicts []verdict) (reviewed []verdict) {
	skip := fluxrules.Skips(w.sent, w.before)
	switch {
	case w.refused:
		return verdicts
	case skip != "" && w.before == nil:
		return []verdict{{field: w.root().whole(), cause: Ignored, reason: "Flux does not create the object, as it has " + string(skip)}}
	}
	written, ignored := stored(w.rootType(), foldStringData(contentOf(w.source.Unstructured))), x.ignoredIn(w)
	for _, v := range verdicts {
		f := v.field
		stays := !f.changed() && (v.cause == Ignored || v.cause == LeftBehind)
		// Flux's Go types add zeros and empty structs to what it sends.
		padding := f.sent.present && !f.under("metadata") && !written.at(f.path(), w.engine).before.present && w.source.Unstructured != nil
		switch {
		case padding && !f.changed(), v.cause == Normalized:
			continue
		case padding && !f.before.present:
			v.cause, v.surprising, v.reason = Defaulted, false, "the server sets it"
		case padding && v.cause != Forced && f.after.filled() && object.IsScalar(f.after.value):
			v.cause, v.surprising, v.uncertain, v.reason = Reset, true, false, "the manifest lacks it, so the server's default takes its place"
		case stays && skip != "":
			v.reason = "Flux skips the object, as it has " + string(skip)
			v.surprising = v.surprising && (!skip.In(w.sent) || isNewValue(f))
		case stays && slices.ContainsFunc(ignored, f.path().HasPrefix):
			v = keptByRule(v)
		case v.cause == Defaulted && f.sent.filled() && !f.before.present && slices.ContainsFunc(ignored, f.path().HasPrefix):
			v.reason = "the Kustomization's spec.ignore covers it and it is not live, so Flux sends null in place of the manifest's value"
		case stays && isNoDrift(f) && !w.written():
			v.reason = "Flux applies only when labels, annotations or fields outside metadata differ, so this waits for such a change"
		case v.cause == Reverted && isNoDrift(f) && !f.before.present:
			v.cause, v.surprising, v.reason = Declared, false, "the manifest sets it, and Flux writes it along with another change"
		case v.cause == Collateral && f.ownedBy(byAbsorbed) && !f.sent.present && !w.replaced():
			v.reason = undone(f)
		}
		reviewed = append(reviewed, v)
	}
	return append(withLostLabels(w, reviewed), droppedInSilence(w)...)
}

// isNoDrift reports whether Flux leaves a field out when it compares.
func isNoDrift(f *field) bool {
	path := f.path()
	return path.HasPrefix(fieldset.Fields("metadata", "finalizers")) || path.HasPrefix(fieldset.Fields("metadata", "ownerReferences"))
}

func isNewValue(f *field) bool { return f.last.present && !f.asLastTime() }

// ignoredIn returns the live fields that an ignore rule covers.
func (x *fluxApplier) ignoredIn(w *write) (paths []fieldset.Path) {
	var rules fluxrules.Ignores
	for _, rule := range x.Options.Ignore {
		_ = rules.Add(rule.Paths, (*fluxrules.Target)(rule.Target)) // one that cannot be used has ended the run
	}
	for _, pointer := range rules.PathsFor(wrap(w.after)) {
		for _, content := range []map[string]any{w.before, w.sent} {
			if path, found := pointer.Path(w.rootType(), content); found {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// keptByRule is a surprise only where the manifest asks for something new, in vain.
func keptByRule(v verdict) verdict {
	switch f := v.field; {
	case v.cause == Ignored:
		v.reason, v.surprising = "the Kustomization's spec.ignore keeps the live value", isNewValue(f)
		if v.surprising {
			v.reason += ", although the manifest asks for a new one"
		}
	case !f.ownedBy(byOthers):
		v.surprising, v.harmless = true, false
		v.reason = "it was dropped from the manifest, and stays because of spec.ignore; Flux will fail on it once anything else in the object changes"
	}
	return v
}

func undone(f *field) string {
	if key, _ := f.step.Field(); key == restartedAt {
		return "Flux takes over what kubectl wrote, so it undoes kubectl rollout restart, and the Pods restart again"
	}
	return "Flux takes over the fields of " + listed(f.managers(byAbsorbed)) + " at every sync, and removes those that the manifest lacks"
}

// withLostLabels has one verdict on each label that Flux leaves out for the sake of one that is no string.
func withLostLabels(w *write, verdicts []verdict) []verdict {
	const reason = "one of the manifest's labels is no string, so Flux drops them all in silence: quote that value"
	written := contentOf(w.source.Unstructured).Map("metadata", "labels")
	for _, key := range slices.Sorted(maps.Keys(written)) {
		if w.sent.Has("metadata", "labels", key) {
			continue
		}
		f := w.root().at(fieldset.Fields("metadata", "labels", key), w.engine)
		v := verdict{field: f, cause: Ignored, surprising: true, reason: reason}
		if f.sent = (slot{written[key], true}); f.changed() {
			v.cause = Collateral
		}
		verdicts = append(slices.DeleteFunc(verdicts, func(other verdict) bool { return other.field.String() == f.String() }), v)
	}
	return verdicts
}

// droppedInSilence returns a verdict for each unknown field that Flux leaves out of what it sends.
func droppedInSilence(w *write) (verdicts []verdict) {
	source, err := object.Borrow("manifest", w.source.Unstructured)
	if err != nil || w.kind == nil || w.kind.Custom != nil {
		return nil
	}
	_, unknown, _ := typed.Decode(w.kind, source)
	root := w.root()
	for _, text := range unknown[:min(len(unknown), maxFaults)] {
		path, err := fieldset.Parse("."+text, w.rootType(), source)
		if _, sent := path.Value(w.rootType(), map[string]any(w.sent)); err != nil || sent {
			continue
		}
		f := *root.at(path, w.engine)
		f.sent.value, f.sent.present = path.Value(w.rootType(), source)
		name, _ := f.step.Field()
		verdicts = append(verdicts, verdict{field: &f, cause: Ignored, surprising: true,
			reason: "the kind has no such field, and Flux drops it in silence: " + fieldset.UnknownFieldFix(f.parent.typ, name)})
	}
	return verdicts
}

func (x *fluxApplier) notes(w *write) (notes []string) {
	if w.replaced() {
		notes = append(notes, "the server refuses the change, so Flux makes it by force")
	}
	if earlier := fluxrules.OwnerOf(w.before); earlier.Name != "" && earlier != fluxrules.OwnerOf(w.after) {
		notes = append(notes, "it is taken from the Kustomization "+earlier.String()+"; if that one still has it, the two overwrite each other at every sync")
	}
	if fluxrules.Merge.In(w.before) && !fluxrules.Merge.In(w.after) {
		next := write{kind: w.kind, method: w.method, before: w.after}
		next.keepsEdits = false
		if editors := next.root().managers(byAbsorbed); len(editors) > 0 {
			notes = append(notes, "this sync removes "+string(fluxrules.Merge)+", so the next one takes over the fields of "+listed(editors)+
				", and removes those that the manifest lacks")
		}
	}
	return notes
}
