package admission

import (
	"fmt"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
)

const registrationGroup = "admissionregistration.k8s.io"

func registrationKind(kind string) runtimeschema.GroupVersionKind {
	return runtimeschema.GroupVersionKind{Group: registrationGroup, Version: "v1", Kind: kind}
}

// noteWebhooks names the webhooks that a server would call.
func noteWebhooks(r *Request) error {
	if r.ID.Group == registrationGroup { // exempt, so that a broken webhook can be removed
		return nil
	}
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		for _, configuration := range r.List(registrationKind(kind), "") {
			if slices.ContainsFunc(configuration.Maps("webhooks"), func(webhook object.Map) bool {
				return r.mayMatch(webhook.Maps("rules"))
			}) {
				r.notRun(configuration)
			}
		}
	}
	return nil
}

func noteMutatingPolicies(r *Request) error { return notePolicies(r, "MutatingAdmissionPolicy") }

func notePolicies(r *Request, kind string) error {
	if r.ID.Group == registrationGroup && strings.Contains(r.ID.Kind, "AdmissionPolicy") { // exempt likewise
		return nil
	}
	for _, binding := range r.List(registrationKind(kind+"Binding"), "") {
		policy, _ := r.Get(registrationKind(kind), "", binding.String("spec", "policyName"))
		if r.mayMatch(policy.Maps("spec", "matchConstraints", "resourceRules")) {
			r.notRun(policy)
		}
	}
	return nil
}

func (r *Request) notRun(configuration object.Map) {
	r.WarnOnce(fmt.Sprintf("%s has a rule for %s, so a server may change or refuse this request; that admission is not run here",
		configuration.ID(), r.GroupResource()))
}

// mayMatch reads the operations, groups and resources of admission rules. Selectors and conditions
// are not read, so a request may match here that the server would let by.
func (r *Request) mayMatch(admissionRules []object.Map) bool {
	fits := func(pattern, value string) bool { return pattern == "*" || pattern == value }
	return slices.ContainsFunc(admissionRules, func(rule object.Map) bool {
		lists := func(name, value string) bool {
			return slices.ContainsFunc(rule.Strings(name), func(pattern string) bool { return fits(pattern, value) })
		}
		return lists("operations", string(r.Operation)) && lists("apiGroups", r.ID.Group) &&
			slices.ContainsFunc(rule.Strings("resources"), func(pattern string) bool {
				resource, subresource, _ := strings.Cut(pattern, "/")
				return fits(resource, r.Kind.Resource) && fits(subresource, r.Subresource)
			})
	})
}
