// Package admission holds the API server's admission plugins, one a file, and their order.
//
// The pipeline calls [Mutate], then the mutating hooks, the kind's own rules, [Validate], the
// validating hooks and [Charge].
package admission

// plugin returns an API status to refuse the request.
type plugin func(*Request) error

// Mutate runs the plugins that change the object, in the server's order. If a webhook changes
// it, they run a second time, with the webhooks that ask for that.
func Mutate(r *Request) error {
	var m mutation
	if err := m.round(r); err != nil || !m.changed {
		return err
	}
	m.secondRound = true
	return m.round(r)
}

func (m *mutation) round(r *Request) error {
	return run(r,
		defaultLimits,
		applyAccount,
		taintNewNode,
		applyPriority,
		defaultTolerations,
		defaultStorageClass,
		protectStorage,
		applyRuntimeClass,
		defaultIngressClass,
		noteMutatingPolicies,
		m.callWebhooks,
	)
}

// Validate runs the plugins that judge a valid object, in the server's order.
func Validate(r *Request) error {
	return run(r,
		enforceLimits,
		enforceAccount,
		enforcePodSecurity,
		enforceOneDefaultPriority,
		enforceExpansion,
		enforceRuntimeClass,
		validatePolicies,
		callValidatingWebhooks,
	)
}

func run(r *Request, plugins ...plugin) error {
	for _, admit := range plugins {
		if err := admit(r); err != nil {
			return err
		}
	}
	return nil
}
