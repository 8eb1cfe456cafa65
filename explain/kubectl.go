package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/planning"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/managedfields"
)

// kubectlApplier is the adapter for kubectl apply, and for the refusals of create and replace.
type kubectlApplier struct {
	verb      inside.Verb
	flags     applyset.Options
	manifests *manifest.Set
	dump      []*unstructured.Unstructured
	// newParent and newID are the ApplySet's, if the run creates its parent.
	newParent Ref
	newID     string
}

func newKubectlApplier(manifests *manifest.Set, options Options) (applier, error) {
	if manifests == nil {
		return nil, errNoManifests
	}
	hidden := planning.Of(&options)
	k := &kubectlApplier{verb: cmp.Or(hidden.Verb, inside.Apply), flags: options.Kubectl, manifests: manifests}
	k.flags.DefaultNamespace = cmp.Or(k.flags.DefaultNamespace, hidden.ContextNamespace())
	if options.Progress != nil {
		k.flags.Progress = options.Progress
	}
	return k, nil
}

func (k *kubectlApplier) namespace() string {
	return cmp.Or(k.flags.Namespace, k.flags.DefaultNamespace, metav1.NamespaceDefault)
}

func (k *kubectlApplier) manager() string {
	return cmp.Or(k.flags.Manager, wellknown.KubectlApply(k.flags.ServerSide))
}

func (k *kubectlApplier) useDump(live []*unstructured.Unstructured) { k.dump = live }

func (k *kubectlApplier) mayTouch(live *unstructured.Unstructured) bool {
	labels := contentOf(live).Map("metadata", "labels")
	return k.prunesByLabel(contentOf(live)) || k.flags.ApplySet != "" && (labels.Has(wellknown.ApplySetPartOfLabel) || labels.Has(wellknown.ApplySetIDLabel))
}

// prunesByLabel reports whether --prune --selector may delete a live object that is not applied.
func (k *kubectlApplier) prunesByLabel(live object.Map) bool {
	return k.flags.Prune && k.flags.ApplySet == "" && wellknown.IsPrunedByLabel(live.ID().GroupKind) &&
		live.Has("metadata", "annotations", wellknown.LastAppliedAnnotation) && live.Selected(k.flags.Selector)
}

// reshaped returns the manifests that --selector leaves.
func (k *kubectlApplier) reshaped() *manifest.Set {
	if k.flags.Selector == "" || k.manifests == nil {
		return k.manifests
	}
	return &manifest.Set{Objects: slices.DeleteFunc(slices.Clone(k.manifests.Objects), func(obj manifest.Object) bool {
		return !contentOf(obj.Unstructured).Selected(k.flags.Selector)
	})}
}

func (k *kubectlApplier) earlierManifests() []*manifest.Set { return nil }

func (k *kubectlApplier) onlyReadsAnswers() {}

func (k *kubectlApplier) wording() wording { return wording{name: "kubectl"} }

func (k *kubectlApplier) run(ctx context.Context, c applyset.Client) (*applyset.Report, error) {
	return k.send(ctx, c, k.manifests, k.flags)
}

func (k *kubectlApplier) send(ctx context.Context, c applyset.Client, set *manifest.Set, flags applyset.Options) (*applyset.Report, error) {
	switch k.verb {
	case inside.Create:
		return applyset.Create(ctx, c, set, flags)
	case inside.Update:
		return applyset.Replace(ctx, c, set, flags)
	default:
		return applyset.Apply(ctx, c, set, flags)
	}
}

func (k *kubectlApplier) replay(ctx context.Context, c applyset.Client, m method, _, manifest object.Map) (*applyset.Report, error) {
	// The manifest already has the ApplySet's label, and one object alone must prune nothing.
	flags := k.flags
	flags.ApplySet, flags.Selector, flags.Prune, flags.DryRun, flags.Progress = "", "", false, "", nil
	flags.ServerSide, flags.ForceConflicts, flags.NoOverwrite = m.engine == ServerSide, m.force, m.refusesDrift
	flags.Force = flags.Force && !flags.ServerSide
	return k.send(ctx, c, setOf(manifest), flags)
}

