package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/helmmeta"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/planning"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Helm says which Helm command is explained.
type Helm struct {
	// Release is required. Use [helm.Existing] for one that is deployed. If it has no history, [Plan]
	// reads that from Helm's Secrets in the dump. Without those, it looks for the release's objects,
	// and takes from their owners how it was applied.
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
	HelmInstall   = HelmAction(helm.Install)
	HelmUpgrade   = HelmAction(helm.Upgrade)
	HelmRollback  = HelmAction(helm.Rollback)
	HelmUninstall = HelmAction(helm.Uninstall)
)

// helmApplier is the adapter for Helm.
type helmApplier struct {
	Helm
	manifests, previous *manifest.Set
	dump                []*unstructured.Unstructured
	// aboutRecords are the warnings about Helm's records of the release.
	aboutRecords []Unchecked

	// action, settled and deployed follow from the release's history.
	action   HelmAction
	settled  helm.Method
	deployed manifestIndex
}

func newHelmApplier(manifests *manifest.Set, options Options) (applier, error) {
	h := &helmApplier{Helm: *options.Helm, manifests: manifests, previous: options.Previous}
	switch {
	case h.Release == nil:
		return nil, errors.New("the Helm release is nil")
	case h.Action == HelmRollback || h.Action == HelmUninstall:
	case h.Action != "" && h.Action != HelmInstall && h.Action != HelmUpgrade:
		return nil, fmt.Errorf("the Helm action is %q, and must be install, upgrade, rollback or uninstall", h.Action)
	case manifests == nil:
		return nil, errNoManifests
	}
	if options.Progress != nil {
		h.Options.Progress = options.Progress
	}
	release := *h.Release
	release.Namespace = cmp.Or(release.Namespace, planning.Of(&options).ContextNamespace())
	h.setRelease(&release)
	return h, nil
}

func (h *helmApplier) setRelease(release *helm.Release) {
	h.Release, h.action = release, cmp.Or(h.Action, HelmUpgrade)
	if h.Action == "" && len(release.History) == 0 {
		h.action = HelmInstall
	}
	h.settled = release.Method(helm.Action(h.action), h.Revision, h.Options)
	h.deployed = indexed(h.settled.From.Manifest, h.namespace())
}

func (h *helmApplier) namespace() string { return cmp.Or(h.Release.Namespace, metav1.NamespaceDefault) }

func (h *helmApplier) owns(live *unstructured.Unstructured) bool {
	return helmmeta.Owns(h.Release.Name, h.namespace(), contentOf(live))
}

func (h *helmApplier) mayTouch(live *unstructured.Unstructured) bool {
	return h.deployed[contentOf(live).ID()] != nil || h.owns(live)
}

func (h *helmApplier) earlierManifests() (sets []*manifest.Set) {
	for _, revision := range h.Release.History {
		sets = append(sets, revision.Manifest, revision.Hooks)
	}
	return sets
}

func (h *helmApplier) wording() wording {
	return wording{
		name:     "Helm",
		keeps:    "the object is no longer in the release, and its resource policy tells Helm to keep it",
		migrates: "the release's fields move to server-side apply",
	}
}

func (h *helmApplier) run(ctx context.Context, c applyset.Client) (*applyset.Report, error) {
	switch release := h.Release.Clone(); h.action {
	case HelmInstall:
		return release.Install(ctx, c, h.manifests, h.Options)
	case HelmRollback:
		return release.Rollback(ctx, c, h.Revision, h.Options)
	case HelmUninstall:
		return release.Uninstall(ctx, c, h.Options)
	default:
		return release.Upgrade(ctx, c, h.manifests, h.Options)
	}
}

// replay installs or upgrades a release that has this one object.
func (h *helmApplier) replay(ctx context.Context, c applyset.Client, m method, last, next object.Map) (*applyset.Report, error) {
	c = struct{ applyset.Client }{c} // hides the cluster, whose quotas have been charged for the revision
	options, serverSide := h.Options, m.engine == ServerSide
	options.ServerSide, options.ForceConflicts, options.Progress = &serverSide, m.force, nil
	if h.action == HelmInstall {
		return (&helm.Release{Name: h.Release.Name, Namespace: h.Release.Namespace}).Install(ctx, c, setOf(next), options)
	}
	deployed := &manifest.Set{}
	if last != nil {
		deployed = setOf(last)
	}
	// A rollback always moves Helm's fields to server-side apply, as an upgrade does after a client-side revision.
	wasServerSide := h.settled.From.ServerSide && h.action != HelmRollback
	return helm.Existing(h.Release.Name, h.Release.Namespace, deployed, wasServerSide).Upgrade(ctx, c, setOf(next), options)
}

