package rules

import (
	"cmp"
	"slices"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

func pods() group {
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Kind: "Pod"}: {
				PreparesStatus: true,
				GracePeriod:    podGracePeriod,
				Prepare:        preparePod,
				Generation:     specChanged,
				Validate:       validatePod,
				ValidateStatus: validatePodStatus,
				Subresources:   podSubresources(),
			},
			{Kind: "PodTemplate"}: {
				Prepare:    dropGatedFromPod("template", "spec"),
				Generation: changed([]string{"template"}),
				Validate:   func(w *Write, obj node) { validatePodTemplate(w, obj.at("template")) },
			},
			{Kind: "ReplicationController"}: {
				OrphansByDefault: true,
				Prepare:          dropGatedFromPod("spec", "template", "spec"),
				Generation:       specChanged,
				Validate:         validateReplicationController,
				ValidateStatus:   replicaCounts("fullyLabeledReplicas"),
			},
		},
		staticDefaults: map[string]fields{"core.v1.ReplicationControllerSpec": {"replicas": int64(1)}},
		derivedDefaults: map[string]func(object.Map){
			"core.v1.Pod":                   defaultPod,
			"core.v1.PodStatus":             mirrorPodIP,
			"core.v1.ReplicationController": defaultReplicationController,
		},
		laterDefaults: map[string]laterDefault{
			"core.v1.Pod": {sincePodResources, func(pod object.Map) { defaultPodResources(pod.Map("spec")) }},
		},
	}
}

// defaultPod sets what a Pod gets and a template does not.
func defaultPod(pod object.Map) {
	dropInitContainerAnnotations(pod)
	spec := pod.Ensure("spec")
	fillMissing(spec, fields{"enableServiceLinks": true})
	if spec.Int("terminationGracePeriodSeconds") < 0 {
		spec["terminationGracePeriodSeconds"] = int64(1)
	}
	for _, container := range slices.Concat(spec.Maps("containers"), spec.Maps("initContainers")) {
		if limits := container.Map("resources", "limits"); len(limits) > 0 {
			fillMissing(container.Ensure("resources", "requests"), fields(limits))
		}
		for _, port := range container.Maps("ports") {
			if number := port.Int("containerPort"); spec.Bool("hostNetwork") && number != 0 {
				fillMissing(port, fields{"hostPort": number})
			}
		}
	}
}

func defaultReplicationController(controller object.Map) {
	labels := controller.Map("spec", "template", "metadata", "labels")
	if len(labels) == 0 {
		return
	}
	fillMissing(controller.Ensure("spec"), fields{"selector": map[string]any(labels)})
	fillMissing(controller.Ensure("metadata"), fields{"labels": map[string]any(labels)})
}

func podGracePeriod(pod object.Map, asked *int64) int64 {
	seconds := pod.Int("spec", "terminationGracePeriodSeconds")
	if asked != nil {
		seconds = *asked
	}
	switch phase := pod.String("status", "phase"); {
	case pod.String("spec", "nodeName") == "" || phase == "Succeeded" || phase == "Failed":
		return 0
	case seconds < 0:
		return 1
	default:
		return seconds
	}
}

func preparePod(w *Write) {
	if w.Subresource == "status" {
		preparePodStatus(w)
		return
	}
	spec := w.Object.Map("spec")
	if w.Kind.Minor >= sincePodResourcesRework && (spec.Has("resources") || w.Old.Has("spec", "resources")) {
		w.Unchecked(unverifiedField, uncheckedWarning(w, "a Pod's own spec.resources"))
	}
	dropGatedFromPod("spec")(w)
	if w.Old != nil {
		return
	}
	status := object.Map{"phase": "Pending", "qosClass": cmp.Or(w.Object.String("status", "qosClass"), QOSClass(spec))}
	if spec.Has("schedulingGates") {
		status["conditions"] = []any{map[string]any{
			"type": "PodScheduled", "status": "False", "reason": "SchedulingGated",
			"message":       "Scheduling is blocked due to non-empty scheduling gates",
			"lastProbeTime": nil, "lastTransitionTime": w.timestamp(),
		}}
	}
	w.Object["status"] = map[string]any(status)
	mergeLabelKeys(w)
	if spec.String("os", "name") != "windows" {
		copyAppArmorAnnotations(w.Object)
		if w.Kind.Minor < 34 {
			copyAppArmorFields(w.Object)
		}
	}
}

// validatePodContent checks what holds of a Pod however it is written.
func validatePodContent(w *Write, obj node) {
	spec := obj.at("spec")
	validatePodAnnotations(obj.at("metadata", "annotations"), spec.fields())
	validatePodSpec(w, spec, true)
	validateTokenVolumes(spec)
	validateEphemeralClaimNames(spec, w.Object.String("metadata", "name"))
}

func validatePod(w *Write, obj node) {
	spec, annotations := obj.at("spec"), obj.at("metadata", "annotations")
	validatePodContent(w, obj)
	if w.Old != nil {
		validateFixedAnnotations(annotations, w.Old.Map("metadata", "annotations"))
		validatePodUpdate(spec, w.Old.Map("spec"))
		return
	}
	validateProfilesAgree(annotations.fields(), spec)
	spec.forbidAll("they are added to a running Pod, through its ephemeralcontainers subresource", "ephemeralContainers")
	if spec.has("schedulingGates") {
		spec.forbidAll("a Pod gets a node only once its schedulingGates are gone", "nodeName")
	}
}

func validateTokenVolumes(spec node) {
	if spec.has("serviceAccountName") {
		return
	}
	spec.each("volumes", func(volume node) {
		volume.at("projected").each("sources", func(source node) {
			source.forbidAll("a token needs spec.serviceAccountName, which on most clusters an admission plugin fills in", "serviceAccountToken")
		})
	})
}

// validateEphemeralClaimNames checks the names of the claims that will be made for a Pod.
func validateEphemeralClaimNames(spec node, pod string) {
	made := sets.New[string]()
	spec.each("volumes", func(volume node) {
		if name := volume.at("name"); volume.has("ephemeral") && pod != "" && !name.zero() {
			claim := name.holding(pod + "-" + name.text())
			made.Insert(claim.text())
			claim.dnsSubdomain()
		}
	})
	spec.each("volumes", func(volume node) {
		if made.Has(volume.fields().String("persistentVolumeClaim", "claimName")) {
			volume.at("persistentVolumeClaim", "claimName").invalid("is the claim of one of this Pod's ephemeral volumes")
		}
	})
}
