package rules

const (
	maxRestartRules = 20
	maxExitCodes    = 255
)

// validateRestarts checks the own restart policy and rules of an item of spec.containers.
func (p *podCheck) validateRestarts(container node) {
	if p.w.Kind.Minor >= sinceContainerRestarts {
		p.validateRestartRules(container)
		return
	}
	container.ifSet("restartPolicy", func(policy node) {
		policy.grandfathered(ownRestartPolicy, func() { policy.forbidden("only an init container can have one; set the pod's instead") })
	})
}

const ownRestartPolicy = "container restartPolicy"

// validateInitRestarts is validateRestarts for an init container.
func (p *podCheck) validateInitRestarts(container node) {
	switch policy := container.at("restartPolicy"); {
	case !policy.present(): // the server then does not look at the rules
	case p.w.Kind.Minor < sinceContainerRestarts:
		policy.grandfathered(ownRestartPolicy, func() { policy.among("Always") })
	case isSidecar(container.fields()) && p.w.Kind.Minor < sinceRestartAllContainers:
		container.forbidAll("a sidecar is always restarted", "restartPolicyRules")
	default:
		p.validateRestartRules(container)
	}
}

func (p *podCheck) validateRestartRules(container node) {
	container.ifSet("restartPolicy", func(policy node) { policy.among("Always", "OnFailure", "Never") })
	container.ifSet("restartPolicyRules", func(rules node) {
		if !container.has("restartPolicy") {
			container.at("restartPolicy").required("restartPolicyRules need the container's own")
		}
		rules.tooLongAbove(rules.size(), maxRestartRules, "rules")
		for _, rule := range rules.items() {
			p.validateRestartRule(rule)
		}
	})
}

func (p *podCheck) validateRestartRule(rule node) {
	if p.w.Kind.Minor >= sinceRestartAllContainers {
		rule.at("action").oneOf("Restart", "RestartAllContainers")
	} else {
		rule.at("action").oneOf("Restart")
	}
	codes := rule.at("exitCodes")
	if !codes.present() {
		codes.required("say which exit codes the rule is for")
		return
	}
	codes.at("operator").oneOf("In", "NotIn")
	values := codes.at("values")
	values.tooLongAbove(values.size(), maxExitCodes, "exit codes")
}
