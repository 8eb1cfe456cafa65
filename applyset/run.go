package applyset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/inorder"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

// Apply is kubectl apply. The error joins those of the set and of each object that failed.
func Apply(ctx context.Context, client Client, set *manifest.Set, options Options) (*Report, error) {
	return execute(ctx, apply, client, set, options)
}

// Create is kubectl create: an object that exists is refused.
func Create(ctx context.Context, client Client, set *manifest.Set, options Options) (*Report, error) {
	return execute(ctx, create, client, set, options)
}

// Replace is kubectl replace: each object is put whole in the place of one that must exist.
func Replace(ctx context.Context, client Client, set *manifest.Set, options Options) (*Report, error) {
	return execute(ctx, replace, client, set, options)
}

type verb string

const (
	apply   verb = "apply"
	create  verb = "create"
	replace verb = "replace"
)

// run is one call of kubectl.
type run struct {
	Options
	verb    verb
	client  Client
	catalog *openapi.Catalog

	definitions []object.Map // the set's CustomResourceDefinitions
	tasks       []*task
	done        int
	pruned      []Result
	warnings    []string
}

// task is an object on its way. It is over once it has an Action.
type task struct {
	Result
	kind     *openapi.Kind
	warnings []string
}

func execute(ctx context.Context, verb verb, client Client, set *manifest.Set, options Options) (*Report, error) {
	if client == nil || set == nil {
		return &Report{}, fmt.Errorf("%s needs a client and a set, and one of them is nil", verb)
	}
	r := &run{Options: options, verb: verb, client: client}
	r.Manager = r.manager(verb)
	for _, warning := range set.Warnings {
		r.warnings = append(r.warnings, warning.String())
	}
	stopped := r.perform(ctx, set)
	report, errs := &Report{Warnings: r.warnings}, []error{set.Err()}
	_, forPlan := client.(inorder.Scheduler[Client, Result])
	for _, t := range r.tasks {
		if t.Sent != nil && !forPlan { // it was borrowed from the manifest, and a plan only reads it
			t.Sent.Object = object.CopyMap(t.Sent.Object)
		}
		if t.Action != "" {
			report.Results = append(report.Results, t.Result)
			report.Warnings = append(report.Warnings, t.warnings...)
			errs = append(errs, t.Err)
		}
	}
	report.Results = append(report.Results, r.pruned...)
	return report, errors.Join(append(errs, stopped)...)
}

// perform returns what ended the run early. An object's own failure stays with its task.
func (r *run) perform(ctx context.Context, set *manifest.Set) (err error) {
	if err := r.check(r.verb); err != nil {
		return err
	}
	if r.catalog, err = r.client.Catalog(ctx); err != nil {
		return fmt.Errorf("reading the server's kinds: %w", err)
	}
	if len(set.Objects) == 0 && len(set.Errors) == 0 && r.verb != replace {
		return fmt.Errorf("no objects passed to %s", r.verb)
	}
	if r.ApplySet != "" {
		return r.applyAndPrune(ctx, set)
	}
	r.prepare(set)
	if len(r.tasks) == 0 && len(set.Objects) > 0 && len(set.Errors) == 0 {
		return fmt.Errorf("no objects passed to %s: none of them matches --selector %q", r.verb, r.Selector)
	}
	if err := r.writeAll(ctx); err != nil || !r.Prune || r.failed() || len(set.Errors) > 0 {
		return err
	}
	return r.pruneByLabel(ctx)
}

func (r *run) writeAll(ctx context.Context) error {
	if r.DependenciesFirst {
		if err := r.writeEach(ctx, func(t *task) bool { return isDependency(t.GVK) }); err != nil {
			return err
		}
	}
	return r.writeEach(ctx, func(*task) bool { return true })
}

// writeEach carries out the chosen tasks that are still open.
func (r *run) writeEach(ctx context.Context, chosen func(*task) bool) error {
	open := slices.DeleteFunc(slices.Clone(r.tasks), func(t *task) bool { return t.Action != "" || !chosen(t) })
	inorder.Each(r.client, len(open), func(i int, client Client) inorder.Keep[Result] {
		if ctx.Err() != nil {
			return func() (*Result, bool) { return nil, false }
		}
		// The attempt may not be the one that counts, so it works on copies.
		own := &run{Options: r.Options, verb: r.verb, client: client, catalog: r.catalog, definitions: r.definitions}
		t := *open[i]
		t.warnings = slices.Clip(t.warnings)
		own.write(advice.Collect(ctx, t.Manifest.Position, t.Sent, &t.warnings), &t)
		return func() (*Result, bool) {
			*open[i] = t
			r.advance()
			return &open[i].Result, true
		}
	})
	if slices.ContainsFunc(open, func(t *task) bool { return t.Action == "" }) {
		return fmt.Errorf("stopped after %d of %d objects: %w", r.done, len(r.tasks), ctx.Err())
	}
	return nil
}

func (r *run) write(ctx context.Context, t *task) {
	var err error
	switch {
	case r.verb == create:
		err = r.create(ctx, t)
	case r.verb == replace:
		err = r.replace(ctx, t)
	case r.ServerSide:
		err = r.applyServerSide(ctx, t)
	default:
		err = r.applyClientSide(ctx, t)
	}
	if err != nil {
		r.refuse(t, err)
		return
	}
	outcome := string(t.Action)
	if r.ServerSide {
		outcome = "serverside-applied"
	}
	if t.After != nil {
		t.Key.Name = t.After.GetName() // it may have been generated
		if r.verb == apply && t.After.GetDeletionTimestamp() != nil {
			Warn(ctx, "is being deleted, and goes away with these changes once its finalizers are removed")
		}
	}
	t.Output = outputLine(t.GVK.GroupKind(), t.Key.Name, outcome, r.DryRun)
}

// fail ends a task before its write.
func (r *run) fail(t *task, err error) {
	r.refuse(t, err)
	r.advance()
}

func (r *run) refuse(t *task, err error) {
	t.Action, t.After = Failed, nil
	t.Err = advice.Error(t.Manifest, t.Sent, err, r.hint(t, err))
}

func (r *run) advance() {
	if r.done++; r.Progress != nil {
		r.Progress(r.done, len(r.tasks))
	}
}

func (r *run) failed() bool {
	return slices.ContainsFunc(r.tasks, func(t *task) bool { return t.Action == Failed })
}
