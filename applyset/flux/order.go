package flux

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// stage is a group of objects that all pass their dry runs before any is applied.
type stage int

const (
	definitions stage = iota
	classes
	customKinds
	resources
)

func (o Options) stageOf(kind schema.GroupKind) stage {
	switch {
	case wellknown.IsDefinition(kind), wellknown.IsNamespace(kind), kind.String() == "ClusterRole.rbac.authorization.k8s.io":
		return definitions
	case strings.HasSuffix(kind.Kind, "Class"):
		return classes
	case slices.Contains(o.CustomStageKinds, kind):
		return customKinds
	default:
		return resources
	}
}

// kindOrder has "" in the place of all other kinds. A kind's group does not count.
var kindOrder = []string{
	"CustomResourceDefinition", "Namespace", "ClusterRole", "ClusterClass", "RuntimeClass", "PriorityClass", "StorageClass",
	"VolumeSnapshotClass", "IngressClass", "GatewayClass", "ClusterRoleBinding", "ResourceQuota", "ServiceAccount", "Role",
	"RoleBinding", "ConfigMap", "Secret", "Service", "LimitRange", "Deployment", "StatefulSet", "CronJob", "PodDisruptionBudget",
	"", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

func rank(kind string) int {
	if at := slices.Index(kindOrder, kind); at >= 0 {
		return at
	}
	return slices.Index(kindOrder, "")
}

// inOrder is the order within a stage. Pruning takes it in reverse.
func inOrder(a, b Resource) int {
	return cmp.Or(cmp.Compare(rank(a.GVK.Kind), rank(b.GVK.Kind)), cmp.Compare(a.GVK.Group, b.GVK.Group), cmp.Compare(a.GVK.Kind, b.GVK.Kind),
		cmp.Compare(a.Key.Namespace, b.Key.Namespace), cmp.Compare(a.Key.Name, b.Key.Name))
}
