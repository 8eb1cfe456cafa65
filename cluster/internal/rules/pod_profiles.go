package rules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

// The annotations that chose security profiles before there were fields for them.
const (
	appArmorAnnotation         = "container.apparmor.security.beta.kubernetes.io/"
	podSeccompAnnotation       = "seccomp.security.alpha.kubernetes.io/pod"
	containerSeccompAnnotation = "container.seccomp.security.alpha.kubernetes.io/"
)

// profileOf gives the field that a profile annotation stands for, or nil if it stands for none.
func profileOf(annotation string, seccomp bool) object.Map {
	switch name, local := strings.CutPrefix(annotation, "localhost/"); {
	case local:
		return object.Map{"type": "Localhost", "localhostProfile": name}
	case annotation == "unconfined":
		return object.Map{"type": "Unconfined"}
	case annotation == "runtime/default", seccomp && annotation == "docker/default":
		return object.Map{"type": "RuntimeDefault"}
	default:
		return nil
	}
}

func validateProfileAnnotations(annotations node, spec object.Map) {
	const profiles = "has to be runtime/default, unconfined or localhost/NAME"
	var containers sets.Set[string]
	for _, key := range annotations.keys() {
		if key == podSeccompAnnotation || strings.HasPrefix(key, containerSeccompAnnotation) {
			if profile := annotations.at(key); profileOf(profile.text(), true) == nil {
				profile.invalid(profiles)
			} else {
				profile.holding(strings.TrimPrefix(profile.text(), "localhost/")).relativePath()
			}
		}
		if name, found := strings.CutPrefix(key, appArmorAnnotation); found {
			if containers == nil {
				containers = namesOf(allContainers(spec))
			}
			profile := annotations.key(key)
			if !containers.Has(name) {
				profile.invalid("the pod has no container of this name")
			}
			if !profile.zero() && profileOf(profile.text(), false) == nil {
				profile.invalid(profiles)
			}
		}
	}
}

func namesOf(items []object.Map) sets.Set[string] {
	names := sets.New[string]()
	for _, item := range items {
		names.Insert(item.String("name"))
	}
	return names
}

// validateProfilesAgree reports a profile that an annotation and a field choose differently.
func validateProfilesAgree(annotations object.Map, spec node) {
	if len(annotations) == 0 {
		return
	}
	agree := func(key string, profile node, seccomp bool) {
		if !annotations.Has(key) || !slices.Contains([]string{"RuntimeDefault", "Localhost", "Unconfined"}, profile.str("type")) {
			return
		}
		switch annotated := profileOf(annotations.String(key), seccomp); {
		case annotated.String("type") != profile.str("type"):
			profile.at("type").forbidden("differs from the annotation " + key)
		case profile.str("type") == "Localhost" && annotated["localhostProfile"] != profile.fields()["localhostProfile"]:
			profile.at("localhostProfile").forbidden("differs from the annotation " + key)
		}
	}
	agree(podSeccompAnnotation, spec.at("securityContext", "seccompProfile"), true)
	eachContainer(spec, func(container node) {
		agree(containerSeccompAnnotation+container.str("name"), container.at("securityContext", "seccompProfile"), true)
		profile := container.at("securityContext", "appArmorProfile")
		if !profile.present() {
			profile.value = spec.fields().Get("securityContext", "appArmorProfile")
		}
		if spec.fields().String("os", "name") != "windows" {
			agree(appArmorAnnotation+container.str("name"), profile, false)
		}
	})
}

// copyAppArmorAnnotations gives a new Pod's containers the fields that their annotations stand for.
func copyAppArmorAnnotations(pod object.Map) {
	spec, annotations := pod.Map("spec"), pod.Map("metadata", "annotations")
	for _, container := range allContainers(spec) {
		profile := profileOf(annotations.String(appArmorAnnotation+container.String("name")), false)
		name := profile.String("localhostProfile")
		usable := profile != nil && (profile.String("type") != "Localhost" || name != "" && strings.TrimSpace(name) == name)
		if usable && !object.Equal(profile, spec.Get("securityContext", "appArmorProfile")) {
			fillMissing(container.Ensure("securityContext"), fields{"appArmorProfile": map[string]any(profile)})
		}
	}
}

// copyAppArmorFields writes the annotations that older nodes read in place of the fields.
func copyAppArmorFields(pod object.Map) {
	for _, container := range allContainers(pod.Map("spec")) {
		profile := container.Map("securityContext", "appArmorProfile")
		if profile == nil {
			profile = pod.Map("spec", "securityContext", "appArmorProfile")
		}
		annotation := map[string]string{"Unconfined": "unconfined", "RuntimeDefault": "runtime/default"}[profile.String("type")]
		if profile.String("type") == "Localhost" && profile.Has("localhostProfile") {
			annotation = "localhost/" + profile.String("localhostProfile")
		}
		if annotation != "" {
			fillMissing(pod.Ensure("metadata", "annotations"), fields{appArmorAnnotation + container.String("name"): annotation})
		}
	}
}
