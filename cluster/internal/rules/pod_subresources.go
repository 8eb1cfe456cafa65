package rules

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/object"
)

// The first minor releases in which a resize may do these.
const (
	sinceMemoryLimitLowered = 34
	sincePodResourcesResize = 36
)

func podSubresources() map[string]Subresource {
	return map[string]Subresource{
		"ephemeralcontainers": {prepareEphemeralContainers, validateEphemeralUpdate},
		"resize":              {prepareResize, validateResize},
	}
}

// restoreSpec gives w.Object the stored spec, and returns the one that was sent.
func restoreSpec(w *Write) (sent object.Map) {
	sent = w.Object.Map("spec")
	w.Object.Take(w.Old, "spec")
	return sent
}

// wholePod is the place of a fault that the server finds with no field.
func wholePod(obj node) node { return obj.spelled(field.NewPath("")) }

func prepareEphemeralContainers(w *Write) {
	sent := restoreSpec(w)
	w.Object.Map("spec").Take(sent, "ephemeralContainers")
	dropGatedFromPod("spec")(w)
}

func validateEphemeralUpdate(w *Write, obj node) {
	if w.Old.Has("metadata", "annotations", mirrorAnnotation) {
		wholePod(obj).forbidden("a static Pod cannot have ephemeral containers")
		return
	}
	validatePodContent(w, obj)
	list := obj.at("spec", "ephemeralContainers")
	items := list.items()
	for _, old := range w.Old.Maps("spec", "ephemeralContainers") {
		name := old.String("name")
		if i := slices.IndexFunc(items, func(item node) bool { return item.str("name") == name }); i < 0 {
			list.forbidden("the ephemeral container " + name + " cannot be removed")
		} else if !items[i].equals(map[string]any(old)) {
			list.forbidden("the ephemeral container " + name + " cannot be changed")
		}
	}
}

var resizableLists = [...]string{"containers", "initContainers"}

func prepareResize(w *Write) {
	sent := restoreSpec(w)
	spec := w.Object.Map("spec")
	for _, list := range resizableLists {
		if !slices.EqualFunc(sent.Maps(list), spec.Maps(list), func(a, b object.Map) bool { return a["name"] == b["name"] }) {
			spec.Take(sent, list) // for validation to refuse
			continue
		}
		wanted := sent.Maps(list)
		for i, container := range spec.Maps(list) {
			container.Take(wanted[i], "resources")
			container.Take(wanted[i], "resizePolicy") // for validation to refuse
		}
	}
	if w.Kind.Minor >= sincePodResourcesResize && (sent.Has("resources") || spec.Has("resources")) {
		spec.Take(sent, "resources")
		w.Unchecked(unverifiedField, uncheckedWarning(w, "a Pod's own spec.resources"))
	}
}

func validateResize(w *Write, obj node) {
	spec, old := obj.at("spec"), w.Old.Map("spec")
	switch {
	case len(old.Map("resources")) > 0 && w.Kind.Minor < sincePodResourcesResize:
		wholePod(obj).forbidden("a Pod with its own spec.resources cannot be resized")
		return
	case w.Old.Has("metadata", "annotations", mirrorAnnotation):
		wholePod(obj).forbidden("a static Pod cannot be resized")
		return
	case old.String("os", "name") == "windows":
		wholePod(obj).forbidden("a Windows Pod cannot be resized")
		return
	}
	validatePodContent(w, obj)
	if class := cmp.Or(w.Old.String("status", "qosClass"), QOSClass(old)); class != QOSClass(spec.fields()) {
		spec.holding(class).invalid("a resize cannot change the Pod's QOS class")
	}
	statuses := w.Old.Maps("status", "containerStatuses")
	if i := slices.IndexFunc(statuses, func(status object.Map) bool { return status.Has("state", "running") }); i >= 0 && !statuses[i].Has("resources") {
		spec.forbidden("the Pod is running on a node without support for resize: its containerStatuses have no resources")
	}
	if !spec.passes(func(spec node) { validateSameContainers(spec, old) }) {
		return
	}
	for _, list := range resizableLists {
		before := old.Maps(list)
		for i, container := range spec.at(list).items() {
			if list == "containers" || isSidecar(before[i]) || w.Kind.Minor >= sinceInitContainerResize {
				validateContainerResize(w, spec, container, before[i])
			} else if !container.equals(map[string]any(before[i])) {
				spec.forbidden("an init container can be resized only if it is a sidecar")
			}
		}
	}
}

func validateSameContainers(spec node, old object.Map) {
	for _, list := range resizableLists {
		before := old.Maps(list)
		if spec.at(list).size() != len(before) {
			spec.at(list).forbidden("a resize cannot add or remove containers")
			continue
		}
		for i, container := range spec.at(list).items() {
			if container.str("name") != before[i].String("name") {
				container.at("name").forbidden("a resize cannot rename or reorder containers")
			}
		}
	}
}

func validateContainerResize(w *Write, spec, container node, old object.Map) {
	resources := container.at("resources")
	allowed := object.Map(object.CopyMap(old.Map("resources")))
	for _, side := range []string{"requests", "limits"} {
		amounts, before := resources.at(side), old.Map("resources", side)
		if slices.ContainsFunc(slices.Collect(maps.Keys(before)), func(name string) bool { return isCompute(name) && !amounts.has(name) }) ||
			len(before) > 0 && amounts.zero() {
			amounts.forbidden("a resize cannot remove " + side)
		}
		allowed.Take(resources.fields(), side, "cpu")
		allowed.Take(resources.fields(), side, "memory")
	}
	if !resources.equals(map[string]any(allowed)) || !container.at("resizePolicy").equals(old["resizePolicy"]) {
		spec.forbidden("a resize can change only cpu and memory")
	}
	restarts := slices.ContainsFunc(container.fields().Maps("resizePolicy"), func(policy object.Map) bool {
		return policy.String("resourceName") == "memory" && policy.String("restartPolicy") == "RestartContainer"
	})
	if limit := resources.at("limits").key("memory"); w.Kind.Minor < sinceMemoryLimitLowered && !restarts && !limit.quantity().IsZero() {
		if before := limit.holding(old.Get("resources", "limits", "memory")).quantity(); before.IsZero() || before.Cmp(*limit.quantity()) > 0 {
			limit.forbidden("it can be added or lowered only with the resizePolicy RestartContainer")
		}
	}
}
