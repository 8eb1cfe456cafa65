package argocd

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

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

// Resource names an object.
type Resource struct {
	GVK schema.GroupVersionKind
	Key types.NamespacedName
}

func (r Resource) id() object.ID { return object.NewID(r.GVK.GroupKind(), r.Key) }

// Method is how a sync writes one object.
type Method struct {
	// Manager is the field manager of the write.
	Manager string
	// ServerSide is a forced server-side apply. Replace is a create or a replace, and goes before it.
	// With neither, it is a client-side apply.
	ServerSide, Replace bool
	// Force may delete the object and create it again. With Replace it always does.
	Force bool
	// MigratesFrom is the manager whose updates are given to Argo CD first, if any.
	MigratesFrom string
}

// Method returns how the manifest of an object is written. live is nil for a new one.
func (o Options) Method(manifest, live map[string]any) Method {
	either := func(option string) bool { return hasOption(manifest, option) || hasOption(live, option) }
	m := Method{
		Manager:    wellknown.ArgoCD,
		ServerSide: (o.has("ServerSideApply=true") || hasOption(manifest, "ServerSideApply=true")) && !hasOption(manifest, "ServerSideApply=false"),
		Replace:    o.has("Replace=true") || either("Replace=true"),
		Force:      either("Force=true"),
	}
	if m.Replace {
		m.Manager = wellknown.ArgoCDProgram
	}
	if m.ServerSide && !o.has("ClientSideApplyMigration=false") {
		if m.MigratesFrom = o.Annotations[prefix+"client-side-apply-migration-manager"]; m.MigratesFrom == "" {
			m.MigratesFrom = wellknown.KubectlClientSide
		}
	}
	return m
}

// prefix starts each of Argo CD's annotations.
const prefix = wellknown.ArgoCDPrefix

func (o Options) has(option string) bool { return slices.Contains(o.SyncOptions, option) }

func hasOption(obj object.Map, option string) bool {
	return slices.Contains(listIn(obj, prefix+"sync-options"), option)
}

// Prunes reports whether the sync deletes a tracked object that the manifests lack.
func (o Options) Prunes(live map[string]any) bool { return o.Prune && o.pruneOption(live) != "false" }

// pruneOption is the value of Prune= for a live object, whose own goes before the Application's.
func (o Options) pruneOption(live object.Map) string {
	for _, option := range slices.Concat(listIn(live, prefix+"sync-options"), o.SyncOptions) {
		if value, found := strings.CutPrefix(option, "Prune="); found {
			return value
		}
	}
	return ""
}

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

func annotation(obj object.Map, key string) string { return obj.String("metadata", "annotations", key) }

// listIn returns the items of an annotation that is a list with commas.
func listIn(obj object.Map, key string) []string { return items(annotation(obj, key)) }

func items(text string) (list []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
