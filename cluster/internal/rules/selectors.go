package rules

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeapply/kubeapply/internal/object"
)

// labelSelector checks a LabelSelector, which may be missing.
func (n node) labelSelector() {
	n.ifSet("matchLabels", node.labels)
	n.each("matchExpressions", func(expression node) {
		validateSetExpression(expression)
		n.grandfathered("selector value", func() { expression.each("values", labelValue) })
	})
}

func labelValue(value node) { value.satisfies(validation.IsValidLabelValue) }

func validateSetExpression(expression node) {
	expression.at("key").qualifiedName()
	operator, values := expression.at("operator"), expression.at("values")
	switch operator.text() {
	case "In", "NotIn":
		if values.zero() {
			values.required("the operator " + operator.text() + " needs at least one value")
		}
	case "Exists", "DoesNotExist":
		if !values.zero() {
			values.forbidden("the operator " + operator.text() + " takes no values")
		}
	default:
		operator.invalid("is no operator; use one such as In, NotIn, Exists or DoesNotExist")
	}
}

// nodeSelector checks a NodeSelector that is there.
func (n node) nodeSelector() {
	n.at("nodeSelectorTerms").need()
	n.each("nodeSelectorTerms", func(term node) {
		validateNodeSelectorTerm(term)
		n.grandfathered("node selector value", func() {
			term.each("matchExpressions", func(expression node) { expression.each("values", labelValue) })
		})
	})
}

func validateNodeSelectorTerm(term node) {
	term.each("matchExpressions", func(expression node) {
		if operator := expression.str("operator"); operator != "Gt" && operator != "Lt" {
			validateSetExpression(expression)
			return
		}
		expression.at("key").qualifiedName()
		needSingleValue(expression)
	})
	term.each("matchFields", func(expression node) {
		if operator := expression.at("operator"); operator.text() == "In" || operator.text() == "NotIn" {
			needSingleValue(expression)
		} else {
			operator.invalid("a field is matched with In or NotIn")
		}
		if key := expression.at("key"); key.text() == "metadata.name" {
			expression.each("values", node.dnsSubdomain)
		} else {
			key.invalid("the only field that can be matched is metadata.name")
		}
	})
}

func needSingleValue(expression node) {
	if values := expression.at("values"); values.size() != 1 {
		values.required("the operator " + expression.str("operator") + " needs exactly one value here")
	}
}

// ParseSelector reads a LabelSelector. A missing one selects everything.
func ParseSelector(content object.Map) (labels.Selector, error) {
	var selector metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content, &selector); err != nil {
		return nil, err
	}
	return metav1.LabelSelectorAsSelector(&selector)
}

func selectsEverything(selector object.Map) bool {
	return selector != nil && len(selector.Map("matchLabels"))+len(selector.List("matchExpressions")) == 0
}

// selects reports whether a valid LabelSelector matches labels. A missing one matches nothing.
func selects(selector, labels object.Map) bool {
	if selector == nil || !hasAll(labels, selector.Map("matchLabels")) {
		return false
	}
	for _, expression := range selector.Maps("matchExpressions") {
		value, matches := labels[expression.String("key")].(string)
		operator := expression.String("operator")
		if operator == "In" || operator == "NotIn" {
			matches = matches && slices.Contains(expression.Strings("values"), value)
		}
		if matches != (operator == "In" || operator == "Exists") {
			return false
		}
	}
	return true
}

// hasAll reports whether labels holds every one of wanted.
func hasAll(labels, wanted object.Map) bool {
	for key, value := range wanted {
		if !object.Equal(labels[key], value) {
			return false
		}
	}
	return true
}
