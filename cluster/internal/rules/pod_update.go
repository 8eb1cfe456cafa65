package rules

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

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
			spec.at(list).forbidden("a Pod cannot gain or lose containers")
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
			spec.whereChanged(map[string]any(allowed)))
	}
}

// tolerationIdentity is all of a toleration but its tolerationSeconds.
func tolerationIdentity(t object.Map) [4]string {
	return [4]string{t.String("key"), t.String("operator"), t.String("value"), t.String("effect")}
}

func validateKeptTolerations(tolerations node, old []object.Map) {
	kept := map[[4]string]bool{}
	for _, toleration := range tolerations.items() {
		kept[tolerationIdentity(toleration.fields())] = true
	}
	if slices.ContainsFunc(old, func(toleration object.Map) bool { return !kept[tolerationIdentity(toleration)] }) {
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
