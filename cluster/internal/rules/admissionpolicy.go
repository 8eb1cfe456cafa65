package rules

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

// validateAdmissionPolicy checks all but the CEL in a policy, which is not compiled.
func validateAdmissionPolicy(_ *Write, obj node) {
	spec := obj.at("spec")
	spec.at("failurePolicy").among("Fail", "Ignore")
	spec.ifSet("paramKind", func(kind node) { kind.needAll("apiVersion", "kind") })
	if constraints := spec.at("matchConstraints"); constraints.present() {
		validateMatchResources(constraints)
		constraints.at("resourceRules").need()
	} else {
		constraints.required("say which requests the policy is for")
	}
	validateMatchConditions(spec)
	spec.each("variables", func(variable node) {
		if variable.at("name").needText(); !variable.at("name").zero() {
			variable.at("name").satisfies(validation.IsCIdentifier)
		}
		variable.at("expression").needText()
	})
	if !spec.has("validations") && !spec.has("auditAnnotations") {
		spec.at("validations").required("a policy needs validations or auditAnnotations")
		spec.at("auditAnnotations").required("a policy needs validations or auditAnnotations")
	}
	spec.each("validations", func(rule node) {
		rule.at("expression").needText()
		rule.at("reason").among("Forbidden", "Invalid", "RequestEntityTooLarge", "Unauthorized")
		rule.ifSet("message", func(message node) {
			if text := strings.TrimSpace(message.text()); text == "" || strings.Contains(text, "\n") {
				message.invalid("has to be one line of text")
			}
		})
	})
	keys := sets.New[string]()
	spec.each("auditAnnotations", func(annotation node) {
		annotation.at("valueExpression").needText()
		key := annotation.at("key")
		if key.holding(obj.at("metadata").str("name") + "/" + key.text()).qualifiedName(); key.repeats(keys) {
			key.duplicate()
		}
	})
}

func validatePolicyStatus(_ *Write, obj node) {
	obj.at("status", "typeChecking").each("expressionWarnings", func(warning node) { warning.needAll("fieldRef", "warning") })
	obj.at("status", "conditions").standardConditions()
}

func validateMatchResources(match node) {
	validateMatching(match)
	for _, list := range []string{"resourceRules", "excludeResourceRules"} {
		match.each(list, func(rule node) {
			validateAdmissionRule(rule)
			names := sets.New[string]()
			rule.each("resourceNames", func(name node) {
				if name.pathSegment(); name.repeats(names) {
					name.duplicate()
				}
			})
		})
	}
}

func validatePolicyBinding(_ *Write, obj node) {
	spec := obj.at("spec")
	if policy := spec.at("policyName"); policy.need() {
		policy.dnsSubdomain()
	}
	spec.ifSet("paramRef", validateParamRef)
	spec.ifSet("matchResources", validateMatchResources)
	actions := sets.New[string]()
	spec.at("validationActions").need()
	spec.each("validationActions", func(action node) {
		if action.among("Audit", "Deny", "Warn"); action.repeats(actions) {
			action.duplicate()
		}
	})
	if actions.HasAll("Deny", "Warn") {
		spec.at("validationActions").invalid("Deny already tells the client; remove Warn or Deny")
	}
}

func validateParamRef(reference node) {
	reference.ifSet("name", node.pathSegment)
	reference.at("selector").labelSelector()
	reference.at("parameterNotFoundAction").needOneOf("Allow", "Deny")
	switch named, selects := reference.has("name"), reference.has("selector"); {
	case named && selects:
		reference.forbidAll("name and selector exclude each other; remove one of them", "name", "selector")
	case !named && !selects:
		reference.required("needs a name or a selector")
	}
}
