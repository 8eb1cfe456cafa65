package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/internal/inorder"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/openapi"
)

// run is one call of Helm.
type run struct {
	Options
	release *Release
	client  applyset.Client
	catalog *openapi.Catalog
	report  applyset.Report
	// hookSent is set once Helm has tried to create a hook. It writes the revision's record just before.
	hookSent bool
}

// errInResults stands for the failures that are in the report's results.
var errInResults = errors.New("an object failed")

func (r *Release) execute(ctx context.Context, client applyset.Client, options Options, action func(*run) error) (*applyset.Report, error) {
	if r == nil || ctx == nil || client == nil {
		return &applyset.Report{}, errors.New("a Helm action needs a release, a context and a client, and one of them is nil")
	}
	x := &run{Options: options, release: r, client: client}
	x.Manager = cmp.Or(x.Manager, wellknown.Helm)
	stopped := x.prepare(ctx)
	if stopped == nil {
		stopped = action(x)
	}
	var errs []error
	for _, result := range x.report.Results {
		errs = append(errs, result.Err)
	}
	if stopped != nil && !errors.Is(stopped, errInResults) {
		errs = append(errs, fmt.Errorf("release %q: %w", r.Name, stopped))
	}
	return &x.report, errors.Join(errs...)
}

func (x *run) prepare(ctx context.Context) error {
	const longestName = 53
	if length := len(x.release.Name); length > longestName {
		return fmt.Errorf("the name is too long: it has %d characters, and Helm allows a release's name %d", length, longestName)
	}
	if len(validation.IsDNS1123Subdomain(x.release.Name)) > 0 {
		return fmt.Errorf("a release's name has 1 to %d lower-case letters, digits, dashes and dots, and starts and ends with a letter or digit", longestName)
	}
	if err := x.check(); err != nil {
		return err
	}
	return x.readCatalog(ctx)
}

func (x *run) readCatalog(ctx context.Context) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if x.catalog, err = x.client.Catalog(ctx); err != nil {
		return fmt.Errorf("reading the server's kinds: %w", err)
	}
	return nil
}

// setStatus is Helm writing a revision's record again, with a status.
func (x *run) setStatus(number int, status Status) {
	if i := x.release.index(number); i >= 0 {
		history := slices.Clone(x.release.History) // a caller may hold the old one
		history[i].Status = status
		history[i].ServerSide = history[i].ServerSide && !x.helm3()
		x.release.History = history
	}
}

// warningsAbout returns a context whose warnings go to the report, as being about res.
func (x *run) warningsAbout(ctx context.Context, res *resource) context.Context {
	return advice.Collect(ctx, res.source.Position, res.object, &x.report.Warnings)
}

// finish reports what happened to a resource.
func (x *run) finish(res *resource, result applyset.Result, err error) {
	if err != nil {
		result.Action, result.After = applyset.Failed, nil
		result.Err = advice.Error(res.source, res.object, err, hint(err, result.Hook != ""))
	}
	x.report.Results = append(x.report.Results, result)
}

// each calls write for one resource after another, until it returns false or ctx is cancelled.
func (x *run) each(ctx context.Context, resources []*resource, write func(context.Context, *resource) bool) error {
	earlier := len(x.report.Results)
	for i, res := range resources {
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("stopped after %d of %d objects: %w", i, len(resources), err)
		}
		if !write(x.warningsAbout(ctx, res), res) {
			break
		}
	}
	if slices.ContainsFunc(x.report.Results[earlier:], func(result applyset.Result) bool { return result.Err != nil }) {
		return errInResults
	}
	return nil
}

// writeAll is [run.each] for the targets, which a plan may have written in parallel. So each is
// written by a run of its own, whose report is then added in order.
func (x *run) writeAll(ctx context.Context, targets []*resource, write func(context.Context, *run, *resource) bool) error {
	reports := make([]applyset.Report, len(targets))
	var cancelled error
	inorder.Each(x.client, len(targets), func(i int, client applyset.Client) inorder.Keep[applyset.Result] {
		if err := ctx.Err(); err != nil {
			return func() (*applyset.Result, bool) {
				cancelled = fmt.Errorf("stopped after %d of %d objects: %w", i, len(targets), err)
				return nil, false
			}
		}
		own := &run{Options: x.Options, release: x.release, client: client, catalog: x.catalog}
		goOn := write(own.warningsAbout(ctx, targets[i]), own, targets[i])
		return func() (*applyset.Result, bool) {
			if reports[i] = own.report; x.Progress != nil {
				x.Progress(i+1, len(targets))
			}
			return &own.report.Results[0], goOn
		}
	})
	for _, report := range reports {
		x.report.Results = append(x.report.Results, report.Results...)
		x.report.Warnings = append(x.report.Warnings, report.Warnings...)
	}
	if cancelled == nil && slices.ContainsFunc(x.report.Results, func(result applyset.Result) bool { return result.Err != nil }) {
		return errInResults
	}
	return cancelled
}
