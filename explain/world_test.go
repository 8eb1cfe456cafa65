package explain_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/transcript"
)

// world is a cluster together with what its tools remember.
type world struct {
	t        testing.TB
	cluster  *cluster.Cluster
	releases map[string]*helm.Release
	previous map[string][]manifest.Object
	// forgetful keeps the previous manifests from the plans.
	forgetful bool
}

func newWorld(t testing.TB) *world {
	now := time.Date(2025, time.March, 1, 0, 0, 0, 0, time.UTC)
	return &world{
		t: t, cluster: cluster.New(cluster.Options{Now: func() time.Time { return now }}),
		releases: map[string]*helm.Release{}, previous: map[string][]manifest.Object{},
	}
}

func (w *world) fork() *world {
	fork := *w
	fork.cluster, fork.releases, fork.previous = w.cluster.Fork(), map[string]*helm.Release{}, maps.Clone(w.previous)
	for name, release := range w.releases {
		fork.releases[name] = release.Clone()
	}
	return &fork
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func read(text string) *manifest.Set {
	return must(manifest.Read("m.yaml", strings.NewReader(text), manifest.Options{}))
}

func objects(text string) []*unstructured.Unstructured { return read(text).Unstructured() }

func isApply(step fixtures.Step) bool { return step.Op == fixtures.Apply || step.Op == fixtures.Helm }

func setOf(step fixtures.Step) *manifest.Set {
	options := manifest.Options{Helm: step.Op == fixtures.Helm, SkipValidation: step.Validate == "ignore"}
	return must(manifest.Read("m.yaml", strings.NewReader(step.Manifest), options))
}

func applierOf(step fixtures.Step) string {
	if step.ServerSide == fixtures.On {
		return cmp.Or(step.Manager, "kubectl") + "/" + step.Subresource
	}
	return cmp.Or(step.Manager, "kubectl-client-side-apply")
}

func (w *world) options(step fixtures.Step) explain.Options {
	if step.Op == fixtures.Helm {
		key := step.Namespace + "/" + step.Release
		if w.releases[key] == nil {
			w.releases[key] = &helm.Release{Name: step.Release, Namespace: step.Namespace}
		}
		return explain.Options{Helm: &explain.Helm{
			Release: w.releases[key], Action: step.Action, Revision: step.Revision,
			Options: helm.Options{
				Version: step.Version, ServerSide: map[fixtures.Switch]*bool{fixtures.On: ptr.To(true), fixtures.Off: ptr.To(false)}[step.ServerSide], ForceConflicts: step.ForceConflicts,
				TakeOwnership: step.TakeOwnership, Manager: step.Manager,
			},
		}}
	}
	options := explain.Options{Kubectl: applyset.Options{
		Manager: step.Manager, Namespace: step.Namespace, DryRun: step.DryRun, Validate: step.Validate,
		ServerSide: step.ServerSide == fixtures.On, ForceConflicts: step.ForceConflicts, Subresource: step.Subresource,
		Force: step.Force, NoOverwrite: step.NoOverwrite, ApplySet: step.ApplySet,
	}}
	if resource, _, _ := strings.Cut(step.ApplySet, "/"); resource != "" && !strings.Contains(resource, ".") {
		options.Kubectl.Namespace = cmp.Or(step.Namespace, "default")
	}
	if !w.forgetful {
		options.Previous = &manifest.Set{Objects: w.previous[applierOf(step)]}
	}
	return options
}

func (w *world) plan(step fixtures.Step) *explain.Report {
	return must(explain.PlanOn(w.t.Context(), w.cluster, setOf(step), w.options(step)))
}

// fillUIDs puts the UIDs of the objects that have been stored so far into a step.
func (w *world) fillUIDs(uids *transcript.UIDs, step *fixtures.Step) {
	for _, obj := range w.cluster.Objects() {
		uids.Note(obj.Object)
	}
	if err := uids.Fill(&step.Manifest, &step.Patch); err != nil {
		w.t.Fatal(err)
	}
}

// play carries out steps for real, and reports whether the last one was accepted.
func (w *world) play(steps ...fixtures.Step) (accepted bool) {
	for _, step := range steps {
		if !isApply(step) {
			accepted = must(fixtures.NewPlayer(fixtures.Options{Client: w.cluster}).Play(w.t.Context(), step)).OK
			continue
		}
		report, err := w.apply(setOf(step), w.options(step))
		accepted = err == nil
		for _, result := range report.Results {
			if key := applierOf(step); step.Op == fixtures.Apply && step.DryRun == "" && result.Err == nil && result.Sent != nil {
				w.previous[key] = append(slices.Clip(w.previous[key]), manifest.Object{Unstructured: result.Sent})
			}
		}
	}
	return accepted
}

func (w *world) apply(set *manifest.Set, options explain.Options) (*applyset.Report, error) {
	ctx, h := w.t.Context(), options.Helm
	switch {
	case h == nil:
		return applyset.Apply(ctx, w.cluster, set, options.Kubectl)
	case h.Action == explain.HelmInstall:
		return h.Release.Install(ctx, w.cluster, set, h.Options)
	case h.Action == explain.HelmRollback:
		return h.Release.Rollback(ctx, w.cluster, h.Revision, h.Options)
	case h.Action == explain.HelmUninstall:
		return h.Release.Uninstall(ctx, w.cluster, h.Options)
	default:
		return h.Release.Upgrade(ctx, w.cluster, set, h.Options)
	}
}
