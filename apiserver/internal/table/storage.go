package table

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

func storageColumns(kind *schema.Kind) []column {
	phase, class := derived("Status", volumePhase), derived("StorageClass", storageClass)
	attributes, mode := text("VolumeAttributesClass", "spec.volumeAttributesClassName").or(unset), text("VolumeMode", "spec.volumeMode").or(unset).wide()
	switch kind.GVK.GroupKind().String() {
	case "ConfigMap":
		return []column{name(), count("Data", "data", "binaryData"), age()}
	case "Secret":
		return []column{name(), text("Type", "type"), count("Data", "data"), age()}
	case "PersistentVolume":
		return []column{
			name(), text("Capacity", "spec.capacity.storage"), accessModes("spec"), text("Reclaim Policy", "spec.persistentVolumeReclaimPolicy"),
			phase, derived("Claim", claim), class, attributes, text("Reason", "status.reason"), age(), mode,
		}
	case "PersistentVolumeClaim":
		return []column{
			name(), phase, text("Volume", "spec.volumeName"), onceBound(text("Capacity", "status.capacity.storage").or("0")), onceBound(accessModes("status")),
			class, attributes, age(), mode,
		}
	case "StorageClass.storage.k8s.io":
		return []column{
			derived("Name", className).naming(), text("Provisioner", "provisioner"), text("ReclaimPolicy", "reclaimPolicy"),
			text("VolumeBindingMode", "volumeBindingMode"), boolean("AllowVolumeExpansion", "allowVolumeExpansion"), age(),
		}
	default:
		return nil
	}
}

func volumePhase(r row) string {
	if r.deleted() {
		return "Terminating"
	}
	return r.text("status.phase")
}

func storageClass(r row) string {
	return cmp.Or(r.String("metadata", "annotations", corev1.BetaStorageClassAnnotation), r.text("spec.storageClassName"))
}

func claim(r row) string {
	if !r.Has("spec", "claimRef") {
		return ""
	}
	return r.text("spec.claimRef.namespace") + "/" + r.text("spec.claimRef.name")
}

func accessModes(part string) column {
	return derived("Access Modes", func(r row) string {
		var short []string
		for _, mode := range [...][2]string{{"ReadWriteOnce", "RWO"}, {"ReadOnlyMany", "ROX"}, {"ReadWriteMany", "RWX"}, {"ReadWriteOncePod", "RWOP"}} {
			if slices.Contains(r.Strings(part, "accessModes"), mode[0]) {
				short = append(short, mode[1])
			}
		}
		return strings.Join(short, ",")
	})
}

// onceBound is empty for a claim that has no volume.
func onceBound(c column) column {
	return derived(c.Name, func(r row) any {
		if r.text("spec.volumeName") == "" {
			return ""
		}
		return c.cell(r)
	})
}

func className(r row) string {
	if wellknown.IsDefaultClass("StorageClass", r.StringMap("metadata", "annotations")) {
		return r.text("metadata.name") + " (default)"
	}
	return r.text("metadata.name")
}
