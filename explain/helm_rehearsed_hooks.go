package explain

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/internal/helmmeta"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/rehearsal"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// helmHooks finds the runs of hooks among the calls of a rehearsed Helm.
type helmHooks struct {
	*hearing
	running map[object.ID]*hookState
}

type hookState struct {
	// awaitsCleanUp is the index of a result whose hook is deleted once it has succeeded, or -1.
	awaitsCleanUp int
	// deletion has made room for the next run.
	deletion *rehearsal.Call
	// ran has the events at which the hook has run, for each of Helm's runs.
	ran map[*helmRun][]string
}

// take reports whether a call is part of a hook's run. runs are those of Helm that are under way.
func (h *helmHooks) take(ctx context.Context, call *rehearsal.Call, runs []*helmRun) bool {
	if !call.Writes() {
		return false
	}
	live, sent := call.Start.Object(ctx, call), call.Manifest()
	state := h.running[call.ID()]
	if state == nil {
		state = &hookState{awaitsCleanUp: -1, ran: map[*helmRun][]string{}}
	}
	switch {
	case call.Verb == inside.Delete && call.Err == nil && live.Has("metadata", "annotations", wellknown.HelmHookAnnotation):
		if h.running[call.ID()] = state; state.awaitsCleanUp < 0 {
			state.deletion = call
		} else {
			h.hooks[state.awaitsCleanUp].After, state.awaitsCleanUp = nil, -1
		}
		return true
	case sent == nil || apierrors.IsAlreadyExists(call.Err) && len(runs) == 0:
		return false
	}
	event := state.nextEvent(helmmeta.Words(sent.String("metadata", "annotations", wellknown.HelmHookAnnotation)), runs)
	if event == "" {
		return false
	}
	result := applyset.Result{GVK: call.Kind, Key: call.ID().Key(), Hook: event, Action: applyset.Created, Sent: wrap(sent), After: wrap(sent), Err: refusalOf(call)}
	switch {
	case state.deletion != nil:
		result.Action = applyset.Replaced
	case live != nil && object.Equal(map[string]any(live), map[string]any(call.End.Object(ctx, call))):
		result.Action = applyset.Unchanged
	case live != nil:
		result.Action = applyset.Configured
	}
	state.deletion, state.awaitsCleanUp = nil, -1
	if slices.Contains(helmmeta.Words(sent.String("metadata", "annotations", helmmeta.HookPolicyAnnotation)), helmmeta.AfterSuccess) {
		state.awaitsCleanUp = len(h.hooks)
	}
	if call.Err == nil && helmmeta.IsAwaited(call.Kind.Kind) {
		h.warnings = append(h.warnings, about(call, helmmeta.AwaitedHook))
	}
	h.running[call.ID()], h.hooks = state, append(h.hooks, result)
	return true
}

// nextEvent returns the first of a hook's events that one of the runs has yet to run it at, or "".
func (s *hookState) nextEvent(events []string, runs []*helmRun) string {
	for _, run := range runs {
		action := strings.Replace(string(run.action), string(HelmUninstall), "delete", 1)
		fitting := slices.DeleteFunc([]string{"pre-" + action, "post-" + action}, func(event string) bool { return !slices.Contains(events, event) })
		if len(fitting) > 0 {
			event := fitting[min(len(s.ran[run]), len(fitting)-1)]
			s.ran[run] = append(s.ran[run], event)
			return event
		}
	}
	if slices.Contains(events, "test") || slices.Contains(events, "test-success") {
		return "test"
	}
	return ""
}

// finish gives back each deletion after which no hook was created, since that object is lost.
func (h *helmHooks) finish() {
	for _, state := range h.running {
		if state.deletion != nil {
			h.open = append(h.open, state.deletion)
		}
	}
}
