package explain

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// handOverManager holds a field while the applier lets go of it.
const handOverManager = "handover"

// actionsFor lists what may help against a finding, the most lasting first.
func actionsFor(v verdict) []RemedyAction {
	switch {
	case !v.surprising && (v.cause != LeftBehind || v.harmless) || v.reorders || v.field.parent == nil:
		return nil
	case v.cause == Conflict:
		return []RemedyAction{DropField, HandOver, MatchLive, Force}
	case v.cause == Forced && v.recurs:
		return []RemedyAction{DropField, IgnoreField, HandOver, MatchLive}
	case v.cause == Reverted && hasOwnChange(v):
		return []RemedyAction{MatchLive} // to let go of the field would be to give up that change
	case v.cause == Reverted:
		return []RemedyAction{DropField, IgnoreField, HandOver, MatchLive}
	case v.cause == Reset:
		return []RemedyAction{IgnoreField, HandOver, MatchLive}
	case v.cause == Collateral && meantToStay(v):
		return []RemedyAction{UseServerSide, ApplyTwice}
	case v.cause == Collateral:
		return []RemedyAction{KeepParent, UseServerSide, KeepEdits, IgnoreField, MatchLive}
	case v.cause == LeftBehind:
		return []RemedyAction{SetNull, PatchOut}
	default:
		return nil
	}
}

// hasOwnChange reports whether the manifest changes one part of a value, and so undoes another.
func hasOwnChange(v verdict) bool {
	f := v.field
	return (v.cause == Reverted || v.cause == Collateral) && f.sent.filled() && f.last.filled() && !f.asLastTime()
}

// meantToStay reports whether the manifest itself has the field that is lost.
func meantToStay(v verdict) bool {
	return v.field.sent.filled() && (v.field.duplicateKey || !v.field.after.present)
}

// offersCommon reports whether an action needs none of a tool's own flags, and has a meaning for a field.
func (w *write) offersCommon(action RemedyAction, v verdict) bool {
	switch f := v.field; {
	case f.duplicateKey:
		return action == ApplyTwice
	case action == HandOver && w.engine == ServerSide:
		// In a conflict another manager holds it already. A command must not spell out a Secret.
		return v.cause != Conflict && !w.holdsSecret(f) && f.before.present
	case action == HandOver:
		return w.lastFrom == FromLastApplied
	case action == KeepParent:
		return parentToKeep(v) != nil
	case action == SetNull:
		return !f.sent.null() && outermostDropped(f) == f
	default:
		return action == DropField || action == MatchLive || action == ApplyTwice || action == PatchOut
	}
}

// commonRemedy returns the attempt for an action that offersCommon allows.
func (w *write) commonRemedy(action RemedyAction, group []verdict) *attempt {
	switch action {
	case DropField:
		manifest, emptied := w.without(w.sent, group)
		return &attempt{summary: "delete it from the manifest" + emptied, manifest: manifest}
	case MatchLive:
		return w.matching(group)
	case HandOver:
		return w.handingOver(group)
	case KeepParent:
		return w.keepingParents(group)
	case ApplyTwice:
		return &attempt{summary: "apply the same manifest twice", manifest: w.sent, twice: true}
	case SetNull:
		return w.nulling(group)
	case PatchOut:
		return w.patchingOut(group)
	default:
		return nil
	}
}

func absent(*field) slot { return slot{} }
func null(*field) slot   { return slot{present: true} }
func live(f *field) slot { return f.before }

func fieldsOf(group []verdict) []*field {
	fields := make([]*field, len(group))
	for i, v := range group {
		fields[i] = v.field
	}
	return fields
}

// without returns a manifest less some fields. If that leaves nothing in a parent, the words tell the
// reader to delete it too: one that stays, empty or null, would delete all that others have put there.
func (w *write) without(manifest object.Map, group []verdict) (rest object.Map, emptied string) {
	rest = edited(manifest, fieldsOf(group), absent)
	both := &field{versions: versions{before: slotOf(foldStringData(manifest)), after: slotOf(foldStringData(rest))}, typ: w.rootType()}
	for _, v := range group {
		if parent := both.at(v.field.parent.path(), w.engine); parent.before.present && !parent.after.present {
			return rest, ", with any parent that this leaves empty"
		}
	}
	return rest, ""
}

func (w *write) forcing(summary string) *attempt {
	return &attempt{summary: summary, manifest: w.sent, method: w.forced()}
}

func (w *write) matching(group []verdict) *attempt {
	if !slices.ContainsFunc(group, func(v verdict) bool { return v.field.before.present }) {
		return nil
	}
	summary := "write the live value into the manifest"
	if slices.ContainsFunc(group, hasOwnChange) {
		summary += ", and then make your own change to it again"
	} else if slices.ContainsFunc(group, func(v verdict) bool { return v.field.drifted() && v.field.last.present }) {
		summary += ", which holds until it next changes"
	}
	return &attempt{summary: summary, manifest: edited(w.sent, fieldsOf(group), live)}
}

