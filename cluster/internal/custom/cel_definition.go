package custom

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/cluster/internal/celenv"
	"github.com/kubeapply/kubeapply/internal/object"
)

// The server's limits on the estimated cost of one expression, and of all those in a schema.
const (
	expressionCostLimit = 10_000_000
	schemaCostLimit     = 100_000_000
)

// Definition is an openAPIV3Schema that is being written, and is known to be structural.
type Definition struct {
	Schema object.Map
	Path   *field.Path
	Minor  int
	// Unchanged says that the version had this very schema before, whose rules have passed then.
	Unchanged bool
	// Stored holds the schemas of all versions before the write.
	Stored []object.Map
	// KeywordFaults were found already. The server compiles no rule at or above one of them.
	KeywordFaults field.ErrorList
}

// Check validates the schema's defaults and, if those pass, its CEL rules.
func (d Definition) Check() Verdict {
	root := structural(node(d.Schema))
	if d.Unchanged {
		return Verdict{Faults: d.checkDefaults(node(d.Schema), root, d.Path)}
	}
	verdict := Verdict{Faults: d.check(root)}
	if len(verdict.Faults) > 0 {
		if verdict.NotChecked = d.setAsideUnknown(root); len(verdict.NotChecked) > 0 {
			verdict.Faults = d.check(root)
		}
	}
	return verdict
}

func (d Definition) check(root *structuralschema.Structural) field.ErrorList {
	if faults := d.checkDefaults(node(d.Schema), root, d.Path); len(faults) > 0 {
		return faults
	}
	var c ruleCheck
	for _, l := range levelsWithRules(root, d.Path, d.Minor) {
		if !slices.ContainsFunc(d.KeywordFaults, func(fault *field.Error) bool { return strings.HasPrefix(fault.Field, l.path.String()+".") }) {
			c.checkLevel(l)
		}
	}
	c.checkTotalCost(d.Path)
	return c.faults
}

// setAsideUnknown removes the expressions that the server may well compile though we cannot, and
// tells of them. They call a function that this build lacks, or a cluster has stored them already.
func (d Definition) setAsideUnknown(root *structuralschema.Structural) (notChecked []string) {
	stored := map[string]bool{}
	for _, old := range d.Stored {
		for _, l := range levelsWithRules(structural(node(old)), nil, d.Minor) {
			for _, rule := range l.uncompiledRules(cel.NewExpressionsEnvLoader()) {
				stored[rule.expression] = true
			}
		}
	}
	for _, l := range levelsWithRules(root, d.Path, d.Minor) {
		for _, rule := range l.uncompiledRules(cel.NewExpressionsEnvLoader()) {
			if !stored[rule.expression] && !celenv.Lacks(d.Minor, rule.expression) {
				continue
			}
			notChecked = append(notChecked, rule.String())
			if rule.isMessage {
				l.schema.XValidations[rule.index].MessageExpression = ""
			} else {
				l.schema.XValidations[rule.index].Rule = ""
			}
		}
	}
	return notChecked
}

// ruleCheck compiles the rules of one schema, and adds up what they may cost.
type ruleCheck struct {
	faults field.ErrorList
	costs  []expressionCost
}

type expressionCost struct {
	path *field.Path
	cost uint64
}

func (c *ruleCheck) checkLevel(l level) {
	rules := l.path.Child("x-kubernetes-validations")
	results, err := l.compile(cel.NewExpressionsEnvLoader())
	if err != nil {
		c.faults = append(c.faults, field.InternalError(rules, err))
	}
	for i, result := range results {
		path, rule := rules.Index(i), l.schema.XValidations[i]
		if rule.Rule == "" { // set aside
			continue
		}
		count := l.count
		if l.unbounded {
			count = result.MaxCardinality
		}
		c.checkCost(path.Child("rule"), product(result.MaxCost, count))
		c.checkCost(path.Child("messageExpression"), result.MessageExpressionMaxCost)
		if result.Error != nil {
			c.invalid(path.Child("rule"), rule.Rule, celenv.Complaint(result.Error.Detail))
		}
		if result.MessageExpressionError != nil {
			c.invalid(path.Child("messageExpression"), rule.MessageExpression, celenv.Complaint(result.MessageExpressionError.Detail))
		}
		if result.UsesOldSelf && l.unpairedList != nil {
			c.invalid(path.Child("rule"), rule.Rule,
				fmt.Sprintf("cannot use oldSelf, since the items of %s have no keys to find their old selves by; make it a list of type map", l.unpairedList))
		}
		if !result.UsesOldSelf && rule.OptionalOldSelf != nil {
			c.invalid(path.Child("optionalOldSelf"), *rule.OptionalOldSelf, "is for a rule that uses oldSelf")
		}
	}
}

func (c *ruleCheck) invalid(path *field.Path, value any, detail string) {
	c.faults = append(c.faults, field.Invalid(path, value, detail))
}

func (c *ruleCheck) checkCost(path *field.Path, cost uint64) {
	c.costs = append(c.costs, expressionCost{path, cost})
	if cost > expressionCostLimit {
		c.faults = append(c.faults, field.Forbidden(path, overBudget("estimated cost", cost, expressionCostLimit)))
	}
}

// checkTotalCost also names, as the server does, up to four expressions that each take 1% of the limit or more.
func (c *ruleCheck) checkTotalCost(root *field.Path) {
	var total uint64
	for _, expression := range c.costs {
		total += min(expression.cost, math.MaxUint64-total)
	}
	if total <= schemaCostLimit {
		return
	}
	slices.SortStableFunc(c.costs, func(a, b expressionCost) int { return cmp.Compare(b.cost, a.cost) })
	for _, expression := range c.costs[:min(len(c.costs), 4)] {
		if expression.cost >= schemaCostLimit/100 {
			c.faults = append(c.faults, field.Forbidden(expression.path, "is among the costliest rules of a schema that costs too much"))
		}
	}
	c.faults = append(c.faults, field.Forbidden(root, overBudget("estimated cost of all rules together", total, schemaCostLimit)))
}

func overBudget(what string, cost, limit uint64) string {
	return fmt.Sprintf("%s exceeds budget: it is %d, and may be %d; simplify the rule, or bound what it reads with maxItems, maxProperties and maxLength",
		what, cost, limit)
}
