package explain

import (
	"cmp"
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/rehearsal"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// clientApplier is the adapter for a rehearsed tool of which only the requests are known. It has no remedies.
type clientApplier struct {
	// name is the program's.
	name string
	how  method
}

// recognizeClients makes turns of all the writes that are left.
func recognizeClients(_ context.Context, h *hearing) {
	writes := h.take(func(call *rehearsal.Call) bool {
		switch {
		case !call.Writes(), call.Verb == inside.Delete && apierrors.IsNotFound(call.Err):
			return false
		case call.Verb == inside.Create && call.Subresource == "token" && call.Err == nil:
			return false // a token is not stored
		default: // A tool that succeeds has only made sure that the object is there.
			return !apierrors.IsAlreadyExists(call.Err) || h.trace.Failure != nil
		}
	})
	for _, calls := range grouped(writes, (*rehearsal.Call).ID) {
		for len(calls) > 0 {
			end := 1
			for end < len(calls) && goesOn(calls[end-1], calls[end]) {
				end++
			}
			h.turns, calls = append(h.turns, clientTurn(calls[:end])), calls[end:]
		}
	}
}

// goesOn reports whether a write belongs to the turn of the one before it.
func goesOn(earlier, next *rehearsal.Call) bool {
	isEdit := func(call *rehearsal.Call) bool { return call.Verb == inside.Patch || call.Verb == inside.Update }
	switch {
	case earlier.Agent() != next.Agent():
		return false
	case earlier.Err != nil: // it tries again, or in another way
		return next.Err == nil && next.Verb != inside.Delete || next.Verb == earlier.Verb
	case earlier.Verb == inside.Delete:
		return next.Verb == inside.Create || next.Verb == inside.Apply
	default:
		return isEdit(earlier) && isEdit(next) && earlier.Manager == next.Manager && next.Err == nil
	}
}

func clientTurn(calls []*rehearsal.Call) *turn {
	t := newTurn(calls)
	last := t.last()
	tool := &clientApplier{name: cmp.Or(last.Program(), last.Manager), how: method{manager: last.Manager}}
	switch sent := last.Manifest(); {
	case last.Verb == inside.Delete || last.Subresource == "eviction":
		t.result.Action = applyset.Pruned
	case sent != nil && last.Verb == inside.Apply && (last.Subresource == "" || last.Subresource == "status"):
		tool.how.engine, tool.how.force, tool.how.subresource = ServerSide, last.Forces(), last.Subresource
		t.send(sent)
	case sent != nil && last.Verb == inside.Create && last.Subresource == "":
		t.send(sent)
	default:
		tool.how.edits, tool.how.subresource = true, last.Subresource
		var asked object.Map
		if last.Err != nil && last.Subresource == "" { // the fields that a refusal names are found in it
			asked = object.WithOwnMetadata(object.AsMap(last.Content()))
		}
		t.send(named(asked, last))
	}
	if len(calls) > 1 {
		t.result.Patch = nil // no one of them is all that was sent
	}
	t.tool = tool
	return t
}

// edited judges a leaf that changed in a write without a manifest, such as a patch.
func (w *walker) edited(f *field) verdict {
	v := verdict{cause: Declared, reason: w.tool.wording().name + " sets it"}
	if !f.after.filled() {
		v.cause, v.reason = Removed, w.tool.wording().name+" removes it"
	}
	if others := f.managers(byOthers); len(others) > 0 && f.before.filled() {
		v.surprising, v.reason = true, v.reason+"; "+overwritten(others)
	}
	return v
}

var errNoModel = errors.New("there is no model of the tool")

func (c *clientApplier) namespace() string                               { return metav1.NamespaceDefault }
func (c *clientApplier) useDump([]*unstructured.Unstructured)            {}
func (c *clientApplier) mayTouch(*unstructured.Unstructured) bool        { return false }
func (c *clientApplier) earlierManifests() []*manifest.Set               { return nil }
func (c *clientApplier) offers(*write, RemedyAction, verdict) bool       { return false }
func (c *clientApplier) remedy(*write, RemedyAction, []verdict) *attempt { return nil }
func (c *clientApplier) doubts() []Unchecked                             { return nil }

func (c *clientApplier) wording() wording {
	return wording{name: c.name, deletes: c.name + " deletes the object"}
}

func (c *clientApplier) run(context.Context, applyset.Client) (*applyset.Report, error) {
	return &applyset.Report{}, errNoModel
}

// replay knows only a server-side apply, which is one request whoever sends it.
func (c *clientApplier) replay(ctx context.Context, on applyset.Client, m method, _, content object.Map) (*applyset.Report, error) {
	if m.engine != ServerSide {
		return &applyset.Report{}, errNoModel
	}
	subresources := slices.DeleteFunc([]string{m.subresource}, func(name string) bool { return name == "" })
	options := metav1.PatchOptions{FieldManager: m.manager, Force: &m.force}
	_, err := on.Patch(ctx, wrap(content).GroupVersionKind(), content.ID().Key(), types.ApplyPatchType, display.Compact(content), options, subresources...)
	return &applyset.Report{}, err
}

func (c *clientApplier) methodOf(applyset.Result, *schema.Kind) method {
	m := c.how
	m.tool = c
	return m
}

func (c *clientApplier) lastManifest(object.ID, object.Map) (object.Map, Source) { return nil, "" }

func (c *clientApplier) ownerOf(entry fieldset.Entry, _ object.Map, m method) owner {
	own := entry.Manager == m.manager
	return owner{own: own, applied: own && m.engine == ServerSide && entry.Operation == fieldset.Apply}
}

func (c *clientApplier) leaving(context.Context, *cluster.Cluster, *write) []types.NamespacedName {
	return nil
}

func (c *clientApplier) withOwnRecords(_ context.Context, _ *planner, explanations []*explanation) []*explanation {
	return explanations
}
