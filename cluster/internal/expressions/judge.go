package expressions

import (
	"cmp"
	"context"
	"strings"

	"github.com/google/cel-go/common/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/kubeapply/kubeapply/internal/object"
)

// Match is what the match conditions say of a request. If it is zero, they all hold.
type Match struct {
	// Excluded means that one is false, which outweighs the others' errors.
	Excluded bool
	Err      error
	// Unknown says why it is not known whether some hold.
	Unknown []string
}

// Match runs the match conditions. If ctx ends meanwhile, the result means nothing.
func (s *Set) Match(ctx context.Context, input Input) Match {
	input.Namespace = nil // declared, but the server does not give it to them
	results, err := (&run{ctx: ctx, set: s, input: input, budget: celconfig.RuntimeCELCostBudgetMatchConditions}).all(s.conditions, true)
	if err != nil {
		return Match{Err: err}
	}
	var errs []error
	var unknown []string
	for _, condition := range results {
		if condition.value == types.False {
			return Match{Excluded: true}
		}
		errs, unknown = append(errs, condition.err), append(unknown, condition.unknown...)
	}
	return Match{Err: utilerrors.NewAggregate(errs), Unknown: unknown}
}

// Failure is an expression that did not pass, or is not known to.
type Failure struct {
	Message string
	// Reason is empty unless the validation has one and is false.
	Reason metav1.StatusReason
	// IsError marks a failure to evaluate, which the policy's failurePolicy may ignore.
	IsError bool
	// InAnnotation marks an audit annotation, whose error refuses whatever the binding's actions are.
	InAnnotation bool
	// Unknown says why the result is not known. There is no Message then.
	Unknown []string
}

// ErrorFailure returns the failure for an error.
func ErrorFailure(err error) Failure { return Failure{Message: err.Error(), IsError: true} }

// Validate runs the validations and the audit annotations, and returns their failures in order.
// If ctx ends meanwhile, they mean nothing.
func (s *Set) Validate(ctx context.Context, input Input) (failures []Failure) {
	validating := &run{ctx: ctx, set: s, input: input, budget: celconfig.RuntimeCELCostBudget}
	results, err := validating.all(s.validations, true)
	if err != nil {
		return []Failure{ErrorFailure(err)}
	}
	messages, messagesErr := validating.all(s.messages, false) // of those that passed too, so they can use up the budget
	for i, validation := range s.spec.Maps("validations") {
		switch outcome := results[i]; {
		case outcome.err != nil:
			failures = append(failures, ErrorFailure(outcome.err))
		case messagesErr != nil:
			failures = append(failures, Failure{Message: "failed messageExpression: " + messagesErr.Error(), IsError: true})
		case outcome.unknown != nil:
			failures = append(failures, Failure{Unknown: outcome.unknown})
		case outcome.value != types.True:
			failures = append(failures, Failure{Message: messageOf(validation, messages[i]), Reason: metav1.StatusReason(validation.String("reason"))})
		}
	}

	annotations, err := (&run{ctx: ctx, set: s, input: input, budget: celconfig.RuntimeCELCostBudget}).all(s.annotations, false)
	if err != nil {
		return []Failure{ErrorFailure(err)}
	}
	for _, annotation := range annotations { // no audit log is kept, so only an error matters, or the chance of one
		if annotation.err != nil {
			failures = append(failures, Failure{Message: annotation.err.Error(), IsError: true, InAnnotation: true})
		} else if annotation.unknown != nil {
			failures = append(failures, Failure{Unknown: annotation.unknown, IsError: true, InAnnotation: true})
		}
	}
	return failures
}

// messageOf takes the result of the messageExpression, if that is one line of a bearable length.
func messageOf(validation object.Map, computed result) string {
	text, _ := computed.value.(types.String)
	message := strings.TrimSpace(string(text))
	if len(message) > celconfig.MaxEvaluatedMessageExpressionSizeBytes || strings.Contains(message, "\n") {
		message = ""
	}
	return cmp.Or(message, strings.TrimSpace(validation.String("message")), "failed expression: "+strings.TrimSpace(validation.String("expression")))
}
