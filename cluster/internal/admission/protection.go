package admission

import (
	"slices"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// protectStorage adds the finalizer that holds a storage object for as long as it is in use.
func protectStorage(r *Request) error {
	if !r.Stock || r.Operation != Create {
		return nil
	}
	var finalizer string
	switch r.ID.GroupKind {
	case claimKind.GroupKind():
		finalizer = wellknown.ClaimProtection
	case runtimeschema.GroupKind{Kind: "PersistentVolume"}:
		finalizer = wellknown.VolumeProtection
	case runtimeschema.GroupKind{Group: storageClassKind.Group, Kind: "VolumeAttributesClass"}:
		finalizer = "kubernetes.io/vac-protection"
	default:
		return nil
	}
	if metadata := r.Object.Ensure("metadata"); !slices.Contains(metadata.Strings("finalizers"), finalizer) {
		metadata["finalizers"] = append(metadata.List("finalizers"), finalizer)
	}
	return nil
}
