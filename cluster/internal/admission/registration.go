package admission

import (
	"sync"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/cluster/internal/expressions"
	"github.com/kubeapply/kubeapply/internal/object"
)

const registrationGroup = "admissionregistration.k8s.io"

// Registration is a stored policy, binding or webhook configuration, made ready for matching. It
// never changes, so the store keeps one for each such object, and forks share it.
type Registration struct {
	id object.ID
	// parts has one entry for a policy or a binding, and one for each webhook of a configuration.
	parts []part
}

// part is what matches a request, or does not.
type part struct {
	// spec is the object's spec, or the webhook.
	spec     object.Map
	criteria criteria
	// compiled does its work on the first call.
	compiled func() *expressions.Set
}

// NewRegistration reads an object of the group admissionregistration.k8s.io, on a minor release.
func NewRegistration(content object.Map, minor int) *Registration {
	registration := &Registration{id: content.ID()}
	add := func(spec object.Map, matched criteria) {
		compile := func() *expressions.Set { return expressions.CompileStored(spec, minor) }
		registration.parts = append(registration.parts, part{spec, matched, sync.OnceValue(compile)})
	}
	switch spec := content.Map("spec"); content.String("kind") {
	case mutatingWebhooks, validatingWebhooks:
		for _, webhook := range content.Maps("webhooks") {
			add(webhook, criteriaOf(webhook, "rules"))
		}
	case mutatingPolicy, validatingPolicy:
		add(spec, criteriaOf(spec.Map("matchConstraints"), "resourceRules"))
	default:
		narrowing := criteriaOf(spec.Map("matchResources"), "resourceRules")
		narrowing.anyResource = len(narrowing.rules) == 0
		add(spec, narrowing)
	}
	return registration
}

// The kinds that register admission. A policy's bindings have its kind, followed by "Binding".
const (
	mutatingWebhooks   = "MutatingWebhookConfiguration"
	validatingWebhooks = "ValidatingWebhookConfiguration"
	mutatingPolicy     = "MutatingAdmissionPolicy"
	validatingPolicy   = "ValidatingAdmissionPolicy"
)

func registrationKind(kind string) runtimeschema.GroupVersionKind {
	return runtimeschema.GroupVersionKind{Group: registrationGroup, Version: "v1", Kind: kind}
}

func (r *Request) registered(kind string) []*Registration {
	return r.Registrations(registrationKind(kind))
}

// only returns the one part of a policy or a binding.
func (r *Registration) only() part { return r.parts[0] }
