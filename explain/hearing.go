package explain

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/rehearsal"
	"github.com/kubeapply/kubeapply/threeway"
)

// hearing is where the recognizers of a rehearsal sort a program's calls into turns.
type hearing struct {
	trace *rehearsal.Trace
	// open are the calls that no recognizer has taken.
	open []*rehearsal.Call

	turns []*turn
	hooks []applyset.Result
	// records are the calls in which a tool keeps its own books.
	records map[*rehearsal.Call]bool
	// manifests are those that a tool's records have.
	manifests []*manifest.Set
	failures  []error
	warnings  []string
	doubted   []Unchecked
}

// turn is what one command did to one object. That may take several calls, as a move to
// server-side apply does. An object that a script writes twice has two turns.
type turn struct {
	calls []*rehearsal.Call
	// place orders the turns.
	place int
	tool  applier
	// result has what the calls do not show by themselves. Without Sent, the turn deletes or keeps.
	result applyset.Result
	// hasRemedies is set if the program is the tool itself, and not only built from its code.
	hasRemedies bool
	// amend is set for an object that the tool writes for itself. That is reported only if it changes,
	// and amend has the last word on it.
	amend func(*Object)
}

// take removes the open calls that pass a test, and returns them.
func (h *hearing) take(passes func(*rehearsal.Call) bool) (taken []*rehearsal.Call) {
	h.open = slices.DeleteFunc(h.open, func(call *rehearsal.Call) bool {
		if !passes(call) {
			return false
		}
		taken = append(taken, call)
		return true
	})
	return taken
}

func (h *hearing) doubt(name, reason string) {
	if doubt := (Unchecked{Name: name, Reason: reason}); !slices.ContainsFunc(h.doubted, func(known Unchecked) bool { return known.Reason == reason }) {
		h.doubted = append(h.doubted, doubt)
	}
}

// hasArgument reports whether the program was given a flag, other than with one of the values that turn it off.
func (h *hearing) hasArgument(flag string, off ...string) bool {
	return slices.ContainsFunc(h.trace.Command, func(argument string) bool {
		name, value, _ := strings.Cut(argument, "=")
		isShort := !strings.HasPrefix(flag, "--")
		return name == flag && !slices.Contains(off, value) || isShort && strings.HasPrefix(argument, flag)
	})
}

// mayHaveArgument is hasArgument, and holds too where another program ran the client of a call.
func (h *hearing) mayHaveArgument(call *rehearsal.Call, flags ...string) bool {
	return filepath.Base(h.trace.Command[0]) != call.Program() ||
		slices.ContainsFunc(flags, func(flag string) bool { return h.hasArgument(flag, "false") })
}

// grouped returns the calls that have the same key, in the order of each group's first.
func grouped[Key comparable](calls []*rehearsal.Call, keyOf func(*rehearsal.Call) Key) (groups [][]*rehearsal.Call) {
	index := map[Key]int{}
	for _, call := range calls {
		at, known := index[keyOf(call)]
		if !known {
			at, groups = len(groups), append(groups, nil)
			index[keyOf(call)] = at
		}
		groups[at] = append(groups[at], call)
	}
	return groups
}

// newTurn makes a turn of one command's calls about an object. Reads count only where there is no write.
func newTurn(calls []*rehearsal.Call) *turn {
	t := &turn{calls: calls[:1], place: calls[0].Number, result: applyset.Result{Action: applyset.Unchanged}}
	if writes := slices.DeleteFunc(slices.Clone(calls), func(call *rehearsal.Call) bool { return !call.Writes() }); len(writes) > 0 {
		t.calls, t.result.Action = writes, applyset.Configured
	}
	for _, call := range t.calls {
		if call.Verb == inside.Patch && types.PatchType(call.ContentType) != types.JSONPatchType {
			t.result.Patch = &threeway.Patch{Type: types.PatchType(call.ContentType), Data: call.Body}
		}
	}
	last := t.last()
	if t.result.Err = refusalOf(last); last.Verb == inside.Delete {
		t.result.Action = applyset.Pruned
	}
	return t
}

func (t *turn) last() *rehearsal.Call { return t.calls[len(t.calls)-1] }

// find returns the turn's first call with a verb, or nil.
func (t *turn) find(verb inside.Verb) *rehearsal.Call {
	if at := slices.IndexFunc(t.calls, func(call *rehearsal.Call) bool { return call.Verb == verb }); at >= 0 {
		return t.calls[at]
	}
	return nil
}

// send says which manifest the turn applied.
func (t *turn) send(content object.Map) {
	t.result.Sent, t.result.Manifest = wrap(content), manifest.Object{Unstructured: wrap(content)}
}

// refusalOf returns the error of a call, with the name of its object.
func refusalOf(call *rehearsal.Call) error {
	if call.Err == nil {
		return nil
	}
	return &refusedCall{call}
}

type refusedCall struct{ *rehearsal.Call }

func (e *refusedCall) Error() string {
	name, message := display.Text(e.ID().String())+": ", display.Error(e.Err)
	if strings.Contains(message, name) {
		return message
	}
	return fmt.Sprint(name, message)
}

func (e *refusedCall) Unwrap() error { return e.Err }

// Escaped tells [display.Error] that the line breaks which are left are meant.
func (e *refusedCall) Escaped() {}

// named returns content, which may be nil, with the type and the name of a call's object.
func named(content object.Map, call *rehearsal.Call) object.Map {
	if content == nil {
		content = object.Map{}
	}
	content["apiVersion"], content["kind"] = call.Kind.ToAPIVersionAndKind()
	metadata := content.Ensure("metadata")
	if metadata["name"] = call.Name; call.Namespace != "" {
		metadata["namespace"] = call.Namespace
	}
	return content
}
