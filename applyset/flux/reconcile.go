package flux

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/fluxrules"
	"github.com/kubeapply/kubeapply/internal/inorder"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

// Reconcile applies the manifests once, as a Kustomization does, and prunes. It changes none of its arguments.
func Reconcile(ctx context.Context, client applyset.Client, set *manifest.Set, options Options) (*Report, error) {
	r := &run{Options: options, client: client, report: Report{Inventory: slices.Clone(options.Inventory)}}
	switch {
	case ctx == nil || client == nil || set == nil:
		return &r.report, errors.New("a reconciliation needs a context, a client and a set, and one of them is nil")
	case options.Namespace == "" || options.Name == "":
		return &r.report, errors.New("a reconciliation needs the namespace and the name of its Kustomization")
	}
	return &r.report, r.reconcile(ctx, set)
}

// run is one call of Reconcile.
type run struct {
	Options
	client  applyset.Client
	catalog *openapi.Catalog
	rules   fluxrules.Ignores
	report  Report
	// total counts the objects to apply.
	total int
}

func (r *run) reconcile(ctx context.Context, set *manifest.Set) (err error) {
	if r.rules, err = compile(r.Ignore); err != nil {
		return err
	}
	if err := r.readCatalog(ctx); err != nil {
		return err
	}
	tasks, err := r.prepare(ctx, set)
	if err != nil {
		return err
	}
	r.total = len(tasks)
	for s := definitions; s <= resources; s++ {
		staged := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return r.stageOf(t.GVK.GroupKind()) != s })
		if err := r.applyStage(ctx, s, staged); err != nil {
			return err
		}
	}
	r.report.Inventory = nil
	for _, result := range r.report.Results {
		r.report.Inventory = append(r.report.Inventory, Resource{result.GVK, result.Key})
	}
	return r.prune(ctx)
}

func (r *run) readCatalog(ctx context.Context) (err error) {
	if r.catalog, err = r.client.Catalog(ctx); err != nil {
		return fmt.Errorf("reading the server's kinds: %w", err)
	}
	return nil
}

func (r *run) applyStage(ctx context.Context, s stage, tasks []*task) error {
	if len(tasks) == 0 {
		return nil
	}
	if failed, err := r.each(ctx, tasks, r.check); err != nil {
		return r.abandon(tasks[:failed], tasks[failed], err, tasks[failed+1:])
	}
	failed, err := r.each(ctx, tasks, r.apply)
	for _, t := range tasks[:failed] {
		r.report.Results = append(r.report.Results, t.Result)
	}
	switch {
	case err != nil:
		return r.abandon(nil, tasks[failed], err, tasks[failed+1:])
	case s > classes:
		return nil
	}
	if at := slices.IndexFunc(tasks, func(t *task) bool { return t.stalls }); at >= 0 {
		return advice.Error(tasks[at].Manifest, tasks[at].Sent, errNeverReady, "")
	}
	return r.readCatalog(ctx)
}

var errNeverReady = errors.New("is absent or is being deleted, and Flux waits in vain for it to be ready before it applies the next stage")

// each takes a step for one task after another, and stops at the index of one that fails. A plan may
// take the steps in parallel, or twice, so each is taken on a copy.
func (r *run) each(ctx context.Context, tasks []*task, step func(context.Context, applyset.Client, *task) error) (stopped int, failure error) {
	earlier := len(r.report.Results)
	inorder.Each(r.client, len(tasks), func(i int, client applyset.Client) inorder.Keep[applyset.Result] {
		t, err := *tasks[i], ctx.Err()
		var warnings []string
		if err == nil {
			err = step(t.warningTo(ctx, &warnings), client, &t)
		}
		return func() (*applyset.Result, bool) {
			// The dry run and the apply give the same warnings.
			heard := func(text string) bool { return slices.Contains(t.warnings, text) }
			r.report.Warnings = append(r.report.Warnings, slices.DeleteFunc(slices.Clone(warnings), heard)...)
			t.warnings = warnings
			if *tasks[i], failure = t, err; err != nil {
				return nil, false
			}
			if stopped++; t.Action == "" {
				return nil, true
			}
			if r.Progress != nil {
				r.Progress(earlier+stopped, r.total)
			}
			return &tasks[i].Result, true
		}
	})
	return stopped, failure
}

// abandon reports the failure that ends a stage, and the objects around it that it leaves half done.
func (r *run) abandon(earlier []*task, failed *task, cause error, later []*task) error {
	report := func(tasks []*task) {
		for _, t := range tasks {
			switch name := object.Name(failed.sent()); {
			case t.deleted:
				_ = r.fail(t, fmt.Errorf("is deleted by force and is not created again, as %s fails", name))
			case t.patched:
				_ = r.fail(t, fmt.Errorf("is not applied, as %s fails, but Flux has already rewritten its metadata", name))
			}
		}
	}
	report(earlier)
	err := r.fail(failed, cause)
	report(later)
	return err
}

// fail reports a task as failed, and returns the error with its place.
func (r *run) fail(t *task, cause error) error {
	about := t.Sent
	if about == nil {
		about = &unstructured.Unstructured{}
		about.SetGroupVersionKind(t.GVK)
		about.SetNamespace(t.Key.Namespace)
		about.SetName(t.Key.Name)
	}
	var hint string
	switch {
	case t.Manifest.Unstructured == nil && t.Before == nil:
		hint = "it is in the inventory and not among the manifests, so Flux tries to prune it"
	case advice.Status(cause) == nil:
	case errors.Is(cause, errNoNamespace):
		hint = errNoNamespace.Error()
	case t.deleted:
		hint = "force has already deleted the live object"
	}
	t.Action, t.After, t.Err = applyset.Failed, nil, advice.Error(t.Manifest, about, cause, hint)
	r.report.Results = append(r.report.Results, t.Result)
	return t.Err
}
