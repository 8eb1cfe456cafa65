package explain

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/inorder"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/rehearsal"
)

// rehearser runs a real program, and has the adapter of each tool that it recognises among the
// requests explain them. What is stored comes from the run alone: a model only replays remedies.
type rehearser struct {
	clientApplier
	program rehearsal.Program
	dump    []*unstructured.Unstructured

	hearing
}

// A recognizer takes the calls that are its tool's, and adds their turns to the hearing.
type recognizer func(ctx context.Context, h *hearing)

// recognizers are in the order in which they choose. The last takes all that is left.
func recognizers() []recognizer {
	return []recognizer{recognizeHelm, recognizeKubectl, recognizeClients}
}

func (r *rehearser) useDump(live []*unstructured.Unstructured) { r.dump = live }

// run returns only the results of hooks. The other objects follow from withOwnRecords.
func (r *rehearser) run(ctx context.Context, c applyset.Client) (*applyset.Report, error) {
	seen, inPlan := c.(*explainingClient)
	if !inPlan {
		return &applyset.Report{}, errors.New("a rehearsal needs a cluster of its own")
	}
	r.trace = rehearsal.Record(ctx, seen.Cluster, r.program)
	r.sortOut(&seen.witness)
	for _, recognize := range recognizers() {
		recognize(ctx, &r.hearing)
	}
	slices.SortStableFunc(r.turns, func(a, b *turn) int { return a.place - b.place })

	report := &applyset.Report{Results: r.hooks, Warnings: r.warnings}
	for _, hook := range r.hooks {
		r.failures = append(r.failures, hook.Err)
	}
	return report, errors.Join(append(r.failures, r.trace.Failure)...)
}

// sortOut tells a witness of the writes, and leaves the calls open that a turn can be made of.
func (r *rehearser) sortOut(seen *witness) {
	dryRuns := 0
	for _, call := range r.trace.Calls {
		var unread *inside.Unread
		switch {
		case call.NotServed():
			r.doubt("not-served", "the tool asked for what the copy does not have: "+strings.TrimPrefix(call.Err.Error(), "kubeapply: "))
		case errors.As(call.Err, &unread):
			if call.Writes() {
				r.failures = append(r.failures, fmt.Errorf("the tool writes %s, and %s", call.ID(), unread.Error()))
			} else if r.trace.Failure != nil {
				r.doubt("", "the tool may have failed only because the copy refused it a read: "+unread.Error())
			}
		case call.DryRun:
			dryRuns++
		default:
			r.open = append(r.open, call)
			r.listenTo(call, seen)
		}
	}
	if dryRuns > 0 && !slices.ContainsFunc(r.open, (*rehearsal.Call).Writes) || r.hasArgument("--dry-run", "none", "false") {
		r.doubt("dry-run", "the tool made a dry run, which stores nothing and so is not in the report: rehearse the real command")
	}
	if assumed := slices.DeleteFunc(slices.Clone(r.trace.Assumed), func(name string) bool { return name == r.program.Namespace }); len(assumed) > 0 {
		r.doubt("", assumedNamespaces(assumed))
	}
}

func (r *rehearser) listenTo(call *rehearsal.Call, seen *witness) {
	for _, heard := range call.Warnings {
		if heard.Name != "" {
			seen.unchecked = append(seen.unchecked, heard)
		} else if text := about(call, heard.Text); !slices.Contains(r.warnings, text) {
			r.warnings = append(r.warnings, text)
		}
	}
	for _, change := range call.Caused {
		if isLoss(change) {
			seen.losses = append(seen.losses, loss{call.ID(), change})
		}
	}
}

// about puts the name of a call's object before a message that lacks it.
func about(call *rehearsal.Call, message string) string {
	if name := call.ID().String() + ": "; !strings.Contains(message, name) {
		message = name + message
	}
	return display.Text(message)
}

func (r *rehearser) withOwnRecords(ctx context.Context, p *planner, _ []*explanation) []*explanation {
	explanations := make([]*explanation, len(r.turns))
	inorder.Spread(runtime.GOMAXPROCS(0), len(r.turns), func(i int) { explanations[i] = r.explain(ctx, p, r.turns[i]) })
	return slices.DeleteFunc(explanations, func(e *explanation) bool { return e == nil })
}

