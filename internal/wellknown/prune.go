package wellknown

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// PrunedByLabel returns the kinds that kubectl apply --prune --selector searches, in its order.
func PrunedByLabel() (kinds []schema.GroupVersionKind) {
	for _, name := range []string{
		"ConfigMap", "Endpoints", "Namespace", "PersistentVolumeClaim", "PersistentVolume", "Pod", "ReplicationController", "Secret", "Service",
		"Job.batch", "CronJob.batch", "Ingress.networking.k8s.io", "DaemonSet.apps", "Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps",
	} {
		kinds = append(kinds, schema.ParseGroupKind(name).WithVersion("v1"))
	}
	return kinds
}

// IsPrunedByLabel reports whether a kind is one of [PrunedByLabel].
func IsPrunedByLabel(kind schema.GroupKind) bool {
	return slices.Contains(PrunedByLabel(), kind.WithVersion("v1"))
}
