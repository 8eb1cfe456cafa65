package rules

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	requiredTerms  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)

func (p *podCheck) validateScheduling() {
	spec := p.spec
	spec.ifSet("nodeSelector", node.labels)
	spec.ifSet("affinity", validateAffinity)
	spec.ifSet("tolerations", validateTolerations)
	spec.ifSet("topologySpreadConstraints", p.validateSpreadConstraints)
	spec.ifSet("preemptionPolicy", func(policy node) { policy.needOneOf("PreemptLowerPriority", "Never") })
	spec.ifSet("schedulingGates", func(gates node) {
		names := sets.New[string]()
		for _, gate := range gates.items() {
			name := gate.holding(gate.str("name"))
			name.qualifiedName()
			name.unique(names)
		}
	})
}

func validateTolerations(tolerations node) {
	for _, toleration := range tolerations.items() {
		toleration.ifSet("key", node.qualifiedName)
		operator, effect := toleration.at("operator"), toleration.at("effect")
		if !toleration.has("key") && operator.text() != "Exists" {
			operator.invalid("a toleration without a key needs the operator Exists")
		}
		switch value := operator.holding(toleration.str("value")); operator.text() {
		case "", "Equal":
			value.satisfies(validation.IsValidLabelValue)
		case "Exists":
			if !value.zero() {
				value.invalid("the operator Exists takes no value; remove the value or use Equal")
			}
		default:
			operator.grandfathered("toleration operator", func() { operator.among("Equal", "Exists") })
		}
		effect.among("NoSchedule", "PreferNoSchedule", "NoExecute")
		if toleration.has("tolerationSeconds") && effect.text() != "NoExecute" {
			effect.invalid("tolerationSeconds needs the effect NoExecute")
		}
	}
}

func validateAffinity(affinity node) {
	affinity.ifSet("nodeAffinity", func(nodes node) {
		nodes.ifSet(requiredTerms, node.nodeSelector)
		nodes.each(preferredTerms, func(term node) {
			term.at("weight").between(1, 100)
			validateNodeSelectorTerm(term.at("preference"))
		})
	})
	for _, name := range []string{"podAffinity", "podAntiAffinity"} {
		affinity.ifSet(name, func(pods node) {
			pods.each(requiredTerms, validatePodAffinityTerm)
			pods.each(preferredTerms, func(term node) {
				term.at("weight").between(1, 100)
				validatePodAffinityTerm(term.at("podAffinityTerm"))
			})
		})
	}
}

func validatePodAffinityTerm(term node) {
	term.ifSet("labelSelector", node.labelSelector)
	term.ifSet("namespaceSelector", node.labelSelector)
	term.each("namespaces", func(name node) { name.spelled(term.path.Child("namespace")).dnsLabel() })
	validateLabelKeys(term)
	key := term.at("topologyKey")
	key.need()
	key.qualifiedName()
}

// validateLabelKeys checks the keys whose values a new Pod merges into the term's selector.
func validateLabelKeys(term node) {
	if !term.has("matchLabelKeys") && !term.has("mismatchLabelKeys") {
		return
	}
	if term.has("labelSelector") {
		term.each("matchLabelKeys", node.qualifiedName)
		term.each("mismatchLabelKeys", node.qualifiedName)
	} else {
		term.forbidAll("needs a labelSelector beside it", "matchLabelKeys", "mismatchLabelKeys")
	}
	_, repeated := selectorKeys(term.fields().Map("labelSelector"))
	mismatched := sets.New(term.fields().Strings("mismatchLabelKeys")...)
	for i, key := range slices.Backward(term.at("matchLabelKeys").items()) {
		if repeated.Has(key.text()) {
			repeated.Delete(key.text())
			key.spelled(term.path.Index(i)).invalid("is in both matchLabelKeys and labelSelector")
		}
		if mismatched.Has(key.text()) {
			key.invalid("is in both matchLabelKeys and mismatchLabelKeys")
		}
	}
}

func selectorKeys(selector object.Map) (all, repeated sets.Set[string]) {
	all, repeated = sets.KeySet(selector.Map("matchLabels")), sets.New[string]()
	for _, expression := range selector.Maps("matchExpressions") {
		if key := expression.String("key"); seenBefore(all, key) {
			repeated.Insert(key)
		}
	}
	return all, repeated
}

func (p *podCheck) validateSpreadConstraints(list node) {
	constraints := list.items()
	for _, constraint := range constraints {
		constraint.at("maxSkew").positive()
		constraint.at("topologyKey").need()
		constraint.at("whenUnsatisfiable").oneOf("DoNotSchedule", "ScheduleAnyway")
		constraint.ifSet("minDomains", func(domains node) {
			if domains.positive(); constraint.str("whenUnsatisfiable") != "DoNotSchedule" {
				domains.invalid("needs whenUnsatisfiable: DoNotSchedule")
			}
		})
		constraint.at("nodeAffinityPolicy").among("Honor", "Ignore")
		constraint.at("nodeTaintsPolicy").among("Honor", "Ignore")
		constraint.grandfathered("spread selector", constraint.at("labelSelector").labelSelector)
		constraint.grandfathered("spread keys", func() { p.validateSpreadKeys(constraint) })
	}
	// Of two alike, the server reports the first.
	later := sets.New[string]()
	for _, constraint := range slices.Backward(constraints) {
		pair := constraint.at("{topologyKey, whenUnsatisfiable}").holding(constraint.str("topologyKey") + ", " + constraint.str("whenUnsatisfiable"))
		pair.unique(later)
	}
}

func (p *podCheck) validateSpreadKeys(constraint node) {
	if p.w.Kind.Minor >= sinceSpreadKeysMerged {
		validateLabelKeys(constraint)
		return
	}
	if !constraint.has("labelSelector") {
		constraint.forbidAll("needs a labelSelector beside it", "matchLabelKeys")
	}
	selected, _ := selectorKeys(constraint.fields().Map("labelSelector"))
	constraint.each("matchLabelKeys", func(key node) {
		if key.qualifiedName(); selected.Has(key.text()) {
			key.invalid("is in both matchLabelKeys and labelSelector")
		}
	})
}

// mergeLabelKeys writes a new Pod's own label values into the selectors that ask for them.
func mergeLabelKeys(w *Write) {
	spec, labels := w.Object.Map("spec"), w.Object.Map("metadata", "labels")
	var terms []object.Map
	for _, name := range []string{"podAffinity", "podAntiAffinity"} {
		terms = append(terms, spec.Maps("affinity", name, requiredTerms)...)
		for _, weighted := range spec.Maps("affinity", name, preferredTerms) {
			terms = append(terms, weighted.Map("podAffinityTerm"))
		}
	}
	if w.Kind.Minor >= sinceSpreadKeysMerged {
		terms = append(terms, spec.Maps("topologySpreadConstraints")...)
	}
	for _, term := range terms {
		if selector := term.Map("labelSelector"); selector != nil {
			addExpressions(selector, term.Strings("matchLabelKeys"), "In", labels)
			addExpressions(selector, term.Strings("mismatchLabelKeys"), "NotIn", labels)
		}
	}
}

func addExpressions(selector object.Map, keys []string, operator string, labels object.Map) {
	for _, key := range keys {
		if value, found := labels[key]; found {
			expression := map[string]any{"key": key, "operator": operator, "values": []any{value}}
			selector["matchExpressions"] = append(selector.List("matchExpressions"), expression)
		}
	}
}
