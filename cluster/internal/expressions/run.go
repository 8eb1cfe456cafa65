package expressions

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/cel/lazy"
)

var errOverBudget = errors.New("validation failed due to running out of cost budget, no further validation rules will be run")

// result is what came of one expression. At most one field is set.
type result struct {
	value   ref.Val
	err     error
	unknown []string
}

// run evaluates lists of expressions against one cost budget. Each expression also has a limit of
// its own, which its program enforces.
//
// To read an [Unknown] is an error, which CEL's logic drops where it does not matter. An error that
// is left after such a read is an unknown result. CEL's own unknown values would not do: has()
// takes them for present.
type run struct {
	ctx           context.Context
	set           *Set
	input         Input
	budget, spent uint64

	bound     map[string]any
	variables map[int]result
	// unknownsRead are those that the current expression has read.
	unknownsRead []string
	// lazy is the current expression's `variables`. It hides a second read, so the next has its own.
	lazy ref.Val
}

// all fails only when the budget runs out. A variable is evaluated, and paid for, once a call.
func (r *run) all(list []Expression, hasAuthorizer bool) ([]result, error) {
	results := make([]result, len(list))
	if !slices.ContainsFunc(list, func(e Expression) bool { return e.Text != "" }) {
		return results, nil
	}
	r.bound, r.variables = r.input.bindings(hasAuthorizer), map[int]result{}
	for i, expression := range list {
		if expression.Text == "" {
			continue
		}
		r.unknownsRead, r.lazy = nil, nil
		if results[i] = r.evaluate(expression); r.spent > r.budget {
			return nil, errOverBudget
		}
		if err := results[i].err; err != nil {
			results[i].err = fmt.Errorf("expression '%s' resulted in error: %w", expression.Text, err)
		}
	}
	return results, nil
}

func (r *run) evaluate(expression Expression) result {
	if expression.Text == "" { // a variable in a dump that was written by hand
		return result{err: errors.New("it has no expression")}
	}
	if expression.program == nil { // the cluster has compiled it, with libraries that may be newer
		return result{unknown: []string{fmt.Sprintf("its expression %.200q does not compile here (%s)", expression.Text, expression.Problem)}}
	}
	value, details, err := expression.program.ContextEval(r.ctx, r)
	if cost := details.ActualCost(); cost != nil {
		r.spent += min(*cost, r.budget+1)
	}
	var overLimit interpreter.EvalCancelledError
	switch {
	case err == nil:
		return result{value: value}
	case r.unknownsRead != nil && !errors.As(err, &overLimit):
		return result{unknown: slices.Clone(r.unknownsRead)}
	default:
		return result{err: err}
	}
}

// ResolveName and Parent make a run the activation of its programs.
func (r *run) ResolveName(name string) (any, bool) {
	if name == admissioncel.VariableVarName {
		if r.lazy == nil {
			r.lazy = r.lazyVariables()
		}
		return r.lazy, true
	}
	value, found := r.bound[name]
	return r.read(value), found
}

func (r *run) Parent() interpreter.Activation { return nil }

func (r *run) read(value any) ref.Val {
	switch value := value.(type) {
	case Unknown:
		return r.readUnknown(string(value))
	case Partial:
		return types.NewStringInterfaceMap(adapter{r}, value)
	default:
		return types.DefaultTypeAdapter.NativeToValue(value)
	}
}

func (r *run) readUnknown(reasons ...string) ref.Val {
	for _, why := range reasons {
		if !slices.Contains(r.unknownsRead, why) {
			r.unknownsRead = append(r.unknownsRead, why)
		}
	}
	return types.NewErr("unknown")
}

// adapter gives CEL the fields of a [Partial].
type adapter struct{ *run }

func (a adapter) NativeToValue(value any) ref.Val { return a.read(value) }

// lazyVariables returns the value of `variables`, which evaluates each when it is read.
func (r *run) lazyVariables() ref.Val {
	values := lazy.NewMapValue(cel.ObjectType("kubernetes.variables"))
	for i, variable := range r.set.spec.Maps("variables") {
		name := variable.String("name")
		values.Append(name, func(*lazy.MapValue) ref.Val {
			switch outcome := r.variable(i); {
			case outcome.unknown != nil:
				return r.readUnknown(outcome.unknown...)
			case outcome.err != nil:
				return types.NewErr("composited variable %q fails to evaluate: %v", name, outcome.err)
			default:
				return outcome.value
			}
		})
	}
	return values
}

func (r *run) variable(i int) result {
	if _, started := r.variables[i]; !started {
		r.variables[i] = result{err: errors.New("it depends on itself")} // dyn(variables) gets a cycle past the compiler
		r.variables[i] = r.evaluate(r.set.variables[i])
	}
	return r.variables[i]
}
