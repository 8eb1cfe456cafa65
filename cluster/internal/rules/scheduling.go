package rules

import (
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// scheduling holds the groups scheduling.k8s.io, node.k8s.io and coordination.k8s.io.
func scheduling() group {
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Group: "scheduling.k8s.io", Kind: "PriorityClass"}: {Generation: neverChanged, Validate: validatePriorityClass},
			{Group: "node.k8s.io", Kind: "RuntimeClass"}:        {CreateOnUpdate: true, NeedsResourceVersion: true, AnyFinalizer: true, Validate: validateRuntimeClass},
			{Group: "coordination.k8s.io", Kind: "Lease"}:       {CreateOnUpdate: true, NeedsResourceVersion: true, AnyFinalizer: true, Validate: validateLease},
		},
		staticDefaults: map[string]fields{"scheduling.v1.PriorityClass": {"preemptionPolicy": "PreemptLowerPriority"}},
		gateOpensIn:    map[string]map[string]int{"coordination.v1.LeaseSpec": {"strategy": stillOff, "preferredHolder": stillOff}},
	}
}

// highestPriority bounds the classes that users make.
const highestPriority = 1_000_000_000

// SystemPriority gives the value of a PriorityClass that every cluster has.
func SystemPriority(class string) (value int64, builtIn bool) {
	value, builtIn = map[string]int64{"system-cluster-critical": 2 * highestPriority, "system-node-critical": 2*highestPriority + 1000}[class]
	return value, builtIn
}

func validatePriorityClass(w *Write, obj node) {
	name, value := obj.at("metadata", "name"), obj.at("value")
	if w.Old != nil {
		value.forbidChange(w.Old["value"])
		obj.keepFixed(w.Old, "preemptionPolicy")
		return
	}
	obj.at("preemptionPolicy").needOneOf("Never", "PreemptLowerPriority")
	switch reserved, known := SystemPriority(name.text()); {
	case known && value.number() == reserved && !obj.flag("globalDefault"):
	case strings.HasPrefix(name.text(), "system-"):
		name.forbidden("names that start with system- are kept for the classes that Kubernetes makes")
	case value.number() > highestPriority:
		value.forbidden("cannot be above 1000000000")
	}
}

func validateRuntimeClass(w *Write, obj node) {
	obj.keepFixed(w.Old, "handler")
	obj.at("handler").dnsLabel()
	overhead := obj.at("overhead", "podFixed").spelled(obj.path.Child("overhead", "limits"))
	for _, name := range overhead.keys() {
		amount := overhead.key(name)
		containerResourceName(amount.holding(name))
		validateResourceAmount(name, amount)
	}
	validateTolerations(obj.at("scheduling", "tolerations").spelled(obj.path.Child("scheduling", "tolerations", "tolerations")))
	obj.at("scheduling", "nodeSelector").labels()
	seen := sets.New[[4]string]()
	obj.at("scheduling").each("tolerations", func(toleration node) {
		if seenBefore(seen, tolerationIdentity(toleration.fields())) {
			toleration.duplicate()
		}
	})
}

func validateLease(_ *Write, obj node) {
	obj.at("spec").ifSet("leaseDurationSeconds", node.positive)
	obj.at("spec").noneNegative("leaseTransitions")
}
