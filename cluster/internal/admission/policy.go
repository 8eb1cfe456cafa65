package admission

// validatePolicies names the ValidatingAdmissionPolicies that a server would run.
func validatePolicies(r *Request) error { return notePolicies(r, "ValidatingAdmissionPolicy") }
