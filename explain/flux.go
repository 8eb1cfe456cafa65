package explain

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/flux"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/fluxrules"
	"github.com/kubeapply/kubeapply/internal/jsonpointer"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Flux says which Kustomization's reconciliation is explained.
type Flux struct {
	// Options need the Kustomization's namespace and name.
	Options flux.Options
	// FromLive has a plan take the other options from that Kustomization, which must be among the live
	// objects. The controller's flags are taken from its Deployment in flux-system, if that is there too.
	FromLive bool
}

// fluxApplier is the adapter for Flux.
type fluxApplier struct {
	Flux
	manifests *manifest.Set
	settings  fluxSettings
}

func newFluxApplier(manifests *manifest.Set, options Options) (applier, error) {
	x := &fluxApplier{Flux: *options.Flux, manifests: manifests}
	switch {
	case manifests == nil:
		return nil, errNoManifests
	case x.Options.Namespace == "" || x.Options.Name == "":
		return nil, errors.New("a plan for Flux needs the namespace and the name of a Kustomization")
	}
	if options.Progress != nil {
		x.Options.Progress = options.Progress
	}
	return x, nil
}

// namespace is empty without spec.targetNamespace, since Flux has no default.
func (x *fluxApplier) namespace() string { return x.settings.spec.String("targetNamespace") }

func (x *fluxApplier) earlierManifests() []*manifest.Set { return nil }

func (x *fluxApplier) lastManifest(object.ID, object.Map) (object.Map, Source) { return nil, "" }

func (x *fluxApplier) wording() wording {
	return wording{
		name:     "Flux",
		destroys: "with force, Flux deletes a live object whose change is invalid in any way, and here it then fails to create it",
	}
}

func (x *fluxApplier) run(ctx context.Context, c applyset.Client) (*applyset.Report, error) {
	report, err := flux.Reconcile(ctx, c, x.manifests, x.Options)
	return &report.Report, err
}

func (x *fluxApplier) replay(ctx context.Context, c applyset.Client, m method, _, manifest object.Map) (*applyset.Report, error) {
	options := x.Options
	if options.Inventory, options.Progress = nil, nil; !m.force {
		c = unforced{c}
	}
	report, err := flux.Reconcile(ctx, c, setOf(manifest), options)
	return &report.Report, err
}

func (x *fluxApplier) methodOf(result applyset.Result, _ *schema.Kind) method {
	sent, live := contentOf(result.Sent), contentOf(result.Before)
	return method{
		tool: x, engine: ServerSide, manager: fluxrules.Manager, force: true,
		keepsEdits: fluxrules.Merge.In(sent, live) || fluxrules.Skips(sent, live) != "",
	}
}

func (x *fluxApplier) ownerOf(entry fieldset.Entry, _ object.Map, m method) owner {
	own := entry.Manager == m.manager
	return owner{own: own, applied: own && entry.Operation == fieldset.Apply, absorbed: !m.keepsEdits && fluxrules.TakesOver(entry, x.Options.OverrideManagers)}
}

func (x *fluxApplier) offers(w *write, action RemedyAction, target verdict) bool {
	switch action {
	case IgnoreField:
		return w.offersToIgnore(target)
	case KeepEdits:
		return target.field.ownedBy(byAbsorbed)
	case Rename:
		return !x.Options.Prune // which would prune the old object
	default:
		return w.offersCommon(action, target)
	}
}

func (x *fluxApplier) remedy(w *write, action RemedyAction, targets []verdict) *attempt {
	switch action {
	case IgnoreField:
		return x.ignoring(w, targets)
	case KeepEdits:
		merged := object.WithOwnMetadata(w.sent)
		key, value := fluxrules.Merge.Entry()
		merged.Detach("metadata", "annotations")[key] = value
		return &attempt{summary: "give the manifest the annotation " + string(fluxrules.Merge) + ", with which Flux leaves all that kubectl adds", manifest: merged}
	default:
		return w.commonRemedy(action, targets)
	}
}

// ignoring keeps each field in the manifest, since Flux fails on an ignored one that it has to keep and lacks.
func (x *fluxApplier) ignoring(w *write, targets []verdict) *attempt {
	rule := flux.IgnoreRule{Target: &flux.Target{Kind: w.ref.Kind, Namespace: w.ref.Namespace, Name: regexp.QuoteMeta(w.ref.Name)}}
	var dropped []*field
	for _, v := range targets {
		pointer, ok := jsonpointer.Of(w.rootType(), map[string]any(w.before), v.field.path())
		if !ok {
			return nil
		}
		if rule.Paths = append(rule.Paths, pointer.String()); !v.field.sent.present {
			dropped = append(dropped, v.field)
		}
	}
	with, m := *x, w.method
	with.Options.Ignore, m.tool = append(slices.Clip(x.Options.Ignore), rule), &with
	a := &attempt{summary: "add to the Kustomization's spec.ignore: " + string(display.Compact(rule)), manifest: w.sent, method: &m}
	if len(dropped) > 0 {
		a.summary, a.manifest = "keep it in the manifest, and "+a.summary, edited(w.sent, dropped, live)
	}
	return a
}

func (x *fluxApplier) leaving(ctx context.Context, c *cluster.Cluster, w *write) (keys []types.NamespacedName) {
	for _, resource := range x.stale() {
		if resource.GVK.GroupKind() != w.kind.GVK.GroupKind() {
			continue
		}
		if live := read(ctx, c, resource.GVK, resource.Key); live != nil && x.spares(live) == "" {
			keys = append(keys, resource.Key)
		}
	}
	return keys
}

// stale returns what is in the inventory and not among the manifests.
func (x *fluxApplier) stale() []flux.Resource {
	manifests := indexed(x.manifests, "")
	return slices.DeleteFunc(slices.Clone(x.Options.Inventory), func(r flux.Resource) bool { return manifests[inventoryID(r)] != nil })
}

func inventoryID(r flux.Resource) object.ID { return object.NewID(r.GVK.GroupKind(), r.Key) }

func (x *fluxApplier) spares(live object.Map) string {
	const left = "the object is no longer among the manifests, and leaves the inventory without being deleted: "
	switch {
	case !x.Options.Prune:
		return left + "spec.prune is off, and to turn it on later does not delete it either"
	case !fluxrules.Owns(x.Options.Namespace, x.Options.Name, live):
		return left + "it lacks the labels of this Kustomization"
	case fluxrules.Spares(live) != "":
		return left + "it has " + string(fluxrules.Spares(live))
	default:
		return ""
	}
}
