package admission

import (
	"slices"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
)

// ClaimProtection is the finalizer that keeps a deleted claim while a Pod uses it.
const ClaimProtection = "kubernetes.io/pvc-protection"

// protectStorage adds the finalizer that holds a storage object for as long as it is in use.
func protectStorage(r *Request) error {
	if !r.Stock || r.Operation != Create {
		return nil
	}
	var finalizer string
	switch r.ID.GroupKind {
	case claimKind.GroupKind():
		finalizer = ClaimProtection
	case runtimeschema.GroupKind{Kind: "PersistentVolume"}:
		finalizer = "kubernetes.io/pv-protection"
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
