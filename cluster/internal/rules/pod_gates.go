package rules

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

// The first minor releases that have these features of a pod spec on.
const (
	sinceResourceClaims       = 34
	sincePodResources         = 34
	sinceSpreadKeysMerged     = 34
	sinceImageVolumes         = 35
	sinceContainerRestarts    = 35
	sinceRestartAllContainers = 36
	sinceInitContainerResize  = 36
	sinceTemplateImageChecked = 37
	sincePodResourcesRework   = 37
)

// podGates lists the gated fields that are simply removed. dropGatedFromPod has the others.
func podGates() group {
	containers := map[string]int{"restartPolicyRules": sinceContainerRestarts}
	return group{gateOpensIn: map[string]map[string]int{
		"core.v1.PodSpec": {
			"resourceClaims": sinceResourceClaims, "resources": sincePodResources, "hostnameOverride": 35,
			"workloadRef": stillOff, "schedulingGroup": stillOff, "evictionResponders": stillOff,
		},
		"core.v1.Container":          containers,
		"core.v1.EphemeralContainer": containers,
		"core.v1.EnvVarSource":       {"fileKeyRef": 35},
		"core.v1.HTTPGetAction":      {"protocol": stillOff},
		"core.v1.GRPCAction":         {"mode": stillOff},
		"core.v1.VolumeMount":        {"bindMountOptions": stillOff},

		"core.v1.VolumeProjection":              {"clusterTrustBundle": 37, "podCertificate": 37},
		"core.v1.EmptyDirVolumeSource":          {"mode": stillOff},
		"core.v1.ConfigMapVolumeSource":         {"defaultUser": stillOff},
		"core.v1.DownwardAPIVolumeSource":       {"defaultUser": stillOff},
		"core.v1.ProjectedVolumeSource":         {"defaultUser": stillOff},
		"core.v1.SecretVolumeSource":            {"defaultUser": stillOff},
		"core.v1.KeyToPath":                     {"user": stillOff},
		"core.v1.DownwardAPIVolumeFile":         {"user": stillOff},
		"core.v1.ServiceAccountTokenProjection": {"user": stillOff},
		"core.v1.ClusterTrustBundleProjection":  {"user": stillOff},
		"core.v1.PodCertificateProjection":      {"user": stillOff},

		"core.v1.PodStatus": {
			"observedGeneration": 34, "resourceClaimStatuses": sinceResourceClaims, "extendedResourceClaimStatus": 36,
			"allocatedResources": 36, "resources": 36, "nodeAllocatableResourceClaimStatuses": stillOff, "volumeHealth": stillOff,
		},
		"core.v1.PodCondition":    {"observedGeneration": 34},
		"core.v1.ContainerStatus": {"allocatedResourcesStatus": 36},
	}}
}

// dropGatedFromPod returns the Prepare rule for the pod spec at path. It covers the gates that
// take more than their own field with them.
func dropGatedFromPod(path ...string) func(*Write) {
	return func(w *Write) {
		spec, old := w.Object.Map(path...), w.Old.Map(path...)
		switch {
		case !hasImageVolume(spec) || hasImageVolume(old):
		case w.Kind.Minor < sinceImageVolumes:
			dropImageVolumes(spec)
			w.Warn(droppedWarning(w, "every image volume, with its mounts,"))
		default:
			w.Unchecked(unverifiedField, uncheckedWarning(w, "an image volume"))
		}
		if w.Kind.Minor < sinceResourceClaims && !old.Has("resourceClaims") {
			for _, container := range allContainers(spec) {
				container.Remove("resources", "claims")
			}
		}
		if hasStopSignal(spec) && !hasStopSignal(old) {
			dropStopSignals(spec)
			w.Warn(droppedWarning(w, "stopSignal"))
		}
		if w.Kind.Minor == sinceContainerRestarts-1 && len(withOwnRestartPolicy(old)) == 0 {
			for _, container := range withOwnRestartPolicy(spec) {
				delete(container, "restartPolicy")
				w.Warn(droppedWarning(w, "a container's restartPolicy, other than a sidecar's Always,"))
			}
		}
	}
}

// allContainers lists a pod spec's containers of every sort.
func allContainers(spec object.Map) []object.Map {
	return slices.Concat(spec.Maps("initContainers"), spec.Maps("containers"), spec.Maps("ephemeralContainers"))
}

func isSidecar(initContainer object.Map) bool {
	return initContainer.String("restartPolicy") == "Always"
}

// withOwnRestartPolicy lists the containers, sidecars aside, that override the pod's restartPolicy.
func withOwnRestartPolicy(spec object.Map) []object.Map {
	containers := append(slices.DeleteFunc(spec.Maps("initContainers"), isSidecar), spec.Maps("containers")...)
	containers = append(containers, spec.Maps("ephemeralContainers")...)
	return slices.DeleteFunc(containers, func(container object.Map) bool { return !container.Has("restartPolicy") })
}

func hasImageVolume(spec object.Map) bool {
	return slices.ContainsFunc(spec.Maps("volumes"), func(volume object.Map) bool { return volume.Has("image") })
}

func dropImageVolumes(spec object.Map) {
	dropped := sets.New[string]()
	removeItems(spec, "volumes", func(volume object.Map) bool {
		if volume.Has("image") {
			dropped.Insert(volume.String("name"))
		}
		return volume.Has("image")
	})
	for _, container := range allContainers(spec) {
		removeItems(container, "volumeMounts", func(mount object.Map) bool { return dropped.Has(mount.String("name")) })
	}
}

// removeItems filters a list field, and removes the field once it is empty.
func removeItems(holder object.Map, name string, unwanted func(object.Map) bool) {
	kept := slices.DeleteFunc(slices.Clone(holder.List(name)), func(item any) bool { return unwanted(object.AsMap(item)) })
	if holder[name] = kept; len(kept) == 0 {
		delete(holder, name)
	}
}

func hasStopSignal(spec object.Map) bool {
	return slices.ContainsFunc(allContainers(spec), func(container object.Map) bool { return container.Has("lifecycle", "stopSignal") })
}

func dropStopSignals(spec object.Map) {
	for _, container := range allContainers(spec) {
		if lifecycle := container.Map("lifecycle"); lifecycle.Has("stopSignal") {
			if delete(lifecycle, "stopSignal"); len(lifecycle) == 0 {
				delete(container, "lifecycle")
			}
		}
	}
}
