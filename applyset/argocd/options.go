package argocd

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/argorules"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Options are an Application, and the settings of the Argo CD that syncs it.
type Options struct {
	// Name is required. It is the Application's, or NAMESPACE_NAME for one outside Argo CD's own namespace.
	Name string
	// Namespace is spec.destination.namespace. Without it, each namespaced object must name its own.
	Namespace string
	// SyncOptions is spec.syncPolicy.syncOptions, as in "ServerSideApply=true".
	SyncOptions []string
	// IgnoreDifferences is spec.ignoreDifferences.
	IgnoreDifferences []IgnoreRule
	// Annotations are the Application's own. Argo CD reads compare-options and
	// client-side-apply-migration-manager there.
	Annotations map[string]string
	// Settings is the data of the ConfigMap argocd-cm. Its keys about tracking, ignored differences,
	// comparing and excluded kinds are used.
	Settings map[string]string

	// Prune deletes the objects that the Application tracks and the manifests lack.
	Prune bool
	// Automated makes it a sync that Argo CD starts by itself. That refuses to prune every object, unless
	// AllowEmpty is set. Where it would not start yet, the next sync is made, with a warning.
	Automated, AllowEmpty bool
	// ConfirmPrune stands for the person whom Prune=confirm waits for. Without it, a sync ends with
	// an error at the wave that would wait.
	ConfirmPrune bool
	// Inventory has the objects that the Application may track, as its status.resources does. If it is
	// nil, every kind that the client serves is searched for them.
	Inventory []Resource

	// Progress, if set, is called after each object.
	Progress func(done, total int)
}

// IgnoreRule is an item of spec.ignoreDifferences. Group and Kind may be globs, and an empty Group is
// the core group. An empty Name or Namespace matches any.
type IgnoreRule struct {
	Group                 string   `json:"group,omitempty"`
	Kind                  string   `json:"kind"`
	Name                  string   `json:"name,omitempty"`
	Namespace             string   `json:"namespace,omitempty"`
	JSONPointers          []string `json:"jsonPointers,omitempty"`
	JQPathExpressions     []string `json:"jqPathExpressions,omitempty"`
	ManagedFieldsManagers []string `json:"managedFieldsManagers,omitempty"`
}

// Resource names an object of the Application.
type Resource struct {
	GVK schema.GroupVersionKind
	Key types.NamespacedName
}

func (r Resource) id() object.ID { return object.NewID(r.GVK.GroupKind(), r.Key) }

func (o Options) method(manifest, live object.Map) argorules.Method {
	return argorules.MethodOf(o.SyncOptions, o.Annotations, manifest, live)
}

// prefix starts each of Argo CD's annotations.
const prefix = wellknown.ArgoCDPrefix

func (o Options) has(option string) bool { return slices.Contains(o.SyncOptions, option) }

func (o Options) forDelete() metav1.DeleteOptions {
	policy := metav1.DeletePropagationForeground
	switch {
	case o.has("PrunePropagationPolicy=background"):
		policy = metav1.DeletePropagationBackground
	case o.has("PrunePropagationPolicy=orphan") && !o.has("PrunePropagationPolicy=foreground"):
		policy = metav1.DeletePropagationOrphan
	}
	return metav1.DeleteOptions{PropagationPolicy: &policy}
}

// knownOption reports whether Argo CD reads a sync option, on an Application or else on an object.
// It passes over any other in silence.
func knownOption(option string, ofApplication bool) bool {
	key, value, _ := strings.Cut(option, "=")
	isSwitch := value == "true" || value == "false"
	switch key {
	case "ServerSideApply", "Replace", "Validate", "PruneLast", "SkipDryRunOnMissingResource":
		return isSwitch
	case "Prune", "Delete":
		return isSwitch || value == "confirm"
	case "Force":
		return value == "false" || isSwitch && !ofApplication
	case "CreateNamespace", "ApplyOutOfSyncOnly", "RespectIgnoreDifferences", "FailOnSharedResource", "ClientSideApplyMigration":
		return isSwitch && ofApplication
	case "PrunePropagationPolicy":
		return ofApplication && (value == "foreground" || value == "background" || value == "orphan")
	default:
		return false
	}
}
