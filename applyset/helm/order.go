package helm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/applyset/manifest"
)

// The kinds that Helm writes first, in its order.
const (
	helm3Order = `PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy
		PodDisruptionBudget ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume
		PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding
		ClusterRoleBindingList Role RoleList RoleBinding RoleBindingList Service DaemonSet Pod
		ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet Job CronJob
		IngressClass Ingress APIService`
	helm4Order = helm3Order + " MutatingWebhookConfiguration ValidatingWebhookConfiguration"
)

// inOrder returns the objects as Helm writes them: by the kind of their document, with the kinds
// that it does not know last and in alphabetical order.
func (x *run) inOrder(set *manifest.Set) []manifest.Object {
	if set == nil {
		return nil
	}
	order := helm4Order
	if x.helm3() {
		order = helm3Order
	}
	priority := map[string]int{}
	for _, kind := range slices.Backward(strings.Fields(order)) {
		priority[kind] = len(priority) + 1
	}
	entries := slices.Clone(set.Objects)
	slices.SortStableFunc(entries, func(a, b manifest.Object) int {
		first, second := documentKind(a), documentKind(b)
		return cmp.Or(priority[second]-priority[first], strings.Compare(first, second))
	})
	return entries
}

func documentKind(entry manifest.Object) string {
	switch {
	case entry.List != nil:
		return entry.List.Kind
	case entry.Unstructured != nil:
		return entry.GetKind()
	default:
		return ""
	}
}
