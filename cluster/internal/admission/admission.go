// Package admission holds the API server's admission plugins, one a file, and their order.
//
// The pipeline calls [Mutate], then the mutating hooks, the kind's own rules, [Validate], the
// validating hooks and [Charge].
package admission

// plugin returns an API status to refuse the request.
type plugin func(*Request) error

// Mutate runs the plugins that change the object, in the server's order.
func Mutate(r *Request) error {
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
		noteMutatingWebhooks,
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
		noteValidatingWebhooks,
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
