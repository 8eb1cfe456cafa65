package rules

import (
	"k8s.io/apimachinery/pkg/api/validation/path"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
)

func policy() group {
	return group{kinds: map[runtimeschema.GroupKind]*Kind{
		{Group: "policy", Kind: "PodDisruptionBudget"}: {
			Name:                 path.ValidatePathSegmentName,
			AnyFinalizer:         true,
			NeedsResourceVersion: true,
			Generation:           specChanged,
			Validate:             validateDisruptionBudget,
			ValidateStatus:       validateDisruptionBudgetStatus,
		},
	}}
}

func validateDisruptionBudget(_ *Write, obj node) {
	spec := obj.at("spec")
	if spec.has("minAvailable") && spec.has("maxUnavailable") {
		spec.invalid("%s", onlyOne("of minAvailable and maxUnavailable", "minAvailable"))
	}
	spec.at("minAvailable").shareOfPods()
	spec.at("maxUnavailable").shareOfPods()
	spec.at("selector").labelSelector()
	spec.at("unhealthyPodEvictionPolicy").among("IfHealthyBudget", "AlwaysAllow")
}

func validateDisruptionBudgetStatus(_ *Write, obj node) {
	status := obj.at("status")
	status.noneNegative("disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods")
	status.at("conditions").standardConditions()
}
