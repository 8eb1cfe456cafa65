package explain

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/planning"
	"github.com/kubeapply/kubeapply/internal/rehearsal"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// applier is all that this package knows of a tool. Each tool has one adapter, in a file of its own.
// That of a GitOps controller is a [syncer] too.
type applier interface {
	// namespace is that of the objects which name none.
	namespace() string
	// useDump comes before a run that starts from a dump, which may show what the options do not say.
	useDump(live []*unstructured.Unstructured)
	// mayTouch reports whether the tool may read or delete a live object that the manifests lack.
	mayTouch(live *unstructured.Unstructured) bool
	// earlierManifests returns those in the tool's own records, such as a release's history.
	earlierManifests() []*manifest.Set
	// run applies the manifests to c, and changes nothing else.
	run(ctx context.Context, c applyset.Client) (*applyset.Report, error)
	// replay applies one manifest to c by a method. The tool applied last before, which may be nil.
	replay(ctx context.Context, c applyset.Client, m method, last, manifest object.Map) (*applyset.Report, error)

	// methodOf says how the run applied one object. The kind is nil if it is not served.
	methodOf(result applyset.Result, kind *schema.Kind) method
	// lastManifest returns the tool's own record of what it last applied to a live object, or nil.
	lastManifest(id object.ID, live object.Map) (object.Map, Source)
	// ownerOf says what an entry in the managedFields of a live object is to the tool.
	ownerOf(entry fieldset.Entry, live object.Map, m method) owner
	// offers reports whether the tool's users can take an action against a finding.
	offers(w *write, action RemedyAction, target verdict) bool
	// remedy returns the attempt that an offered action stands for, or nil if there is nothing to do.
	remedy(w *write, action RemedyAction, targets []verdict) *attempt
	// leaving returns the objects in c, of a write's kind, that the run deletes once all is written.
	leaving(ctx context.Context, c *cluster.Cluster, w *write) []types.NamespacedName
	wording() wording

	// withOwnRecords adds the objects that the tool writes for itself, which are in no manifest.
	withOwnRecords(ctx context.Context, p *planner, explanations []*explanation) []*explanation
	// doubts comes last, and returns the signs that the inputs are not what a plan for this tool needs.
	// One that has a name makes the plan miss something.
	doubts() []Unchecked
}

// reshaper is an applier that does not send the manifests as it was given them.
type reshaper interface {
	// reshaped comes after useDump for a [syncer]. It has the objects that are sent, each in its namespace.
	reshaped() *manifest.Set
}

// sentBy returns what a tool sends of the manifests that it was given.
func sentBy(tool applier, manifests *manifest.Set) *manifest.Set {
	if changer, changes := tool.(reshaper); changes {
		return changer.reshaped()
	}
	return manifests
}

var errNoManifests = errors.New("the manifests are nil")

// newApplier is the one place that chooses the tool.
func newApplier(ctx context.Context, manifests *manifest.Set, options Options) (applier, error) {
	switch program := planning.Of(&options).Program; {
	case ctx == nil:
		return nil, errors.New("the context is nil")
	case options.Helm != nil && (options.Flux != nil || options.ArgoCD != nil), options.Flux != nil && options.ArgoCD != nil:
		return nil, errors.New("a plan is for one tool: set only one of the options Helm, Flux and ArgoCD")
	case program != nil:
		return &rehearser{program: *program, hearing: hearing{records: map[*rehearsal.Call]bool{}}}, nil
	case options.ArgoCD != nil:
		return newArgoApplier(manifests, options)
	case options.Flux != nil:
		return newFluxApplier(manifests, options)
	case options.Helm != nil:
		return newHelmApplier(manifests, options)
	default:
		return newKubectlApplier(manifests, options)
	}
}

// method is how one object is applied. A tool may choose another for each object of a run.
type method struct {
	tool                 applier
	engine               Engine
	manager, subresource string
	dryRun               applyset.DryRun
	// edits is set for a rehearsed write that has no manifest, such as a patch.
	edits bool
	// force has a server-side apply take fields from other managers.
	force bool
	// refusesDrift has a client-side apply refuse to change a field that someone else changed.
	refusesDrift bool
	// keepsEdits has a tool leave the fields of kubectl, which it would otherwise take over.
	keepsEdits bool
	// migratesFrom is a manager whose updates the tool takes over before a server-side apply.
	migratesFrom string
}

// forced returns the method that no other manager's value can stop.
func (m method) forced() *method {
	m.force, m.refusesDrift = m.engine == ServerSide, false
	return &m
}

// wording is how a report speaks of a tool.
type wording struct {
	name string
	// keeps says why an object that left the manifests is not deleted.
	keeps string
	// deletes says why an object is deleted, for a tool that does not do so because it left the manifests.
	deletes string
	// migrates is the note for a move to server-side apply. Without it, the note names the managers.
	migrates string
	// destroys says why the tool deletes an object that it then fails to create.
	destroys string
}

// patchEngine returns the engine of a client-side apply: strategic merge, or else the tool's choice
// for custom resources.
func patchEngine(result applyset.Result, kind *schema.Kind, forCustom Engine) Engine {
	if patch := result.Patch; patch != nil && patch.Type == types.StrategicMergePatchType || patch == nil && (kind == nil || kind.Custom == nil) {
		return StrategicMerge
	}
	return forCustom
}
