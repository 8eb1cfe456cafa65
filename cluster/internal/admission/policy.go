package admission

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/cluster/internal/expressions"
)

// boundPolicy is a policy, with one of its bindings, whose rules match a request.
type boundPolicy struct {
	policy, binding *Registration
	match
	params []any
	// misconfigured says why the policy cannot run. binding is nil if the fault is the policy's own.
	misconfigured error
}

func (b boundPolicy) String() string {
	if b.binding == nil {
		return fmt.Sprintf("%s '%s'", b.policy.id.Kind, b.policy.id.Name)
	}
	return fmt.Sprintf("%s '%s' with binding '%s'", b.policy.id.Kind, b.policy.id.Name, b.binding.id.Name)
}

func (b boundPolicy) ignoresErrors() bool {
	return b.policy.only().spec.String("failurePolicy") == "Ignore"
}

func (b boundPolicy) takes(action string) bool {
	return b.binding != nil && slices.Contains(b.binding.only().spec.Strings("validationActions"), action)
}

// boundPolicies returns the policies of a kind that match, in the order of their bindings' names.
// The server's order is random.
func (r *Request) boundPolicies(kind string) (bound []boundPolicy) {
	if r.ID.Group == registrationGroup && strings.Contains(r.ID.Kind, "AdmissionPolicy") { // exempt, so that a broken policy can be removed
		return nil
	}
	bindings := r.registered(kind + "Binding")
	if len(bindings) == 0 {
		return nil
	}
	policies := r.registered(kind)
	for _, binding := range bindings {
		name := binding.only().spec.String("policyName")
		i, exists := slices.BinarySearchFunc(policies, name, func(policy *Registration, name string) int { return strings.Compare(policy.id.Name, name) })
		if !exists {
			r.noteMissingPolicy(binding, kind, name)
		} else if b, matches := r.bind(policies[i], binding); matches {
			bound = append(bound, b)
		}
	}
	return bound
}

// noteMissingPolicy is for a dump that has a binding and not its policy. A server skips a binding
// whose policy is absent.
func (r *Request) noteMissingPolicy(binding *Registration, kind, name string) {
	if _, presence := r.Get(registrationKind(kind), "", name); presence != Unknown {
		return
	}
	if _, matches := r.match(binding.only().criteria); matches {
		r.serverMay(name, "refuse", fmt.Sprintf("%s '%s', because %s has only its binding '%s'", kind, name, r.Seen(), binding.id.Name))
	}
}

func (r *Request) bind(policy, binding *Registration) (boundPolicy, bool) {
	b := boundPolicy{policy: policy}
	var matches bool
	if b.match, matches = r.match(policy.only().criteria); !matches {
		return b, false
	}
	kind, err := r.paramKindOf(policy.only().spec)
	if err != nil {
		b.misconfigured = fmt.Errorf("failed to configure policy: %w", err)
		return b, true
	}
	narrowed, matches := r.match(binding.only().criteria)
	if !matches {
		return b, false
	}
	found, err := r.paramsOf(kind, binding.only().spec.Map("paramRef"))
	if err != nil {
		b.misconfigured = fmt.Errorf("failed to configure binding: %w", err)
	}
	b.binding, b.params, b.doubts = binding, found.values, slices.Concat(b.doubts, narrowed.doubts, found.doubts)
	return b, true
}

// validatePolicies runs every ValidatingAdmissionPolicy that matches, and returns the first refusal.
func validatePolicies(r *Request) error {
	var refusal error
	for _, b := range r.boundPolicies(validatingPolicy) {
		if b.misconfigured != nil && !b.ignoresErrors() {
			refusal = cmp.Or(refusal, r.deny(b, expressions.ErrorFailure(b.misconfigured), b.doubts))
		}
		for _, params := range b.params {
			refusal = cmp.Or(refusal, r.validateWith(b, params))
			if err := r.Context.Err(); err != nil { // which a failurePolicy must not ignore
				return err
			}
		}
	}
	return refusal
}

// validateWith runs a policy even where it may not apply: if it passes, that does not matter.
func (r *Request) validateWith(b boundPolicy, params any) (refusal error) {
	policy := b.policy.only()
	conditions := r.matchConditions(policy, b.version, params)
	var failures []expressions.Failure
	switch {
	case conditions.Excluded:
		return nil
	case conditions.Err != nil:
		failures = append(failures, expressions.ErrorFailure(conditions.Err))
	default:
		input := r.inputAt(b.version, params)
		input.Namespace = r.namespaceObject()
		failures = policy.compiled().Validate(r.Context, input)
	}
	for _, failure := range failures {
		doubts := slices.Concat(b.doubts, conditions.Unknown, failure.Unknown)
		switch {
		case failure.IsError && b.ignoresErrors():
		case b.takes("Deny") || failure.InAnnotation:
			refusal = cmp.Or(refusal, r.deny(b, failure, doubts))
		case b.takes("Warn") && len(doubts) > 0:
			r.noteDoubts(b, "warn of", failure, doubts)
		case b.takes("Warn"):
			r.Warn(fmt.Sprintf("Validation failed for %s: %s", b, failure.Message))
		}
	}
	return refusal
}

// deny returns the server's refusal or, if that is in doubt, says so and returns nil.
func (r *Request) deny(b boundPolicy, failure expressions.Failure, doubts []string) error {
	if len(doubts) > 0 {
		r.noteDoubts(b, "refuse", failure, doubts)
		return nil
	}
	message := fmt.Sprintf("%s denied request: %s", b, failure.Message)
	refusal := apierrors.NewForbidden(r.GroupResource(), r.ID.Name, errors.New(message))
	status := &refusal.ErrStatus
	status.Details.Causes = []metav1.StatusCause{{Message: message}}
	switch status.Reason = cmp.Or(failure.Reason, metav1.StatusReasonInvalid); status.Reason {
	case metav1.StatusReasonForbidden:
		status.Code = http.StatusForbidden
	case metav1.StatusReasonRequestEntityTooLarge:
		status.Code = http.StatusRequestEntityTooLarge
	default:
		status.Code = http.StatusUnprocessableEntity
	}
	return refusal
}

func (r *Request) noteDoubts(b boundPolicy, effect string, failure expressions.Failure, doubts []string) {
	text := fmt.Sprintf("%s, because %s", b, listDoubts(doubts))
	if failure.Message != "" {
		text += "; if it applies, it says: " + failure.Message
	}
	r.serverMay(b.policy.id.Name, effect, text)
}

// serverMay reports a policy or a webhook as not checked.
func (r *Request) serverMay(name, effect, by string) {
	r.NotChecked(name, fmt.Sprintf("the server may %s %s by %s", effect, r.ID, by))
}

func listDoubts(doubts []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(doubts))), ", and ")
}

// noteMutatingPolicies names each MutatingAdmissionPolicy that a server would run.
func noteMutatingPolicies(r *Request) error {
	if r.Operation == Delete {
		return nil
	}
	for _, b := range r.boundPolicies(mutatingPolicy) {
		applies := slices.ContainsFunc(b.params, func(params any) bool {
			conditions := r.matchConditions(b.policy.only(), b.version, params)
			return !conditions.Excluded && (conditions.Err == nil || !b.ignoresErrors())
		})
		if applies || b.misconfigured != nil && !b.ignoresErrors() {
			r.serverMay(b.policy.id.Name, "change or refuse", b.String()+", because mutating policies are not run")
		}
	}
	return nil
}