// explain returns nil for a turn of which there is nothing to say.
func (r *rehearser) explain(ctx context.Context, p *planner, t *turn) *explanation {
	first, last := t.calls[0], t.calls[len(t.calls)-1]
	scene := *p
	scene.tool, scene.origin, scene.fork = t.tool, first.Start.Cluster(ctx, first), last.End.Cluster(ctx, last)
	t.result.GVK, t.result.Key = last.Kind, last.ID().Key()
	result := scene.reread(ctx, t.result)
	if result.Err == nil && contentOf(result.Before) == nil && contentOf(result.After) == nil {
		return nil
	}
	e, w, _ := scene.explain(ctx, result)
	if e.scene = &scene; t.amend != nil {
		if t.amend(&e.Object); !e.Written && result.Err == nil {
			return nil
		}
	}
	if scene.SkipRemedies = p.SkipRemedies || !t.hasRemedies; e.remediable == 0 && !e.sharesFields || scene.SkipRemedies {
		return e
	}
	// As in a plan, a remedy starts from the end of the run, where all that the object needs is there.
	if object.Equal(map[string]any(r.trace.End.Object(ctx, last)), map[string]any(w.after)) {
		scene.fork = r.trace.End.Cluster(ctx, last)
	}
	scene.SkipRemedies = !scene.reproduces(ctx, w)
	return e
}

// reproduces reports whether the tool's model does what the real one did. If not, as with a flag or a
// version that it lacks, no replay of a remedy proves anything.
func (p *planner) reproduces(ctx context.Context, w *write) bool {
	replayed := p.replay(ctx, w, &attempt{manifest: w.sent})
	if w.refused {
		// What a later write of the run cures is refused where the tool sent it.
		atThatWrite := *p
		atThatWrite.fork = p.origin
		return replayed.err != nil || atThatWrite.replay(ctx, w, &attempt{manifest: w.sent}).err != nil
	}
	return replayed.after != nil && object.Equal(display.WithoutBookkeeping(replayed.after), display.WithoutBookkeeping(w.after))
}

func (r *rehearser) mayTouch(live *unstructured.Unstructured) bool {
	id := contentOf(live).ID()
	return slices.ContainsFunc(r.trace.Calls, func(call *rehearsal.Call) bool { return call.ID() == id })
}

// earlierManifests has all that was sent, so that a report can mask the Secrets among it.
func (r *rehearser) earlierManifests() []*manifest.Set {
	if r.trace == nil {
		return nil
	}
	sets := slices.Clone(r.manifests)
	for _, call := range r.trace.Calls {
		if !call.Writes() || r.records[call] {
			continue
		}
		if content := call.Manifest(); content != nil {
			sets = append(sets, setOf(content))
		} else if display.IsSecret(call.Kind.ToAPIVersionAndKind()) {
			sets = append(sets, setOf(patchAsSecret(call)))
		}
	}
	return sets
}

// patchAsSecret returns a version of a Secret that has the values of a patch to it.
func patchAsSecret(call *rehearsal.Call) object.Map {
	patch := call.Content()
	content := object.WithOwnMetadata(object.AsMap(patch))
	if operations, isList := patch.([]any); isList {
		var values []any
		for _, operation := range operations {
			// The words of managedFields, such as Apply, would be masked in all that is said of the Secret.
			if operation := object.AsMap(operation); !strings.HasPrefix(operation.String("path"), "/metadata/managedFields") {
				values = append(values, operation["value"])
			}
		}
		content = object.Map{"data": map[string]any{"values": values}}
	}
	return named(content, call)
}

func (r *rehearser) doubts() []Unchecked {
	unplaced := &manifest.Set{}
	for _, t := range r.turns {
		if call := t.calls[0]; call.Namespace == r.program.Namespace && t.result.Sent != nil {
			unplaced.Objects = append(unplaced.Objects, setOf(object.WithoutMetadata(named(nil, call), "namespace")).Objects...)
		}
	}
	inContext := &kubectlApplier{flags: applyset.Options{Namespace: r.program.Namespace}}
	return append(r.doubted, inAnotherNamespace(r.dump, unplaced, inContext)...)
}