func (w *write) nulling(group []verdict) *attempt {
	summary := "set it to null in the manifest"
	if w.holdsSecret(group[0].field) {
		summary += ", under data and not stringData"
	}
	return &attempt{summary: summary, manifest: edited(w.sent, fieldsOf(group), null)}
}

func (w *write) handingOver(group []verdict) *attempt {
	manifest, emptied := w.without(w.sent, group)
	a := &attempt{manifest: manifest}
	inManifest := slices.ContainsFunc(group, func(v verdict) bool { return v.field.sent.present })
	if w.engine == ServerSide {
		a.summary = "first let a second manager hold it"
		w.holdUnderSecondManager(a, edited(w.skeleton(), fieldsOf(group), live))
	} else {
		a.summary = "first delete it from last-applied"
		last, emptiedLast := w.without(w.last, group)
		emptied = cmp.Or(emptiedLast, emptied)
		if !w.rewriteLastApplied(a, last) {
			return nil
		}
	}
	if inManifest {
		a.summary += ", then delete it from the manifest"
	}
	if emptied != "" && inManifest && w.engine != ServerSide {
		emptied += " in either"
	}
	a.summary += emptied
	return a
}

// holdUnderSecondManager takes a name that is new to the object: a second apply under one name would
// let go of what the first one holds.
func (w *write) holdUnderSecondManager(a *attempt, held object.Map) {
	taken := append(w.root().managers(byAnyone), w.holders...)
	a.holder = handOverManager
	for n := 2; slices.Contains(taken, a.holder); n++ {
		a.holder = handOverManager + "-" + strconv.Itoa(n)
	}
	a.commands = []string{piped(display.Compact(held), w.kubectl("apply", "--server-side", "--field-manager="+a.holder, "-f", "-"))}
	a.prepare = func(ctx context.Context, c *cluster.Cluster) error {
		_, err := applyset.Apply(ctx, c, setOf(held), applyset.Options{ServerSide: true, Manager: a.holder})
		return err
	}
}

// parentToKeep returns the innermost parent that the last manifest had, if it can stay there empty.
func parentToKeep(v verdict) *field {
	parent := v.field.parent
	for parent != nil && !parent.last.filled() {
		parent = parent.parent
	}
	if v.scope.dropped == nil || parent == nil || parent.sent.filled() || outermostDropped(parent) != parent || parent.step.Keys() != nil {
		return nil
	}
	return parent
}

func (w *write) keepingParents(group []verdict) *attempt {
	var parents []*field
	var spelled []string
	for _, v := range group {
		if parent := parentToKeep(v); !slices.Contains(parents, parent) {
			parents, spelled = append(parents, parent), append(spelled, parent.String()+": "+string(display.Compact(empty(parent).value)))
		}
	}
	slices.Sort(spelled)
	return &attempt{summary: "keep the parent in the manifest, empty (" + listed(spelled) + ")", manifest: edited(w.sent, parents, empty)}
}

func empty(f *field) slot {
	if holds[[]any](f) {
		return slot{[]any{}, true}
	}
	return slot{map[string]any{}, true}
}

// outermostDropped returns the outermost list item around the field that the manifest lacks, or
// else the field.
func outermostDropped(f *field) *field {
	outermost := f
	for at := f; at.parent != nil && !at.sent.filled(); at = at.parent {
		if _, named := at.step.Field(); !named {
			outermost = at
		}
	}
	return outermost
}

func (w *write) patchingOut(group []verdict) *attempt {
	var fields []*field
	summary := "remove it with a patch"
	for _, v := range group {
		f := outermostDropped(v.field)
		if fields = append(fields, f); f != v.field {
			summary = "remove the whole list item with a patch, whoever else has fields in it"
		}
	}
	fields = slices.Compact(fields)
	patch := display.Compact(removal(fields))
	return &attempt{
		summary: summary, manifest: w.sent, removes: fields, commands: []string{w.patchCommand(patch)},
		prepare: w.patching(types.JSONPatchType, patch, wellknown.KubectlPatch),
	}
}

func (w *write) skeleton() object.Map {
	metadata := map[string]any{"name": w.ref.Name}
	if w.ref.Namespace != "" {
		metadata["namespace"] = w.ref.Namespace
	}
	return object.Map{"apiVersion": w.ref.APIVersion, "kind": w.ref.Kind, "metadata": metadata}
}

func setOf(content map[string]any) *manifest.Set {
	return &manifest.Set{Objects: []manifest.Object{{Unstructured: wrap(content)}}}
}
