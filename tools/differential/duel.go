package main

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/transcript"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/tools/differential/internal/generate"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

// verdict is how one step went on the two sides.
type verdict int

const (
	agrees      verdict = iota // the server accepted, and all is the same
	differs                    // the server accepted or wrote, and something is not the same
	unsteady                   // it differed once and not again: the server does not repeat itself
	sameCauses                 // both refused, with the same code, reason and causes
	otherCauses                // both refused, in different ways
	weAccept                   // only the server refused
	verdicts
)

func (v verdict) String() string {
	return [...]string{"same", "DIFFERENT", "unsteady", "same causes", "other causes", "we accept"}[v]
}

// result is a step with what led to it.
type result struct {
	verdict      verdict
	steps        []fixtures.Step
	theirs, ours fixtures.Outcome
	differences  []transcript.Difference
}

var (
	itemInPath        = regexp.MustCompile(`\[[^\]]*\]|k:\{[^}]*\}|at <(spec\.jobTemplate\.)?(spec\.)?template\.spec|at <spec`)
	managerInConflict = regexp.MustCompile(`conflict with "[^;]*`)
)

// signature is the same for disagreements that are likely to have one cause, in whichever kind.
func (r result) signature() string {
	if len(r.differences) == 0 {
		return r.verdict.String()
	}
	first := r.differences[0]
	where := strings.Split(itemInPath.ReplaceAllString(first.Path, ""), ".")
	detail := strings.Join(where[max(0, len(where)-2):], ".")
	if !r.theirs.OK || !r.ours.OK {
		detail = managerInConflict.ReplaceAllString(itemInPath.ReplaceAllString(refusalsOf(r.theirs)+" / "+refusalsOf(r.ours), ""), "")
	}
	return strings.Join([]string{r.verdict.String(), first.Part, detail}, " ")
}

func refusalsOf(outcome fixtures.Outcome) string {
	step, _ := transcript.StepOf(fixtures.Outcome{Errors: outcome.Errors}) // statuses always encode
	return strings.Join(transcript.Refusals(step), " and ")
}

// arena is the two sides.
type arena struct {
	client  *server.Client
	catalog *openapi.Catalog
	probe   *probe
	// model is what the library's clusters are made from.
	model cluster.Options
}

// duel plays one case on both sides, through the same client code.
type duel struct {
	arena
	remote       *remote
	cluster      fixtures.Client
	theirs, ours *fixtures.Player
	comparer     transcript.Comparer
	// history has the steps that changed the server.
	history []fixtures.Step
	// times has our clock's time for each step of the history, and now for the current one.
	times        []time.Time
	now, started time.Time
	// over is set once the two sides hold different things.
	over bool
}

func (a arena) newDuel() *duel {
	d := &duel{arena: a, started: time.Now()}
	d.remote = &remote{client: a.client, catalog: a.catalog, probe: a.probe, stock: a.model.Stock, known: map[objectPath]*unstructured.Unstructured{}}
	d.theirs = playerOn(d.remote)
	d.model.Now = func() time.Time { return d.now }
	d.emptyOurs()
	return d
}

func (d *duel) emptyOurs() {
	d.now = d.started
	d.cluster = cluster.New(d.model)
	d.ours = playerOn(d.cluster)
}

// timeOf stops our clock, except that a class is created in the same second as on the server,
// because the newest default class wins.
func (d *duel) timeOf(theirs fixtures.Outcome) time.Time {
	for _, obj := range theirs.Written {
		if kind := obj.GetKind(); kind == "StorageClass" || kind == "IngressClass" {
			return obj.GetCreationTimestamp().Time
		}
	}
	return d.started
}

func playerOn(client fixtures.Client) *fixtures.Player {
	return fixtures.NewPlayer(fixtures.Options{Client: client, SkipFindings: true})
}

func (d *duel) close(ctx context.Context) error { return d.remote.removeAll(ctx) }

func (d *duel) play(ctx context.Context, step fixtures.Step) (result, error) {
	r := result{steps: append(slices.Clone(d.history), step)}
	var theirErr, ourErr error
	r.theirs, theirErr = d.theirs.Play(ctx, step)
	d.now = d.timeOf(r.theirs)
	r.ours, ourErr = d.ours.Play(ctx, step)
	d.addInvisibleWrites(ctx, &r)
	want, wantErr := transcript.StepOf(r.theirs)
	got, gotErr := transcript.StepOf(r.ours)
	if err := errors.Join(theirErr, ourErr, d.remote.failure, wantErr, gotErr); err != nil {
		return r, err
	}
	r.differences = d.comparer.Next(want, got, generate.Given())
	r.verdict = judge(r)
	changed := len(r.theirs.Written)+len(r.theirs.Deleted) > 0
	switch {
	case r.verdict == differs || r.verdict == weAccept && changed:
		d.over = true
	case r.verdict == weAccept:
		return r, d.rewind(ctx)
	case changed:
		d.history, d.times = r.steps, append(d.times, d.now)
	}
	return r, nil
}

// addInvisibleWrites compares what the server wrote with what we hold, where we wrote nothing.
// Whether a write that changes only a manager's time is stored depends on the second it falls in.
func (d *duel) addInvisibleWrites(ctx context.Context, r *result) {
	if len(r.ours.Written) > 0 {
		return
	}
	for _, obj := range r.theirs.Written {
		key := types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()}
		if held, err := d.cluster.Get(ctx, obj.GroupVersionKind(), key); err == nil {
			r.ours.Written = append(r.ours.Written, held)
		}
	}
}

func judge(r result) verdict {
	switch {
	case r.theirs.OK && len(r.differences) == 0:
		return agrees
	case r.theirs.OK:
		return differs
	case r.ours.OK:
		return weAccept
	case len(r.differences) == 0:
		return sameCauses
	case slices.ContainsFunc(r.differences, func(d transcript.Difference) bool { return d.Part != "errors" }):
		return differs
	default:
		return otherCauses
	}
}

// rewind takes back a step that only our side accepted, so that the case can go on.
func (d *duel) rewind(ctx context.Context) error {
	d.emptyOurs()
	for i, step := range d.history {
		d.now = d.times[i]
		if _, err := d.ours.Play(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// replay plays steps afresh, and gives the result of the last, or of an earlier one that differs.
func (a arena) replay(ctx context.Context, steps []fixtures.Step) (r result, err error) {
	d := a.newDuel()
	defer func() { err = errors.Join(err, d.close(ctx)) }()
	for _, step := range steps {
		if r, err = d.play(ctx, step); err != nil || d.over {
			break
		}
	}
	return r, err
}