func (h *helmApplier) methodOf(result applyset.Result, kind *schema.Kind) method {
	m := method{tool: h, manager: h.settled.Manager}
	switch {
	case h.settled.ServerSide:
		m.engine, m.force = ServerSide, h.Options.ForceConflicts
	case h.action == HelmInstall && h.Options.TakeOwnership:
		m.engine = patchEngine(result, kind, JSONMerge)
	default:
		m.engine = patchEngine(result, kind, TwoWay)
	}
	return m
}

func (h *helmApplier) lastManifest(id object.ID, _ object.Map) (object.Map, Source) {
	return h.deployed.find(id), FromRelease
}

func (h *helmApplier) ownerOf(entry fieldset.Entry, _ object.Map, m method) owner {
	own, isApply := entry.Manager == m.manager, entry.Operation == fieldset.Apply
	ownServerSide := own && m.engine == ServerSide
	return owner{own: own, applied: ownServerSide && isApply, absorbed: ownServerSide && !isApply}
}

func (h *helmApplier) offers(w *write, action RemedyAction, target verdict) bool {
	// Nobody can edit the manifest that a rollback returns to.
	return action == Force || action == RemoveManager || h.action != HelmRollback && w.offersCommon(action, target)
}

func (h *helmApplier) remedy(w *write, action RemedyAction, targets []verdict) *attempt {
	if action == Force {
		return w.forcing("take it over with --force-conflicts")
	}
	return w.commonRemedy(action, targets)
}

func (h *helmApplier) leaving(ctx context.Context, c *cluster.Cluster, w *write) []types.NamespacedName {
	if len(h.deployed) == 0 {
		return nil
	}
	next := h.manifests
	if h.action == HelmRollback {
		next = h.rollsBackTo()
	}
	return leavingAmong(ctx, c, w, indexed(next, h.namespace()), func(live object.Map) bool {
		return h.deployed[live.ID()] != nil && live.String("metadata", "annotations", helmmeta.PolicyAnnotation) != "keep"
	})
}

// rollsBackTo returns the manifest that a rollback returns to. It has one if any object was written.
func (h *helmApplier) rollsBackTo() *manifest.Set {
	history := h.Release.History
	number := cmp.Or(h.Revision, history[len(history)-1].Number-1)
	if at := slices.IndexFunc(history, func(r helm.Revision) bool { return r.Number == number }); at >= 0 {
		return history[at].Manifest
	}
	return nil
}

func (h *helmApplier) withOwnRecords(_ context.Context, _ *planner, explanations []*explanation) []*explanation {
	return explanations
}

func (h *helmApplier) doubts() []Unchecked {
	doubts := append(h.doubtOfSize(), h.aboutRecords...)
	if strays := h.strays(); len(strays) > 0 {
		doubts = append(doubts, Unchecked{Name: "release-strays", Reason: fmt.Sprintf("neither the last manifest nor the new one has %s, which the dump shows in the release; "+
			"if the newest revision failed, Helm starts from the last deployed one and may delete more than is planned: use helm get manifest --revision", listed(strays))})
	}
	if h.action == HelmUpgrade && len(h.deployed) > 0 && len(h.manifests.Objects)+len(h.manifests.Errors) == 0 {
		doubts = append(doubts, Unchecked{Name: "empty-manifest", Reason: "the new manifest is empty, so all of the release is deleted; " +
			"that is wrong if the command that rendered it failed"})
	}
	if h.action != HelmInstall && len(h.Release.History) > 0 && len(h.deployed) == 0 {
		doubts = append(doubts, Unchecked{Name: "no-last-manifest", Reason: fmt.Sprintf("the last manifest of the release %q is not known, so the plan misses what the chart dropped, "+
			"and what Helm would patch in a custom resource; give it the output of helm get manifest", h.Release.Name)})
	}
	return doubts
}

// strays names the release's live objects that neither manifest has. They are a sign that the last
// manifest is a failed revision's, which helm get manifest prints and an upgrade does not start from.
func (h *helmApplier) strays() (names []string) {
	if h.previous == nil {
		return nil
	}
	next, previous := indexed(h.manifests, h.namespace()), indexed(h.previous, h.namespace())
	for _, obj := range h.dump {
		// A controller copies Helm's annotations to what it makes, as to a Deployment's ReplicaSets.
		metadata, id := contentOf(obj).Map("metadata"), contentOf(obj).ID()
		if h.owns(obj) && !metadata.Has("ownerReferences") && !metadata.Has("annotations", helmmeta.PolicyAnnotation) &&
			next[id] == nil && previous[id] == nil {
			names = append(names, object.Name(obj.Object))
		}
	}
	return names
}
