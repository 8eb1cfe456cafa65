package rules

import (
	"maps"
	"slices"
	"strings"
	"time"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

func pods() group {
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Kind: "Pod"}: {
				GracePeriod:    podGracePeriod,
				StatusKeeps:    [][]string{{"spec"}, {"metadata", "deletionTimestamp"}, {"metadata", "ownerReferences"}},
				Prepare:        preparePod,
				Generation:     specChanged,
				Validate:       validatePod,
				ValidateStatus: validatePodStatus,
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
		static: map[string]fields{"core.v1.ReplicationControllerSpec": {"replicas": int64(1)}},
		derived: map[string]func(object.Map){
			"core.v1.Pod":                   defaultPod,
			"core.v1.PodStatus":             mirrorPodIP,
			"core.v1.ReplicationController": defaultReplicationController,
		},
		later: map[string]laterDefault{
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

// mirrorPodIP keeps podIP the first of podIPs. Where they disagree, podIP wins.
func mirrorPodIP(status object.Map) {
	address, all := status.String("podIP"), status.Maps("podIPs")
	switch {
	case address != "" && (len(all) == 0 || all[0].String("ip") != address):
		status["podIPs"] = []any{map[string]any{"ip": address}}
	case len(all) > 0 && all[0].String("ip") != "":
		status["podIP"] = all[0].String("ip")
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
		w.Warn(uncheckedWarning(w, "a Pod's own spec.resources"))
	}
	dropGatedFromPod("spec")(w)
	if w.Old != nil {
		return
	}
	status := object.Map{"phase": "Pending", "qosClass": qosClass(spec)}
	if spec.Has("schedulingGates") {
		status["conditions"] = []any{map[string]any{
			"type": "PodScheduled", "status": "False", "reason": "SchedulingGated",
			"message":       "Scheduling is blocked due to non-empty scheduling gates",
			"lastProbeTime": nil, "lastTransitionTime": w.Now.UTC().Format(time.RFC3339),
		}}
	}
	w.Object["status"] = map[string]any(status)
	mergeLabelKeys(w)
	copyAppArmorAnnotations(w.Object)
}

// preparePodStatus keeps what a writer that does not know of it would otherwise clear.
func preparePodStatus(w *Write) {
	for _, name := range []string{"qosClass", "observedGeneration"} {
		if !w.Object.Has("status", name) {
			w.Object.Take(w.Old, "status", name)
		}
	}
	observed := map[string]any{}
	for _, condition := range slices.Backward(w.Old.Maps("status", "conditions")) {
		observed[condition.String("type")] = condition["observedGeneration"]
	}
	for _, condition := range w.Object.Maps("status", "conditions") {
		if generation := observed[condition.String("type")]; generation != nil {
			fillMissing(condition, fields{"observedGeneration": generation})
		}
	}
}

func validatePod(w *Write, obj node) {
	spec, annotations := obj.at("spec"), obj.at("metadata", "annotations")
	validatePodAnnotations(annotations, spec.fields())
	validatePodSpec(w, spec, true)
	validateTokenVolumes(spec)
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

// validateFixedAnnotations reports a change to the annotations that a running Pod cannot follow.
func validateFixedAnnotations(annotations node, old object.Map) {
	for _, key := range sets.List(sets.KeySet(old).Union(sets.KeySet(annotations.fields()))) {
		fixed := key == mirrorAnnotation || strings.HasPrefix(key, appArmorAnnotation)
		if fixed && old[key] != annotations.fields()[key] {
			annotations.key(key).forbidden("cannot be added, changed or removed once the Pod exists")
		}
	}
}

func validatePodUpdate(spec node, old object.Map) {
	// allowed becomes the stored spec with every change that a Pod permits.
	allowed := object.Map(object.CopyMap(old))
	for _, list := range []string{"containers", "initContainers"} {
		containers := spec.fields().Maps(list)
		if len(containers) != len(old.List(list)) {
			spec.at(list).forbidden("a Pod cannot gain or lose containers; delete it and create it again")
			return
		}
		for i, container := range allowed.Maps(list) {
			container.Take(containers[i], "image")
		}
	}
	deadline, before := spec.at("activeDeadlineSeconds"), old.Get("activeDeadlineSeconds")
	if raised := deadline.number() > old.Int("activeDeadlineSeconds"); before != nil && (raised || !deadline.present()) {
		if deadline.invalid("can only be lowered once it is set"); raised {
			return
		}
	}
	validateKeptTolerations(spec.at("tolerations"), old.Maps("tolerations"))
	gates := namesOf(old.Maps("schedulingGates"))
	spec.each("schedulingGates", func(gate node) {
		if !gates.Has(gate.str("name")) {
			gate.at("name").forbidden("gates can only be removed once the Pod exists")
		}
	})
	for _, name := range []string{"activeDeadlineSeconds", "tolerations", "schedulingGates"} {
		allowed.Take(spec.fields(), name)
	}
	if len(gates) > 0 {
		validateNarrowedPlacement(spec, old)
		takePlacement(allowed, spec.fields())
	}
	if !spec.equals(map[string]any(allowed)) {
		spec.forbidden("a Pod can change only its images, activeDeadlineSeconds and added tolerations" +
			spec.whereChanged(map[string]any(allowed)) + "; delete it and create it again")
	}
}

func validateKeptTolerations(tolerations node, old []object.Map) {
	identity := func(t object.Map) [4]string {
		return [4]string{t.String("key"), t.String("operator"), t.String("value"), t.String("effect")}
	}
	kept := map[[4]string]bool{}
	for _, toleration := range tolerations.items() {
		kept[identity(toleration.fields())] = true
	}
	if slices.ContainsFunc(old, func(toleration object.Map) bool { return !kept[identity(toleration)] }) {
		tolerations.forbidden("a Pod keeps the tolerations it has; only their tolerationSeconds can change")
	}
}

// takePlacement gives a pod spec the nodeSelector and node affinity of another.
func takePlacement(spec, from object.Map) {
	spec.Take(from, "nodeSelector")
	spec.Take(from, "affinity", "nodeAffinity")
	if len(spec.Map("affinity")) == 0 && len(from.Map("affinity")) == 0 {
		spec.Take(from, "affinity")
	}
}

// validateNarrowedPlacement lets a gated Pod add to where it may run, and nothing else.
func validateNarrowedPlacement(spec node, old object.Map) {
	const why = "can only be added to while the Pod is gated"
	if selector := spec.at("nodeSelector"); !hasAll(selector.fields(), old.Map("nodeSelector")) {
		selector.invalid(why)
	}
	before := old.Maps("affinity", "nodeAffinity", requiredTerms, "nodeSelectorTerms")
	terms := spec.at("affinity", "nodeAffinity", requiredTerms, "nodeSelectorTerms")
	if len(before) == 0 {
		return
	}
	if terms.size() != len(before) {
		terms.invalid("cannot gain or lose terms")
		return
	}
	for i, term := range terms.items() {
		for _, list := range slices.Sorted(maps.Keys(before[i])) {
			was, now := before[i].List(list), term.fields().List(list)
			if len(now) < len(was) || !object.Equal(was, now[:len(was)]) {
				term.invalid(why)
			}
		}
	}
}

func validatePodStatus(w *Write, obj node) {
	status := obj.at("status")
	validateFixedAnnotations(obj.at("metadata", "annotations"), w.Old.Map("metadata", "annotations"))
	status.at("qosClass").immutable(w.Old.Get("status", "qosClass"))
	status.noneNegative("observedGeneration")
	if status.str("nominatedNodeName") != w.Old.String("status", "nominatedNodeName") {
		status.ifSet("nominatedNodeName", node.dnsSubdomain)
	}
	for _, list := range []string{"podIPs", "hostIPs"} {
		status.each(list, func(entry node) { entry.holding(entry.str("ip")).ipAddress(w) })
	}
}
