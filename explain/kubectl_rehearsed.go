package explain

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/rehearsal"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/threeway"
)

// This file finds kubectl apply in a rehearsal. kubectl names its command and its run in each
// request. A tool that is built from its code does not, and is known by last-applied.

const (
	commandHeader = "Kubectl-Command"
	sessionHeader = "Kubectl-Session"
	// unseenSelector stands for a --selector that shows in no request. It selects nothing.
	unseenSelector = "unseen,!unseen"
)

func recognizeKubectl(ctx context.Context, h *hearing) {
	calls := h.take(func(call *rehearsal.Call) bool {
		if command := call.Header.Get(commandHeader); command != "" {
			return strings.HasSuffix(command, " apply")
		}
		return lastAppliedIn(call) != nil || call.Verb == inside.Patch && call.Manager == wellknown.KubectlClientSide
	})
	for _, session := range grouped(calls, func(call *rehearsal.Call) string { return call.Agent() + call.Header.Get(sessionHeader) }) {
		h.addKubectlRun(ctx, session)
	}
}

func (h *hearing) addKubectlRun(ctx context.Context, calls []*rehearsal.Call) {
	run := kubectlApplier{verb: inside.Apply, flags: h.kubectlFlags(calls), manifests: &manifest.Set{}}
	calls = slices.DeleteFunc(calls, func(call *rehearsal.Call) bool {
		return !call.Writes() && (call.Verb != inside.Get || call.Err != nil || run.flags.ServerSide) ||
			call.Verb == inside.Delete && apierrors.IsNotFound(call.Err)
	})
	for _, ofOne := range grouped(calls, (*rehearsal.Call).ID) {
		if parent := ofParent(ofOne); len(parent) > 0 && !slices.ContainsFunc(ofOne, isMembersWrite) {
			h.turns = append(h.turns, parentTurn(parent))
			continue
		}
		t, k := newTurn(ofOne), run
		if !h.readKubectlTurn(ctx, t) {
			continue
		}
		if t.result.Sent != nil {
			run.manifests.Objects = append(run.manifests.Objects, t.result.Manifest)
		}
		k.flags.Namespace, k.flags.Force = t.last().Namespace, t.result.Sent != nil && t.find(inside.Delete) != nil
		t.tool, t.hasRemedies = &k, strings.HasPrefix(t.last().Header.Get(commandHeader), "kubectl")
		h.turns = append(h.turns, t)
	}
}

// kubectlFlags returns the flags that the calls of one run show, and those that they cannot rule out.
func (h *hearing) kubectlFlags(calls []*rehearsal.Call) (flags applyset.Options) {
	for _, call := range slices.Backward(calls) {
		switch {
		case call.Manager == wellknown.KubectlApplySet:
			flags.ApplySet = call.Name
		case isMembersWrite(call) && call.Manager != wellknown.KubectlLastApplied:
			flags.Manager, flags.Subresource = call.Manager, call.Subresource
			flags.ServerSide, flags.ForceConflicts = call.Verb == inside.Apply, call.Forces()
			flags.Validate = map[string]applyset.Validation{
				metav1.FieldValidationWarn: applyset.ValidateWarn, metav1.FieldValidationIgnore: applyset.ValidateIgnore,
			}[call.Query.Get("fieldValidation")]
		}
	}
	// These leave no trace in a run that fails, and some remedies do not work with them.
	if flags.ApplySet == "" && h.mayHaveArgument(calls[0], "--prune", "--selector", "-l") {
		flags.Prune, flags.Selector = h.mayHaveArgument(calls[0], "--prune"), unseenSelector
	}
	return flags
}

func isMembersWrite(call *rehearsal.Call) bool {
	return call.Writes() && call.Verb != inside.Delete && call.Manager != wellknown.KubectlApplySet
}

// readKubectlTurn finds the manifest and the verdict. It returns false if the object is none of the run's.
func (h *hearing) readKubectlTurn(ctx context.Context, t *turn) bool {
	at := slices.IndexFunc(t.calls, isMembersWrite)
	if at < 0 && t.last().Writes() {
		return true // it is pruned
	}
	first := t.calls[max(at, 0)]
	if first.Verb == inside.Apply {
		// What follows is the move from client-side apply, whose failure kubectl only warns of.
		if t.result.Err = refusalOf(first); first.Err == nil && t.last().Err != nil {
			h.warnings = append(h.warnings, about(first, "was applied, but the fields of client-side apply were not taken over: "+t.last().Err.Error()))
		}
		t.send(named(first.Manifest(), first))
		return true
	}
	// A patch lacks last-applied if the manifest is as it was, and none is sent if nothing differs.
	sent := lastAppliedIn(first)
	if sent == nil {
		sent = lastAppliedOf(first.Start.Object(ctx, first))
	}
	if sent.Map("metadata", "annotations") != nil && len(sent.Map("metadata", "annotations")) == 0 {
		sent.Remove("metadata", "annotations") // it is what is left of last-applied itself
	}
	if !first.Writes() && !needsNoPatch(ctx, first, sent) {
		return false
	}
	t.send(named(sent, first))
	if recreation := t.find(inside.Create); recreation != nil && recreation.Err != nil {
		t.result.Err = refusalOf(recreation) // --force then creates the old object again
	}
	return true
}

// needsNoPatch reports whether kubectl may have left an object alone because it is as last applied.
// Otherwise it made a dry run or refused by itself, and its manifest is not known.
func needsNoPatch(ctx context.Context, read *rehearsal.Call, last object.Map) bool {
	catalog, err := read.Start.Cluster(ctx, read).Catalog(ctx)
	if err != nil || last == nil {
		return false
	}
	kind, err := catalog.Kind(read.Kind)
	if err != nil {
		return false
	}
	patch, err := threeway.Diff(kind, wrap(read.Start.Object(ctx, read)), wrap(last), threeway.Options{})
	return err == nil && patch.Empty()
}

// lastAppliedIn returns the manifest that a client-side apply sends along, or nil.
func lastAppliedIn(call *rehearsal.Call) object.Map {
	if call.Verb != inside.Create && call.Verb != inside.Patch {
		return nil
	}
	return lastAppliedOf(object.AsMap(call.Content()))
}

// ofParent returns the writes to an ApplySet's parent.
func ofParent(calls []*rehearsal.Call) []*rehearsal.Call {
	return slices.DeleteFunc(slices.Clone(calls), func(call *rehearsal.Call) bool { return call.Manager != wellknown.KubectlApplySet })
}

func parentTurn(calls []*rehearsal.Call) *turn {
	t := clientTurn(calls)
	t.tool = &clientApplier{name: "kubectl", how: method{engine: ServerSide, manager: wellknown.KubectlApplySet}}
	t.amend = asApplySetRecord
	return t
}