func (k *kubectlApplier) methodOf(result applyset.Result, kind *schema.Kind) method {
	m := method{tool: k, manager: k.manager(), subresource: k.flags.Subresource, dryRun: k.flags.DryRun}
	if k.flags.ServerSide {
		m.engine, m.force = ServerSide, k.flags.ForceConflicts
	} else {
		m.engine, m.refusesDrift = patchEngine(result, kind, JSONMerge), k.flags.NoOverwrite
	}
	return m
}

func (k *kubectlApplier) lastManifest(_ object.ID, live object.Map) (object.Map, Source) {
	// Of all server-side managers, the server keeps last-applied current for kubectl's own alone.
	if k.verb != inside.Apply || k.flags.Subresource != "" || k.flags.ServerSide && k.manager() != wellknown.KubectlServerSide {
		return nil, ""
	}
	return lastAppliedOf(live), FromLastApplied
}

// lastAppliedOf returns the manifest in an object's annotation, or nil.
func lastAppliedOf(content object.Map) object.Map {
	last, _ := object.ParseJSON([]byte(content.String("metadata", "annotations", wellknown.LastAppliedAnnotation)))
	return object.AsMap(last)
}

func holdsLastApplied(entry fieldset.Entry) bool {
	return entry.Fields.Has(fieldset.Fields("metadata", "annotations", wellknown.LastAppliedAnnotation))
}

func (k *kubectlApplier) ownerOf(entry fieldset.Entry, live object.Map, m method) (o owner) {
	switch isApply := entry.Operation == fieldset.Apply; {
	case m.engine == ServerSide:
		o.applied = isApply && entry.Manager == m.manager
		o.absorbed = !isApply && holdsLastApplied(entry)
		o.own = o.applied || o.absorbed && m.manager == wellknown.KubectlServerSide
	case isApply:
		// Client-side apply carries on from the last-applied that kubectl --server-side kept current.
		// Where there is none, the entry is all that shows what kubectl declared last time.
		annotated := live.Has("metadata", "annotations", wellknown.LastAppliedAnnotation)
		o.own = entry.Manager == wellknown.KubectlServerSide && (annotated || m.manager == wellknown.KubectlClientSide)
		o.applied = o.own && !annotated
	default:
		o.own = entry.Manager == m.manager
	}
	return o
}

func (k *kubectlApplier) offers(w *write, action RemedyAction, target verdict) bool {
	if k.verb != inside.Apply {
		return action == UseApply || action == DropField || action == MatchLive
	}
	if action == SetNull && k.flags.ApplySet != "" && target.field.parent.is("metadata", "labels") {
		return false // when kubectl adds an ApplySet's label, it turns the null ones into empty strings
	}
	if action == Rename {
		return k.flags.ApplySet == "" && !k.flags.Prune // which would prune the old object
	}
	if target.field != nil && target.field.parent.is("metadata", "labels") && k.flags.Selector != "" && action != Force {
		return false // with another label, the manifest may no longer be selected
	}
	return action == Force || action == RemoveManager || action == UseServerSide && w.engine != ServerSide && (!k.flags.Prune || k.flags.ApplySet != "") || w.offersCommon(action, target)
}

func (k *kubectlApplier) remedy(w *write, action RemedyAction, targets []verdict) *attempt {
	switch {
	case action == Force && w.engine == ServerSide:
		return w.forcing("take it over with --force-conflicts")
	case action == Force:
		return w.forcing("apply without --overwrite=false")
	case action == UseApply:
		apply := &kubectlApplier{verb: inside.Apply, flags: applyset.Options{Namespace: k.flags.Namespace, DefaultNamespace: k.flags.DefaultNamespace, Validate: k.flags.Validate}}
		return &attempt{summary: "use kubectl apply instead", manifest: w.sent, method: &method{tool: apply}}
	case action == UseServerSide:
		return &attempt{summary: "apply with --server-side", manifest: w.sent, method: &method{tool: k, engine: ServerSide}}
	default:
		return w.commonRemedy(action, targets)
	}
}

