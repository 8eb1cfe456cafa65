package argocd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/argorules"
	"github.com/kubeapply/kubeapply/internal/inorder"
	"github.com/kubeapply/kubeapply/internal/object"
)

// Sync is one sync of an Application whose source gives the set. The error joins those of each object
// that failed, and what ended the sync early.
func Sync(ctx context.Context, client applyset.Client, set *manifest.Set, options Options) (*Report, error) {
	if ctx == nil || client == nil || set == nil || options.Name == "" {
		return &Report{}, errors.New("a sync needs a context, a client, a set and the Application's name, and one of them is missing")
	}
	s := &syncer{Options: options, client: client, set: set}
	for _, warning := range set.Warnings {
		s.report.Warnings = append(s.report.Warnings, warning.String())
	}
	if err := s.prepare(); err != nil {
		return &s.report, err
	}
	all, err := s.resources(ctx, s.warn)
	var differences []Difference
	if err == nil {
		differences, err = s.compareAll(ctx, all, &s.report.Hidden)
	}
	if err != nil {
		return &s.report, errors.Join(err, errors.New("Argo CD cannot compare the Application, so it syncs nothing")) //nolint:staticcheck // a name
	}
	stopped := errors.Join(s.objections(all), s.refusalToEmpty(all, differences))
	if stopped == nil {
		stopped = s.run(ctx, all)
	}
	var errs []error
	for _, t := range s.done {
		s.report.Results, errs = append(s.report.Results, *t.result), append(errs, t.result.Err)
	}
	s.warnIfNotStarted(all, differences)
	s.setStatus(ctx)
	return &s.report, errors.Join(append(errs, stopped)...)
}

// syncer is one call of Sync.
type syncer struct {
	Options
	client   applyset.Client
	set      *manifest.Set
	settings *settings
	ignorer  ignorer

	report Report
	done   []*task
	total  int
}

func (s *syncer) prepare() (err error) {
	if err := s.set.Err(); err != nil {
		return errors.Join(err, errors.New("nothing is synced while a manifest cannot be read"))
	}
	if s.settings, err = readSettings(s.Options); err != nil {
		return err
	}
	for _, option := range s.SyncOptions {
		if !knownOption(option, true) {
			s.report.Unmodelled = append(s.report.Unmodelled, option)
		}
	}
	s.report.Unmodelled = append(s.report.Unmodelled, s.settings.unmodelled...)
	s.ignorer, err = newIgnorer(slices.Concat(s.IgnoreDifferences, s.settings.ignored))
	return err
}

func (s *syncer) warn(r *resource, text string) {
	applyset.Warn(advice.Collect(context.Background(), r.source.Position, wrap(r.content()), &s.report.Warnings), text)
}

func (s *syncer) setStatus(ctx context.Context) {
	all, err := s.resources(ctx, func(*resource, string) {})
	if err == nil {
		s.report.OutOfSync, err = s.compareAll(ctx, all, nil)
	}
	switch {
	case err != nil:
		s.report.Uncomparable = err
	case len(s.report.OutOfSync) > 0:
		s.report.Status = OutOfSync
	default:
		s.report.Status = Synced
	}
}

// run returns what ended the sync early. An object's own failure stays with its task.
func (s *syncer) run(ctx context.Context, all []*resource) error {
	tasks := s.inOrder(all)
	if !s.allKindsKnown(ctx, tasks) {
		return errors.New("nothing is synced while a kind is unknown")
	}
	home, err := s.namespaceTask(ctx, tasks)
	if err != nil {
		return err
	}
	if s.total = len(tasks); home != nil && !slices.Contains(tasks, home) {
		s.total++
	}
	if home != nil && !s.runWave(ctx, []*task{home}) {
		return errors.Join(ctx.Err(), errors.New("nothing is synced without the destination's namespace"))
	}
	if !s.passDryRun(ctx, tasks) {
		return errors.New("nothing is synced after a failure in Argo CD's dry run")
	}
	onFailure := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.phase != syncFail })
	pending := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.phase == syncFail || t == home })
	for len(pending) > 0 {
		first, size := pending[0], 1
		for size < len(pending) && pending[size].phase == first.phase && pending[size].wave == first.wave {
			size++
		}
		wave := pending[:size]
		if err := s.awaitedConfirmation(wave); err != nil {
			return err
		}
		if pending = pending[size:]; s.runWave(ctx, wave) {
			continue
		}
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("stopped after %d of %d objects: %w", len(s.done), s.total, err)
		}
		s.runWave(ctx, onFailure)
		s.deleteHooks(ctx, tasks, "HookFailed")
		return endedAt(first, slices.Concat(wave, pending))
	}
	s.deleteHooks(ctx, tasks, "HookSucceeded")
	return nil
}

