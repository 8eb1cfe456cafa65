package rules

import (
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeapply/kubeapply/internal/object"
)

// podSpecs holds the defaults of all that is inside a pod spec, wherever one appears.
func podSpecs() group {
	container := fields{"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
	files := fields{"defaultMode": int64(0o644)}
	return group{
		staticDefaults: map[string]fields{
			"core.v1.PodSpec": {
				"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
				"securityContext": map[string]any{}, "terminationGracePeriodSeconds": int64(30),
			},
			"core.v1.Container":           container,
			"core.v1.EphemeralContainer":  container,
			"core.v1.ContainerPort":       {"protocol": "TCP"},
			"core.v1.HTTPGetAction":       {"path": "/", "scheme": "HTTP"},
			"core.v1.GRPCAction":          {"service": ""},
			"core.v1.ObjectFieldSelector": {"apiVersion": "v1"},
			"core.v1.FileKeySelector":     {"optional": false},
			"core.v1.Probe": {
				"timeoutSeconds": int64(1), "periodSeconds": int64(10), "successThreshold": int64(1), "failureThreshold": int64(3),
			},

			"core.v1.ConfigMapVolumeSource":         files,
			"core.v1.DownwardAPIVolumeSource":       files,
			"core.v1.ProjectedVolumeSource":         files,
			"core.v1.SecretVolumeSource":            files,
			"core.v1.ServiceAccountTokenProjection": {"expirationSeconds": int64(3600)},
			"core.v1.HostPathVolumeSource":          {"type": ""},
			"core.v1.ISCSIVolumeSource":             {"iscsiInterface": "default"},
			"core.v1.RBDVolumeSource":               {"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"},
			"core.v1.ScaleIOVolumeSource":           {"storageMode": "ThinProvisioned", "fsType": "xfs"},
			"core.v1.AzureDiskVolumeSource":         {"cachingMode": "ReadWrite", "kind": "Shared", "fsType": "ext4", "readOnly": false},
			"core.v1.PersistentVolumeClaimSpec":     {"volumeMode": "Filesystem"},
		},
		derivedDefaults: map[string]func(object.Map){
			"core.v1.PodTemplateSpec":            dropInitContainerAnnotations,
			"core.v1.PodSpec":                    defaultPodSpec,
			"core.v1.Container":                  defaultPullPolicy,
			"core.v1.EphemeralContainer":         defaultPullPolicy,
			"core.v1.Volume":                     defaultVolumeSource,
			"core.v1.ResourceRequirements":       roundResources("limits", "requests"),
			"core.v1.VolumeResourceRequirements": roundResources("limits", "requests"),
			"core.v1.ContainerStatus":            roundResources("allocatedResources"),
		},
		laterDefaults: map[string]laterDefault{
			"core.v1.ImageVolumeSource": {sinceImageVolumes, func(source object.Map) {
				fillMissing(source, fields{"pullPolicy": pullPolicyFor(source.String("reference"))})
			}},
		},
	}
}

func defaultPodSpec(spec object.Map) {
	// serviceAccount is the older name of serviceAccountName. Both are served; the newer one wins.
	for _, name := range []string{"serviceAccountName", "serviceAccount"} {
		if account := spec.String(name); account != "" {
			spec["serviceAccountName"], spec["serviceAccount"] = account, account
			break
		}
	}
	roundUp(spec.Map("overhead"))
}

func defaultPullPolicy(container object.Map) {
	if container.String("imagePullPolicy") == "" {
		container["imagePullPolicy"] = pullPolicyFor(container.String("image"))
	}
}

func defaultVolumeSource(volume object.Map) {
	for name, value := range volume {
		if name != "name" && value != nil {
			return
		}
	}
	volume["emptyDir"] = map[string]any{}
}

// dropInitContainerAnnotations removes the annotations that held init containers before the field did.
func dropInitContainerAnnotations(pod object.Map) {
	annotations := pod.Map("metadata", "annotations")
	if len(annotations) == 0 {
		return
	}
	delete(annotations, "pod.alpha.kubernetes.io/init-containers")
	delete(annotations, "pod.alpha.kubernetes.io/init-container-statuses")
	delete(annotations, "pod.beta.kubernetes.io/init-containers")
	delete(annotations, "pod.beta.kubernetes.io/init-container-statuses")
	if len(annotations) == 0 {
		pod.Remove("metadata", "annotations")
	}
}

// roundResources returns the default that rounds the named resource lists up to thousandths.
func roundResources(names ...string) func(object.Map) {
	return func(holder object.Map) {
		for _, name := range names {
			roundUp(holder.Map(name))
		}
	}
}

func roundUp(resources object.Map) {
	for name, value := range resources {
		if quantity, ok := quantityOf(value); ok && !quantity.RoundUp(resource.Milli) {
			resources[name] = quantity.String()
		}
	}
}
