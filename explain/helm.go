package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/fieldset"
)

// Helm says which Helm command is explained.
type Helm struct {
	// Release is required. Use [helm.Existing] for one that is deployed. If it has no history, [Plan]
	// looks for its objects in the dump, and takes from their owners how it was applied.
	Release *helm.Release
	// Action is the command. The zero value is upgrade --install.
	Action HelmAction
	// Revision is the one that a rollback returns to. 0 is the one before the newest.
	Revision int
	Options  helm.Options
}

// HelmAction is a Helm command.
type HelmAction string

// The Helm commands. A rollback and an uninstall need no manifests.
const (
	HelmInstall   HelmAction = "install"
	HelmUpgrade   HelmAction = "upgrade"
	HelmRollback  HelmAction = "rollback"
	HelmUninstall HelmAction = "uninstall"
)

func (h *Helm) check(manifests *manifest.Set) error {
	switch {
	case h.Release == nil:
		return errors.New("the Helm release is nil")
	case h.Action == HelmRollback || h.Action == HelmUninstall:
		return nil
	case h.Action != "" && h.Action != HelmInstall && h.Action != HelmUpgrade:
		return fmt.Errorf("the Helm action is %q, and must be install, upgrade, rollback or uninstall", h.Action)
	case manifests == nil:
		return errors.New("the manifests are nil")
	default:
		return nil
	}
}

func (h *Helm) manager() string { return cmp.Or(h.Options.Manager, "helm") }

// marks reports whether a live object is marked as the release's.
func (h *Helm) marks(obj *unstructured.Unstructured) bool {
	annotations := contentOf(obj).Map("metadata", "annotations")
	return annotations["meta.helm.sh/release-name"] == h.Release.Name &&
		annotations["meta.helm.sh/release-namespace"] == cmp.Or(h.Release.Namespace, metav1.NamespaceDefault)
}

// seenIn returns h with a deployed release, if it has no history and the dump has its objects.
func (h *Helm) seenIn(live []*unstructured.Unstructured, last *manifest.Set) *Helm {
	if len(h.Release.History) > 0 || h.Action == HelmInstall {
		return h
	}
	deployed, newest := last != nil, fieldset.Entry{}
	for _, obj := range live {
		if !h.marks(obj) {
			continue
		}
		entries, _ := fieldset.RawEntries(obj.Object)
		deployed = true
		for _, entry := range entries {
			// Helm's newest write shows the method. An update beside an apply came after it, or the apply would have absorbed it.
			tied := entry.Time.Equal(newest.Time) && newest.Operation != fieldset.Update
			if entry.Manager == h.manager() && (entry.Time.After(newest.Time) || tied) {
				newest = entry
			}
		}
	}
	seen := *h
	if deployed {
		seen.Release = helm.Existing(h.Release.Name, h.Release.Namespace, last, newest.Operation == fieldset.Apply)
	}
	return &seen
}

func (h *Helm) action() HelmAction {
	if h.Action == "" && len(h.Release.History) == 0 {
		return HelmInstall
	}
	return cmp.Or(h.Action, HelmUpgrade)
}

// from returns the revision that Helm compares the manifests with. It is zero for an install.
func (h *Helm) from() helm.Revision {
	if history := h.Release.History; h.Action == HelmRollback && len(history) > 0 {
		return history[len(history)-1]
	}
	current, _ := h.Release.Current()
	return current
}

// serverSide reports how the command applies. Helm settles that before its first write and keeps
// it in the new revision, so a run without objects shows it.
func (h *Helm) serverSide(ctx context.Context) bool {
	probe := *h
	probe.Release, probe.Options.Progress = h.Release.Clone(), nil
	probe.Release.Namespace = ""
	for i := range probe.Release.History {
		probe.Release.History[i].Manifest = nil
	}
	_, _ = probe.run(ctx, cluster.New(cluster.Options{}), &manifest.Set{}) // the real run reports any refusal
	if history := probe.Release.History; len(history) > 0 {
		return history[len(history)-1].ServerSide
	}
	return h.from().ServerSide
}

// run carries out the command, and so changes the release.
func (h *Helm) run(ctx context.Context, c *cluster.Cluster, manifests *manifest.Set) (*applyset.Report, error) {
	switch h.action() {
	case HelmInstall:
		return h.Release.Install(ctx, c, manifests, h.Options)
	case HelmRollback:
		return h.Release.Rollback(ctx, c, h.Revision, h.Options)
	case HelmUninstall:
		return h.Release.Uninstall(ctx, c, h.Options)
	default:
		return h.Release.Upgrade(ctx, c, manifests, h.Options)
	}
}

// narrowed returns the same command for a release of one object, whose last manifest may be nil.
func (h *Helm) narrowed(last map[string]any, serverSide, force bool) *Helm {
	one := &Helm{Release: &helm.Release{Name: h.Release.Name, Namespace: h.Release.Namespace}, Options: h.Options}
	one.Options.ServerSide, one.Options.ForceConflicts, one.Options.Progress = &serverSide, force, nil
	if h.action() == HelmInstall {
		return one
	}
	deployed := &manifest.Set{}
	if last != nil {
		deployed = setOf(last)
	}
	// A rollback always moves Helm's own entry, as an upgrade does after a client-side revision.
	wasServerSide := h.from().ServerSide && h.Action != HelmRollback
	one.Release = helm.Existing(h.Release.Name, h.Release.Namespace, deployed, wasServerSide)
	return one
}
