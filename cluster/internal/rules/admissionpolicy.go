package rules

import (
	"fmt"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeapply/kubeapply/cluster/internal/celenv"
	"github.com/kubeapply/kubeapply/cluster/internal/expressions"
	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	maxAuditAnnotations     = 20
	maxAuditExpressionBytes = 5 << 10
)

func validateAdmissionPolicy(w *Write, obj node) {
	spec := obj.at("spec")
	spec.at("failurePolicy").among("Fail", "Ignore")
	spec.ifSet("paramKind", validateParamKind)
	if constraints := spec.at("matchConstraints"); constraints.present() {
		validateMatchResources(constraints)
		constraints.at("resourceRules").need()
	} else {
		constraints.required("say which requests the policy is for")
	}
	validateMatchConditions(spec)
	spec.each("variables", func(variable node) {
		if name := variable.at("name"); name.passes(node.needText) && !isCELName(name.text()) {
			name.invalid("has to be a name that CEL allows: letters, digits and underscores, and no reserved word")
		}
		variable.at("expression").needText()
	})
	if !spec.has("validations") && !spec.has("auditAnnotations") {
		spec.at("validations").required("a policy needs validations or auditAnnotations")
		spec.at("auditAnnotations").required("a policy needs validations or auditAnnotations")
	}
	spec.each("validations", validatePolicyRule)
	validateAuditAnnotations(spec.at("auditAnnotations"), obj.at("metadata").str("name"))
	validateExpressions(w, spec, w.Old.Map("spec"))
}

func validateParamKind(kind node) {
	if apiVersion := kind.at("apiVersion"); apiVersion.need() {
		if parsed, err := runtimeschema.ParseGroupVersion(apiVersion.text()); err != nil || parsed.Version == "" {
			apiVersion.invalid("has to be VERSION or GROUP/VERSION")
		} else {
			if parsed.Group != "" {
				apiVersion.holding(parsed.Group).dnsSubdomain()
			}
			apiVersion.holding(parsed.Version).satisfies(validation.IsDNS1035Label)
		}
	}
	if name := kind.at("kind"); name.need() {
		name.holding(strings.ToLower(name.text())).satisfies(validation.IsDNS1035Label)
	}
}

func isCELName(name string) bool {
	const reserved = "as break const continue else false for function if import in let loop namespace null package return true var void while"
	return len(validation.IsCIdentifier(name)) == 0 && !slices.Contains(strings.Fields(reserved), name)
}

func validatePolicyRule(rule node) {
	rule.at("expression").needText()
	rule.at("reason").among("Forbidden", "Invalid", "RequestEntityTooLarge")
	rule.ifSet("message", func(message node) {
		if text := strings.TrimSpace(message.text()); text == "" || strings.ContainsAny(text, "\r\n") {
			message.invalid("has to be one line of text")
		}
	})
	rule.ifSet("messageExpression", func(expression node) {
		if strings.TrimSpace(expression.text()) == "" {
			expression.invalid("is blank; write an expression or remove it")
		}
	})
}

func validateAuditAnnotations(annotations node, policyName string) {
	if annotations.size() > maxAuditAnnotations {
		annotations.invalid("can have %d items at most", maxAuditAnnotations)
	}
	keys := sets.New[string]()
	for _, annotation := range annotations.items() {
		value := annotation.at("valueExpression")
		if value.needText(); len(strings.TrimSpace(value.text())) > maxAuditExpressionBytes {
			value.required(fmt.Sprintf("can have %d bytes at most", maxAuditExpressionBytes))
		}
		key := annotation.at("key")
		key.holding(policyName + "/" + key.text()).qualifiedName()
		key.unique(keys)
	}
}

// validateExpressions compiles the CEL in a policy's spec or in a webhook. stored holds those from
// before the write.
func validateExpressions(w *Write, holder node, stored ...object.Map) {
	faults := expressions.CompileNew(holder.fields(), w.Kind.Minor).Faults()
	if len(faults) == 0 {
		return
	}
	// What a cluster has stored, or what calls a function that this build lacks, may compile there.
	excused := sets.New[string]()
	for _, old := range stored {
		for _, fault := range expressions.CompileNew(old, w.Kind.Minor).Faults() {
			excused.Insert(fault.Text)
		}
	}
	var untyped []string // the variables whose type is not known for that reason
	for _, fault := range faults {
		item := holder.at(fault.List).items()[fault.Index]
		readsUntyped := slices.ContainsFunc(untyped, func(variable string) bool { return strings.Contains(fault.Text, variable) })
		if !excused.Has(fault.Text) && !readsUntyped && !celenv.Lacks(w.Kind.Minor, fault.Text) {
			item.at(fault.Field).invalid("%s", fault.Problem)
			continue
		}
		w.NotChecked(fmt.Sprintf("%s, because it does not compile here (%s)", item.at(fault.Field).path, fault.Problem))
		if fault.List == "variables" {
			untyped = append(untyped, "variables."+item.str("name"))
		}
	}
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
				name.pathSegment()
				name.unique(names)
			})
		})
	}
}

func validatePolicyBinding(_ *Write, obj node) {
	spec := obj.at("spec")
	spec.at("policyName").needValid(node.dnsSubdomain)
	spec.ifSet("paramRef", validateParamRef)
	spec.ifSet("matchResources", validateMatchResources)
	actions := sets.New[string]()
	spec.at("validationActions").need()
	spec.each("validationActions", func(action node) {
		action.among("Audit", "Deny", "Warn")
		action.unique(actions)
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