// endedAt tells of the tasks that a failure has kept from running, if there are any.
func endedAt(failed *task, tasks []*task) error {
	left := slices.DeleteFunc(tasks, func(t *task) bool { return t.result != nil })
	if len(left) == 0 {
		return nil
	}
	more := ""
	if len(left) > 1 {
		more = fmt.Sprintf(" and %d more", len(left)-1)
	}
	return fmt.Errorf("the sync fails in wave %d of the phase %s, and does not get to %s%s", failed.wave, failed.phase, left[0].id(), more)
}

// allKindsKnown fails each task whose kind is neither served nor expected to come.
func (s *syncer) allKindsKnown(ctx context.Context, tasks []*task) bool {
	defined := map[schema.GroupKind]bool{}
	for _, t := range tasks {
		if isDefinition(t.target) {
			defined[definedBy(t.target)] = true
		}
	}
	const skip = "SkipDryRunOnMissingResource=true"
	for _, t := range tasks {
		if t.prunes() || t.kind != nil || defined[t.GVK.GroupKind()] || s.has(skip) || argorules.HasOption(t.target, skip) {
			continue
		}
		catalog, err := s.client.Catalog(ctx)
		if err == nil {
			_, err = catalog.Kind(t.GVK)
		}
		if err != nil {
			s.fail(t, err)
		}
	}
	return len(s.done) == 0
}

// namespaceTask returns the task that creates the destination's namespace, or nil.
func (s *syncer) namespaceTask(ctx context.Context, tasks []*task) (*task, error) {
	home := Resource{schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}, types.NamespacedName{Name: s.Namespace}}
	if at := slices.IndexFunc(tasks, func(t *task) bool { return !t.prunes() && t.id() == home.id() }); at >= 0 {
		if tasks[at].live != nil {
			return nil, nil
		}
		return tasks[at], nil
	}
	if !s.has("CreateNamespace=true") || s.Namespace == "" {
		return nil, nil
	}
	if live, err := find(ctx, s.client, home); live != nil || err != nil {
		return nil, err
	}
	target := object.Map{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": s.Namespace}, "spec": map[string]any{}, "status": map[string]any{}}
	return &task{resource: &resource{Resource: home, target: target}}, nil
}

// passDryRun fails each task that Argo CD's dry run refuses. That is a client's, so it finds little.
func (s *syncer) passDryRun(ctx context.Context, tasks []*task) bool {
	before := len(s.done)
	for _, t := range tasks {
		if t.result == nil && !t.prunes() && t.kind != nil && !s.skips(t) {
			if err := s.newWriter(s.client, t).dryRun(ctx); err != nil {
				s.fail(t, err)
			}
		}
	}
	return len(s.done) == before
}

// fail ends a task before its write.
func (s *syncer) fail(t *task, err error) {
	w := s.newWriter(s.client, t)
	w.result.Before = wrap(t.live)
	w.refuse(err)
	t.result, s.done = &w.result, append(s.done, t)
}

func (s *syncer) skips(t *task) bool { return t.matches && s.has("ApplyOutOfSyncOnly=true") }

func (s *syncer) awaitedConfirmation(wave []*task) error {
	for _, t := range wave {
		if !t.prunes() || argorules.PruneOption(s.SyncOptions, t.live) != "confirm" {
			continue
		}
		waits := fmt.Sprintf("the sync waits before wave %d until someone confirms", t.wave)
		if !s.ConfirmPrune {
			return t.refusal(errors.New("has Prune=confirm"), waits)
		}
		s.warn(t.resource, "has Prune=confirm, so "+waits)
	}
	return nil
}

// runWave prunes and then writes. It reports whether all went well.
func (s *syncer) runWave(ctx context.Context, wave []*task) bool {
	for _, prunes := range []bool{true, false} {
		tasks := slices.DeleteFunc(slices.Clone(wave), func(t *task) bool { return t.prunes() != prunes })
		s.runAll(ctx, tasks)
		if slices.ContainsFunc(tasks, func(t *task) bool { return t.result == nil || t.result.Err != nil }) {
			return false
		}
	}
	return true
}

func (s *syncer) runAll(ctx context.Context, tasks []*task) {
	inorder.Each(s.client, len(tasks), func(i int, client applyset.Client) inorder.Keep[applyset.Result] {
		if ctx.Err() != nil {
			return func() (*applyset.Result, bool) { return nil, false }
		}
		t, w := tasks[i], s.newWriter(client, tasks[i])
		w.perform(ctx)
		return func() (*applyset.Result, bool) {
			t.result, s.done, s.report.Warnings = &w.result, append(s.done, t), append(s.report.Warnings, w.warnings...)
			if s.report.Respected = append(s.report.Respected, w.respected...); w.skip {
				s.report.Skipped = append(s.report.Skipped, t.Resource)
			}
			if s.Progress != nil {
				s.Progress(len(s.done), s.total)
			}
			if w.result.Hook != "" || t.prunes() { // a plan knows the writes that it explains at once by what was sent
				return nil, true
			}
			return t.result, true
		}
	})
}
