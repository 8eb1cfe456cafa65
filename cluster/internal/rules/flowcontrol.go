package rules

import (
	"math"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

// flowControl holds the flowcontrol.apiserver.k8s.io group.
func flowControl() group {
	const name = "flowcontrol.apiserver.k8s.io"
	kind := func(validate func(*Write, node)) *Kind {
		return &Kind{
			Generation: specChanged,
			Validate:   validate, ValidateStatus: validateFlowConditions,
		}
	}
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Group: name, Kind: "FlowSchema"}:                 kind(validateFlowSchema),
			{Group: name, Kind: "PriorityLevelConfiguration"}: kind(validatePriorityLevel),
		},
		staticDefaults: map[string]fields{
			"flowcontrol.v1.FlowSchemaSpec":                    {"matchingPrecedence": int64(1000)},
			"flowcontrol.v1.ExemptPriorityLevelConfiguration":  {"nominalConcurrencyShares": int64(0), "lendablePercent": int64(0)},
			"flowcontrol.v1.LimitedPriorityLevelConfiguration": {"nominalConcurrencyShares": int64(30), "lendablePercent": int64(0)},
			"flowcontrol.v1.QueuingConfiguration":              {"queues": int64(64), "handSize": int64(8), "queueLengthLimit": int64(50)},
		},
	}
}

func validateFlowConditions(_ *Write, obj node) {
	types := sets.New[string]()
	obj.at("status").each("conditions", func(condition node) {
		conditionType := condition.at("type")
		conditionType.need()
		conditionType.unique(types)
	})
}

func validateFlowSchema(w *Write, obj node) {
	spec, lowest := obj.at("spec"), int64(2)
	if w.Object.String("metadata", "name") == "exempt" {
		lowest = 1
	}
	spec.at("matchingPrecedence").between(lowest, 10000)
	spec.ifSet("distinguisherMethod", func(method node) { method.at("type").oneOf("ByNamespace", "ByUser") })
	spec.at("priorityLevelConfiguration", "name").needValid(node.dnsSubdomain)
	spec.each("rules", func(rule node) {
		rule.at("subjects").need()
		rule.each("subjects", validateFlowSubject)
		if !rule.has("resourceRules") && !rule.has("nonResourceRules") {
			rule.required("needs resourceRules or nonResourceRules")
		}
		rule.each("resourceRules", validateFlowResources)
		rule.each("nonResourceRules", func(urls node) {
			validateFlowVerbs(urls.at("verbs"))
			urls.at("nonResourceURLs").need()
			if urls.at("nonResourceURLs").passes(node.wildcardAlone) {
				urls.each("nonResourceURLs", validateFlowURL)
			}
		})
	})
}

func validateFlowURL(url node) {
	fixed := strings.TrimSuffix(url.text(), "/*") + "/"
	if url.text() != "*" && (!strings.HasPrefix(url.text(), "/") || strings.ContainsAny(fixed, " *") || strings.Contains(url.text(), "//")) {
		url.invalid(`has to be "*" or a path such as /healthz, which may end in /*`)
	}
}

func validateFlowSubject(subject node) {
	subject.at("kind").oneOf("Group", "ServiceAccount", "User")
	own, known := map[string]string{"Group": "group", "ServiceAccount": "serviceAccount", "User": "user"}[subject.str("kind")]
	if !known {
		return
	}
	others := slices.DeleteFunc([]string{"group", "serviceAccount", "user"}, func(name string) bool { return name == own })
	subject.forbidAll("does not go with kind "+subject.str("kind"), others...)
	switch member := subject.at(own); {
	case !member.present():
		member.required("kind " + subject.str("kind") + " needs it")
	case own == "serviceAccount":
		if name := member.at("name"); name.need() && name.text() != "*" {
			name.dnsSubdomain()
		}
		member.at("namespace").needValid(node.dnsLabel)
	default:
		member.needAll("name")
	}
}

func validateFlowResources(rule node) {
	validateFlowVerbs(rule.at("verbs"))
	for _, name := range []string{"apiGroups", "resources"} {
		rule.at(name).need()
		rule.at(name).wildcardAlone()
	}
	namespaces := rule.at("namespaces")
	if namespaces.zero() && !rule.flag("clusterScope") {
		namespaces.required("list namespaces, or set clusterScope")
	}
	if namespaces.wildcardAlone(); !slices.Contains(rule.fields().Strings("namespaces"), "*") {
		rule.each("namespaces", node.dnsLabel)
	}
}

func validateFlowVerbs(verbs node) {
	verbs.need()
	verbs.wildcardAlone()
	if list, _ := verbs.value.([]any); slices.Contains(list, any("*")) {
		return
	}
	for _, verb := range verbs.items() {
		verb.spelled(verbs.path).among("create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch")
	}
}

func validatePriorityLevel(w *Write, obj node) {
	spec := obj.at("spec")
	levelType := spec.at("type")
	levelType.oneOf("Exempt", "Limited")
	if (w.Object.String("metadata", "name") == "exempt") != (levelType.text() == "Exempt") {
		levelType.invalid("is Exempt for the level named exempt, and for no other")
	}
	switch levelType.text() {
	case "Exempt":
		spec.forbidAll("does not go with type Exempt", "limited")
		spec.ifSet("exempt", validateShares)
	case "Limited":
		spec.forbidAll("does not go with type Limited", "exempt")
		if limited := spec.at("limited"); limited.need() {
			validateShares(limited)
			validateLimitResponse(limited.at("limitResponse"))
		}
	}
}

func validateShares(level node) {
	level.noneNegative("nominalConcurrencyShares", "borrowingLimitPercent")
	level.at("lendablePercent").between(0, 100)
}

func validateLimitResponse(response node) {
	response.at("type").oneOf("Queue", "Reject")
	switch queuing := response.at("queuing"); {
	case response.str("type") == "Reject":
		response.forbidAll("does not go with type Reject; remove it", "queuing")
	case response.str("type") == "Queue" && queuing.need():
		queuing.at("queueLengthLimit").positive()
		queuing.at("queues").between(1, 10_000_000)
		queues, hand := queuing.at("queues").number(), queuing.at("handSize")
		if hand.between(1, queues); queues > 0 && math.Ceil(math.Log2(float64(queues))*float64(hand.number())) > 60 {
			hand.invalid("is too large for %d queues: dealing a hand may take 60 bits at most", queues)
		}
	}
}
