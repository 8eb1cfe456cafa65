package explain

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/argocd"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/argorules"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// ArgoCD says which Application's sync is explained.
type ArgoCD struct {
	// Options need the Application's name.
	Options argocd.Options
	// FromLive has a plan take the other options from that Application, which must be among the live
	// objects. Argo CD's settings are taken from argocd-cm, and are [Unchecked] if that is not there too.
	//
	// Options.Name may then be NAMESPACE/NAME. The sync is the automated one, if there is one, unless
	// Options.Prune asks for a manual sync that prunes.
	FromLive bool
}

// argoApplier is the adapter for Argo CD.
type argoApplier struct {
	ArgoCD
	manifests *manifest.Set
	index     manifestIndex
	settings  argoSettings

	// The rest is known once the run is over.
	report    *argocd.Report
	succeeded bool
	views     map[object.ID]*argoView
}

func newArgoApplier(manifests *manifest.Set, options Options) (applier, error) {
	a := &argoApplier{ArgoCD: *options.ArgoCD, manifests: manifests}
	switch {
	case manifests == nil:
		return nil, errNoManifests
	case a.Options.Name == "":
		return nil, errors.New("a plan for Argo CD needs the name of an Application")
	}
	if options.Progress != nil {
		a.Options.Progress = options.Progress
	}
	a.index = indexed(manifests, a.namespace())
	return a, nil
}

func (a *argoApplier) namespace() string { return a.Options.Namespace }

func (a *argoApplier) earlierManifests() []*manifest.Set { return nil }

func (a *argoApplier) wording() wording {
	return wording{name: "Argo CD", migrates: "the fields of client-side apply move to server-side apply"}
}

func (a *argoApplier) run(ctx context.Context, c applyset.Client) (*applyset.Report, error) {
	report, err := argocd.Sync(ctx, c, a.manifests, a.Options)
	a.report, a.succeeded, a.views = report, err == nil, viewsIn(report)
	return &report.Report, err
}

func (a *argoApplier) replay(ctx context.Context, c applyset.Client, m method, _, manifest object.Map) (*applyset.Report, error) {
	options := a.Options
	if options.Inventory, options.Automated, options.Progress = []argocd.Resource{}, false, nil; m.engine == ServerSide && !m.force {
		c = unforced{c}
	}
	report, err := argocd.Sync(ctx, c, setOf(manifest), options)
	return &report.Report, err
}

func (a *argoApplier) methodFor(manifest, live object.Map) argorules.Method {
	return argorules.MethodOf(a.Options.SyncOptions, a.Options.Annotations, manifest, live)
}

func (a *argoApplier) tracks(live object.Map) bool {
	return argorules.TrackingOf(a.Options.Name, a.Options.Settings).Tracks(live)
}

func (a *argoApplier) methodOf(result applyset.Result, kind *schema.Kind) method {
	chosen := a.methodFor(contentOf(result.Sent), contentOf(result.Before))
	m := method{tool: a, manager: chosen.Manager, migratesFrom: chosen.MigratesFrom}
	switch {
	case chosen.Replace:
		m.engine = Replacement
	case chosen.ServerSide:
		m.engine, m.force = ServerSide, true
	default:
		m.engine = patchEngine(result, kind, JSONMerge)
	}
	return m
}

// lastManifest takes anyone's last-applied for a client-side sync, as that does. Any other leaves
// the annotation alone, so there it counts only if Argo CD wrote it.
func (a *argoApplier) lastManifest(id object.ID, live object.Map) (object.Map, Source) {
	m := a.methodFor(a.index.find(id), live)
	entries, _ := fieldset.RawEntries(live)
	isOurs := slices.ContainsFunc(entries, func(entry fieldset.Entry) bool { return entry.Manager == wellknown.ArgoCD && holdsLastApplied(entry) })
	if (m.ServerSide || m.Replace) && !isOurs {
		return nil, ""
	}
	return lastAppliedOf(live), FromLastApplied
}

func (a *argoApplier) ownerOf(entry fieldset.Entry, live object.Map, m method) owner {
	o := owner{own: entry.Manager == wellknown.ArgoCD || entry.Manager == wellknown.ArgoCDProgram}
	if entry.Operation == fieldset.Apply {
		o.applied = o.own && (m.engine == ServerSide || !live.Has("metadata", "annotations", wellknown.LastAppliedAnnotation))
	} else {
		o.absorbed = m.engine == ServerSide && (entry.Manager == m.migratesFrom || holdsLastApplied(entry))
	}
	return o
}

func (a *argoApplier) leaving(ctx context.Context, c *cluster.Cluster, w *write) []types.NamespacedName {
	return leavingAmong(ctx, c, w, a.index, func(live object.Map) bool {
		return a.Options.Prune && a.tracks(live) && !argorules.Spares(a.Options.SyncOptions, live)
	})
}

func (a *argoApplier) spares(live object.Map) string {
	why := "Prune=false spares it"
	switch {
	case a.Options.Prune:
	case a.Options.Automated:
		why = "spec.syncPolicy.automated.prune is off"
	default:
		why = "the sync does not prune, as argocd app sync does only with --prune"
	}
	if view := a.views[live.ID()]; view != nil && len(view.outOfSync) > 0 {
		why += ", and it keeps the Application OutOfSync"
	}
	return "the object is no longer among the manifests, and stays: " + why
}

func (a *argoApplier) notes(w *write) []string {
	switch m := a.methodFor(w.sent, w.before); {
	case !w.replaced():
		return nil
	case m.Replace:
		return []string{"Force=true with Replace=true does that at every sync"}
	case hasNewRole(w):
		return []string{"Argo CD does that for a binding whose roleRef changes"}
	default:
		return []string{"the server refuses the patch, so Force=true does that"}
	}
}

func hasNewRole(w *write) bool {
	differs := func(key string) bool { return w.sent.String("roleRef", key) != w.before.String("roleRef", key) }
	return differs("kind") || differs("name")
}
