package flux

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/internal/object"
)

// Options are a Kustomization, and the flags of the controller that reconciles it.
type Options struct {
	// Namespace and Name are the Kustomization's own. Both are required.
	Namespace, Name string
	// Prune is spec.prune.
	Prune bool
	// Force is spec.force. It deletes a live object whose change is invalid in any way, and then tries to create it.
	Force bool
	// Ignore is spec.ignore.
	Ignore []IgnoreRule
	// CommonLabels and CommonAnnotations are spec.commonMetadata.
	CommonLabels, CommonAnnotations map[string]string
	// Inventory is status.inventory: the [Report.Inventory] of the last run.
	Inventory []Resource

	// OverrideManagers is --override-manager. The fields of managers whose names start with one of
	// these are taken over, as kubectl's are.
	OverrideManagers []string
	// CustomStageKinds is --custom-apply-stage-kinds. They get a stage of their own before the last.
	CustomStageKinds []schema.GroupKind
	// MigrateAPIVersion is the feature gate that gives every entry of managedFields the manifest's apiVersion.
	MigrateAPIVersion bool

	// Progress, if set, is called after each object.
	Progress func(done, total int)
}

// Resource is an item of the inventory. Its version is no part of its identity.
type Resource struct {
	GVK schema.GroupVersionKind
	Key types.NamespacedName
}

func (r Resource) id() object.ID { return object.NewID(r.GVK.GroupKind(), r.Key) }

// Report is what a reconciliation did. It comes with an error too, and is never nil.
type Report struct {
	// Results are in the order of the stages. An object that a switch skips is Unchanged. So is one
	// that left the manifests and is not pruned, and that has no Sent. Sent is without what the ignore
	// rules do to it. An object that was written to or deleted for a stage that then fails is Failed too.
	applyset.Report
	// Inventory is the one for the next run. It is the old one if an apply has failed.
	Inventory []Resource
}