func (k *kubectlApplier) leaving(ctx context.Context, c *cluster.Cluster, w *write) []types.NamespacedName {
	if k.flags.ApplySet == "" && !k.flags.Prune {
		return nil
	}
	return leavingAmong(ctx, c, w, indexed(k.reshaped(), k.namespace()), func(live object.Map) bool {
		if k.flags.ApplySet == "" {
			return k.prunesByLabel(live) && live.ID().Namespace == w.ref.Namespace
		}
		return live.String("metadata", "labels", wellknown.ApplySetPartOfLabel) == w.sent.String("metadata", "labels", wellknown.ApplySetPartOfLabel)
	})
}

// withOwnRecords puts an ApplySet's parent first, if it changes. One that is a member too is
// explained once, from before the first write to it to after the last.
func (k *kubectlApplier) withOwnRecords(ctx context.Context, p *planner, explanations []*explanation) []*explanation {
	w := k.writeToParent(ctx, p)
	if w == nil || !w.written() {
		return explanations
	}
	parent, _ := w.explained(&p.Options)
	if w.before == nil && p.known == fromDump {
		k.newParent, k.newID = parent.Ref, w.after.String("metadata", "labels", wellknown.ApplySetIDLabel)
	}
	asApplySetRecord(&parent)
	switch at := slices.IndexFunc(explanations, func(e *explanation) bool { return e.Ref == parent.Ref }); {
	case at < 0:
		return slices.Insert(explanations, 0, &explanation{Object: parent})
	case explanations[at].result.Sent == nil:
		explanations[at] = &explanation{Object: parent}
	default:
		explanations[at], _, _ = p.explain(ctx, p.reread(ctx, explanations[at].result))
	}
	return explanations
}

// asApplySetRecord says of the findings about a parent that they are kubectl's bookkeeping.
func asApplySetRecord(parent *Object) {
	for i := range parent.Findings {
		f := &parent.Findings[i]
		f.Surprising, f.Uncertain, f.Reason = false, false, "kubectl keeps the ApplySet's record here"
		if f.Cause == Declared && len(f.Others) > 0 {
			f.Cause, f.Surprising, f.Reason = Forced, true, f.Reason+", and takes it from "+listed(f.Others)+" by force"
		}
	}
}

// writeToParent returns what the run did to the ApplySet's parent, or nil if there is none.
func (k *kubectlApplier) writeToParent(ctx context.Context, p *planner) *write {
	catalog, err := p.fork.Catalog(ctx)
	if k.flags.ApplySet == "" || err != nil {
		return nil
	}
	resource, name, qualified := strings.Cut(k.flags.ApplySet, "/")
	if !qualified {
		resource, name = "secrets", resource
	}
	kind, err := catalog.Find(resource)
	if err != nil {
		return nil
	}
	result := applyset.Result{GVK: kind.GroupVersionKind(), Key: types.NamespacedName{Name: name}}
	if kind.Namespaced() {
		result.Key.Namespace = k.flags.Namespace
	}
	w := p.writeOf(ctx, result)
	w.method = method{tool: k, engine: ServerSide, manager: wellknown.KubectlApplySet}
	w.before, w.after = read(ctx, p.origin, result.GVK, result.Key), read(ctx, p.fork, result.GVK, result.Key)
	sent, _ := managedfields.Extract(kind, wrap(w.after), managedfields.ExtractOptions{Manager: w.manager})
	w.sent = contentOf(sent)
	return w
}

// doubts catches a dump of an ApplySet that was made from its manifests alone.
func (k *kubectlApplier) doubts() []Unchecked {
	for _, obj := range k.dump {
		if k.newID != "" && contentOf(obj).String("metadata", "labels", wellknown.ApplySetPartOfLabel) == k.newID {
			return []Unchecked{{Name: "no-applyset-parent", Reason: fmt.Sprintf("the dump has members of the ApplySet and lacks its parent, %s, so the plan misses what is pruned; "+
				"dump the parent and all objects with the label applyset.kubernetes.io/part-of=%s", k.newParent, k.newID)}}
		}
	}
	return nil
}
