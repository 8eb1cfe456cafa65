package rules

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

func validateStatefulSet(w *Write, obj node) {
	spec := obj.at("spec")
	spec.noneNegative("replicas", "minReadySeconds")
	spec.at("ordinals").noneNegative("start")
	if policy := spec.at("podManagementPolicy"); policy.text() != "OrderedReady" && policy.text() != "Parallel" {
		policy.invalid("has to be OrderedReady or Parallel")
	}
	for _, name := range []string{"whenDeleted", "whenScaled"} {
		spec.at("persistentVolumeClaimRetentionPolicy", name).among("Retain", "Delete")
	}
	validateStatefulSetStrategy(spec.at("updateStrategy"))
	if needSelector(spec) {
		validateStatefulSetTemplate(w, spec)
	}
	validateLongRunning(spec.at("template"))
	if w.Old != nil {
		validateStatefulSetUpdate(w, spec)
		return
	}
	spec.ifSet("serviceName", func(name node) {
		if !name.zero() {
			name.dnsLabel()
		}
	})
	if w.Kind.Minor >= sinceStatefulSetPodChecks {
		spec.each("volumeClaimTemplates", func(claim node) { validateClaimSpec(claim.at("spec")) })
	}
}

// sinceStatefulSetPodChecks is the first minor release that looks inside a StatefulSet's templates.
const sinceStatefulSetPodChecks = 34

func validateStatefulSetTemplate(w *Write, spec node) {
	template := spec.at("template")
	if w.Kind.Minor >= sinceStatefulSetPodChecks {
		template.grandfathered("StatefulSet template", func() { validatePodTemplate(w, template.holding(asStatefulPod(spec.fields()))) })
	}
	validateTemplateMetadata(template)
}

// asStatefulPod returns a StatefulSet's template as its controller will use it: with a volume for
// each claim template, and without the names that it sets itself.
func asStatefulPod(spec object.Map) map[string]any {
	var volumes []any
	claimed := sets.New[string]()
	for _, claim := range spec.Maps("volumeClaimTemplates") {
		if name := claim.String("metadata", "name"); !seenBefore(claimed, name) {
			volumes = append(volumes, map[string]any{"name": name, "persistentVolumeClaim": map[string]any{"claimName": name}})
		}
	}
	for _, volume := range spec.Maps("template", "spec", "volumes") {
		if !claimed.Has(volume.String("name")) {
			volumes = append(volumes, map[string]any(volume))
		}
	}
	pod := map[string]any{}
	maps.Copy(pod, spec.Map("template", "spec"))
	pod["volumes"], pod["hostname"], pod["subdomain"] = volumes, nil, nil
	return map[string]any{"metadata": spec.Get("template", "metadata"), "spec": pod}
}

func validateStatefulSetStrategy(strategy node) {
	switch rolling := strategy.at("rollingUpdate"); strategy.str("type") {
	case "OnDelete":
		if rolling.present() {
			rolling.invalid("%s", leftoverRollingUpdate("OnDelete"))
		}
	case "RollingUpdate":
		rolling.noneNegative("partition")
		rolling.ifSet("maxUnavailable", func(unavailable node) {
			if unavailable.shareOfPods() == 0 {
				unavailable.invalid("cannot be 0")
			}
		})
	default:
		strategy.grandfathered("StatefulSet strategy", func() { strategy.invalid("its type has to be RollingUpdate or OnDelete") })
	}
}

func validateStatefulSetUpdate(w *Write, spec node) {
	var changes []string
	for _, name := range []string{"selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy"} {
		field, old := spec.at(name), w.Old.Get("spec", name)
		if w.Kind.Minor >= 37 {
			field.immutable(old)
		} else if !field.equals(old) {
			changes = append(changes, name+field.whereChanged(old))
		}
	}
	if len(changes) > 0 {
		spec.forbidden("immutable in a StatefulSet: " + strings.Join(changes, ", "))
	}
}
