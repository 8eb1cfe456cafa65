package custom

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"
	serverwarning "k8s.io/apiserver/pkg/warning"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Verdict is what CEL rules say of a write.
type Verdict struct {
	Faults field.ErrorList
	// Spared tells of the rules that a value breaks, and may break because it did not change.
	Spared []string
	// NotChecked tells of the rules that bear on the write and cannot be run here.
	NotChecked []string
}

// CheckRules runs a kind's x-kubernetes-validations. old is nil on create. earlier holds the faults
// that the rest of validation found, some of which keep the server from running any rule.
func CheckRules(kind *schema.Kind, obj, old object.Map, earlier field.ErrorList) Verdict {
	if !kind.Custom.HasRules {
		return Verdict{}
	}
	if slices.ContainsFunc(earlier, stopsRules) {
		return Verdict{Faults: field.ErrorList{field.Invalid(nil, field.OmitValueType{}, "the server runs the CEL rules only once these faults are mended")}}
	}
	rules := rulesOf(kind)
	var verdict Verdict
	var options []cel.Option
	if old != nil {
		options = append(options, cel.WithRatcheting(common.NewCorrelatedObject(map[string]any(obj), map[string]any(old), &model.Structural{Structural: rules.schema})))
	}
	// The cost limits bound the time that this takes, so nothing needs to cancel it.
	ctx := serverwarning.WithWarningRecorder(context.Background(), (*sparedRules)(&verdict.Spared))
	faults, _ := rules.validator.Validate(ctx, nil, rules.schema, map[string]any(obj), map[string]any(old), celconfig.RuntimeCELCostBudget, options...)
	verdict.Faults = inOrder(withoutValues(faults))
	slices.Sort(verdict.Spared)
	for _, rule := range rules.uncompiled {
		if hasValueAt(map[string]any(obj), rule.steps) {
			verdict.NotChecked = append(verdict.NotChecked, rule.String())
		}
	}
	return verdict
}

func stopsRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}

// withoutValues drops what the faults quote, which before k8s.io v0.34 is the name of the value's type.
func withoutValues(faults field.ErrorList) field.ErrorList {
	for _, fault := range faults {
		fault.BadValue = field.OmitValueType{}
	}
	return faults
}

// sparedRules hears the warnings of the server's validator.
type sparedRules []string

func (s *sparedRules) AddWarning(_, text string) { *s = append(*s, text) }

// compiledRules holds the rules of one version of a definition.
type compiledRules struct {
	schema     *structuralschema.Structural
	validator  *cel.Validator
	uncompiled []uncompiledRule
}

// rulesOf compiles a kind's rules on first use. Forks share their kinds, and so the result.
func rulesOf(kind *schema.Kind) *compiledRules {
	return schema.Derived(kind, func(kind *schema.Kind) func() *compiledRules {
		return sync.OnceValue(func() *compiledRules {
			rules := &compiledRules{schema: structural(kind.Custom.Schema)}
			for _, l := range levelsWithRules(rules.schema, nil, kind.Minor) {
				for _, rule := range l.uncompiledRules(cel.StoredExpressionsEnvLoader()) {
					if !rule.isMessage { // without its messageExpression, a rule still gives the right answer
						l.schema.XValidations[rule.index].Rule = "" // the validator skips it
						rules.uncompiled = append(rules.uncompiled, rule)
					}
				}
			}
			rules.validator = cel.NewValidator(rules.schema, true, celconfig.PerCallLimit)
			return rules
		})
	})()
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
	return fmt.Sprintf("the CEL rule %.200q on %s, because it does not compile here (%s)", r.expression, describe(r.steps), firstLine(r.problem))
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

// firstLine leaves out the drawing that follows a compiler's complaint, and its further complaints.
func firstLine(problem string) string {
	line, _, _ := strings.Cut(problem, "\n")
	return line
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
