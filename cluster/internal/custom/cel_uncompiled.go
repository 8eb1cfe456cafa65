package custom

import (
	"fmt"
	"slices"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"

	"github.com/kubeapply/kubeapply/cluster/internal/celenv"
	"github.com/kubeapply/kubeapply/internal/object"
)

// setAsideUncompiled removes the rules that do not compile, and returns them.
func setAsideUncompiled(root *structuralschema.Structural, minor int) []uncompiledRule {
	var uncompiled []uncompiledRule
	for _, l := range levelsWithRules(root, nil, minor) {
		for _, rule := range l.uncompiledRules(cel.StoredExpressionsEnvLoader()) {
			if !rule.isMessage { // without its messageExpression, a rule still gives the right answer
				l.schema.XValidations[rule.index].Rule = "" // the validator skips an empty one
				uncompiled = append(uncompiled, rule)
			}
		}
	}
	return uncompiled
}

// uncompiledRule is a rule, or its messageExpression, that does not compile here.
type uncompiledRule struct {
	steps      []step
	index      int
	isMessage  bool
	expression string
	problem    string
}

func (l level) uncompiledRules(env cel.EnvLoader) []uncompiledRule {
	var uncompiled []uncompiledRule
	results, err := l.compile(env)
	for i, rule := range l.schema.XValidations {
		switch {
		case err != nil:
			uncompiled = append(uncompiled, uncompiledRule{l.steps, i, false, rule.Rule, err.Error()})
		case results[i].Error != nil:
			uncompiled = append(uncompiled, uncompiledRule{l.steps, i, false, rule.Rule, results[i].Error.Detail})
		case results[i].MessageExpressionError != nil:
			uncompiled = append(uncompiled, uncompiledRule{l.steps, i, true, rule.MessageExpression, results[i].MessageExpressionError.Detail})
		}
	}
	return uncompiled
}

func (r uncompiledRule) String() string {
	return fmt.Sprintf("the CEL rule %.200q on %s, because it does not compile here (%s)", r.expression, describe(r.steps), celenv.Complaint(r.problem))
}

func describe(steps []step) string {
	if len(steps) == 0 {
		return "the whole object"
	}
	var text strings.Builder
	for _, next := range steps {
		if next.every {
			text.WriteString("[*]")
		} else {
			text.WriteString("." + next.field)
		}
	}
	return text.String()
}

func hasValueAt(value any, steps []step) bool {
	if value == nil || len(steps) == 0 {
		return value != nil
	}
	if !steps[0].every {
		return hasValueAt(object.AsMap(value)[steps[0].field], steps[1:])
	}
	for _, entry := range object.AsMap(value) {
		if hasValueAt(entry, steps[1:]) {
			return true
		}
	}
	items, _ := value.([]any)
	return slices.ContainsFunc(items, func(item any) bool { return hasValueAt(item, steps[1:]) })
}
