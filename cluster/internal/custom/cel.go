package custom

import (
	"context"
	"slices"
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
// Once ctx has ended, the verdict means nothing.
func CheckRules(ctx context.Context, kind *schema.Kind, obj, old object.Map, earlier field.ErrorList) Verdict {
	if !kind.Custom.HasRules {
		return Verdict{}
	}
	if slices.ContainsFunc(earlier, stopsRules) {
		return Verdict{Faults: field.ErrorList{field.Invalid(nil, field.OmitValueType{}, "the server runs the CEL rules only once these faults are mended")}}
	}
	rules := rulesOf(kind)
	budget := int64(celconfig.RuntimeCELCostBudget)
	if rules.precheck != nil && rules.precheck.passes(ctx, map[string]any(obj), storedValue{map[string]any(old), old != nil}, &budget) {
		return Verdict{}
	}
	return rules.runnable().run(ctx, obj, old)
}

func (rules runnableRules) run(ctx context.Context, obj, old object.Map) Verdict {
	var verdict Verdict
	var options []cel.Option
	if old != nil {
		options = append(options, cel.WithRatcheting(common.NewCorrelatedObject(map[string]any(obj), map[string]any(old), &model.Structural{Structural: rules.schema})))
	}
	ctx = serverwarning.WithWarningRecorder(ctx, (*sparedRules)(&verdict.Spared))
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
	// precheck is nil if it could overlook a rule. One that does not compile makes it fail.
	precheck *precheck
	// runnable sorts out the rules that do not compile, once a write has failed the precheck.
	runnable func() runnableRules
}

// runnableRules holds a validator for the rules that compile, and lists the others.
type runnableRules struct {
	schema     *structuralschema.Structural
	validator  *cel.Validator
	uncompiled []uncompiledRule
}

// rulesOf compiles a kind's rules on first use. Forks share their kinds, and so the result.
func rulesOf(kind *schema.Kind) *compiledRules {
	return schema.Derived(kind, func(kind *schema.Kind) func() *compiledRules {
		return sync.OnceValue(func() *compiledRules { return compileRules(kind.Custom.Schema, kind.Minor) })
	})()
}

func compileRules(s node, minor int) *compiledRules {
	all := newRunnableRules(structural(s), nil)
	rules := &compiledRules{runnable: sync.OnceValue(func() runnableRules {
		root := structural(s)
		if uncompiled := setAsideUncompiled(root, minor); len(uncompiled) > 0 {
			return newRunnableRules(root, uncompiled)
		}
		return all
	})}
	// The validator skips, without a word, the rules of a field that has no type.
	if !slices.ContainsFunc(levelsWithRules(all.schema, nil, minor), func(l level) bool { return l.selfType == nil }) {
		rules.precheck = newPrecheck(s, all.validator)
	}
	return rules
}

func newRunnableRules(root *structuralschema.Structural, uncompiled []uncompiledRule) runnableRules {
	return runnableRules{root, cel.NewValidator(root, true, celconfig.PerCallLimit), uncompiled}
}
