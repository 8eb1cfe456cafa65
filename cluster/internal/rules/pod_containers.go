package rules

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

func (p *podCheck) validateContainers() {
	containers := p.spec.at("containers")
	containers.need()
	hostPorts := sets.New[string]()
	for _, container := range containers.items() {
		p.validateContainer(container)
		p.validateProbesAndHooks(container)
		validateHostPorts(container, hostPorts)
		if p.spec.flag("hostNetwork") {
			container.each("ports", validateHostNetworkPort)
		}
		p.validateRestarts(container)
	}
}

func (p *podCheck) validateInitContainers() {
	p.spec.each("initContainers", func(container node) {
		p.validateContainer(container)
		// Each runs alone, and the server reports each as though it were the first.
		validateHostPorts(container.spelled(p.spec.path.Child("initContainers").Index(0)), sets.New[string]())
		p.validateInitRestarts(container)
		if isSidecar(container.fields()) {
			p.validateProbesAndHooks(container)
			return
		}
		container.forbidAll("an init container can have this only as a sidecar, with restartPolicy: Always",
			"lifecycle", "livenessProbe", "readinessProbe", "startupProbe")
		p.validateInitResizePolicy(container)
	})
}

func (p *podCheck) validateEphemeralContainers() {
	if !p.spec.has("ephemeralContainers") {
		return
	}
	targets := p.containerNames.Clone()
	p.spec.each("ephemeralContainers", func(container node) {
		const why = "an ephemeral container cannot have this"
		p.validateContainer(container)
		if target := container.at("targetContainerName"); target.present() && !targets.Has(target.text()) {
			target.notFound()
		}
		container.forbidAll(why, "ports", "resizePolicy", "restartPolicy", "restartPolicyRules",
			"lifecycle", "livenessProbe", "readinessProbe", "startupProbe")
		if resources := container.at("resources"); !resources.zero() {
			resources.forbidden(why)
		}
		container.each("volumeMounts", func(mount node) { mount.forbidAll(why, "subPath", "subPathExpr") })
	})
}

// validateContainer checks what containers of every sort share.
func (p *podCheck) validateContainer(container node) {
	name := container.at("name")
	name.needValid(node.dnsLabel)
	name.unique(p.containerNames)
	if image := container.at("image"); image.zero() {
		image.required("a container needs an image; if another manager added this container, it may have lost the fields that you owned")
	} else if p.isPod && strings.TrimSpace(image.text()) != image.text() {
		image.invalid("has white space around it")
	}
	container.at("imagePullPolicy").among("Always", "IfNotPresent", "Never")
	container.at("terminationMessagePolicy").among("File", "FallbackToLogsOnError")
	container.ifSet("ports", validateContainerPorts)
	p.validateEnvironment(container)
	p.validateMounts(container)
	p.validateResources(container.at("resources"), containerResourceName)
	container.ifSet("resizePolicy", p.validateResizePolicy)
	container.ifSet("securityContext", p.validateContainerSecurity)
}

func validateContainerPorts(ports node) {
	names := sets.New[string]()
	for _, port := range ports.items() {
		port.ifSet("name", func(name node) {
			if name.passes(func(name node) { name.satisfies(validation.IsValidPortName) }) && name.repeats(names) {
				name.duplicate()
			}
		})
		port.at("containerPort").needValid(node.port)
		port.ifSet("hostPort", node.port)
		port.at("protocol").among("TCP", "UDP", "SCTP")
	}
}

func validateHostPorts(container node, taken sets.Set[string]) {
	container.each("ports", func(port node) {
		port.ifSet("hostPort", func(number node) {
			address := number.holding(fmt.Sprintf("%s:%d/%s", port.str("hostIP"), number.number(), port.str("protocol")))
			address.unique(taken)
		})
	})
}

func validateHostNetworkPort(port node) {
	port.ifSet("hostPort", func(number node) {
		if number.number() != port.fields().Int("containerPort") {
			number.invalid("with hostNetwork it has to equal containerPort")
		}
	})
}

func (p *podCheck) validateResizePolicy(policies node) {
	resources := sets.New[string]()
	for _, policy := range policies.items() {
		resource, restart := policy.holding(policy.str("resourceName")), policies.holding(policy.str("restartPolicy"))
		resource.unique(resources)
		resource.spelled(policies.path).needOneOf("cpu", "memory")
		restart.needOneOf("NotRequired", "RestartContainer")
		if p.spec.str("restartPolicy") == "Never" && restart.text() != "NotRequired" {
			restart.invalid("a pod that never restarts can only use NotRequired")
		}
	}
}

// validateInitResizePolicy is for an init container that is no sidecar, and so cannot be restarted.
func (p *podCheck) validateInitResizePolicy(container node) {
	container.each("resizePolicy", func(policy node) {
		if restart := policy.at("restartPolicy"); restart.text() == "RestartContainer" && p.w.Kind.Minor >= sinceInitContainerResize {
			restart.grandfathered("init container resizePolicy", func() {
				restart.invalid("only a sidecar can be restarted to resize it; use NotRequired")
			})
		}
	})
}

func (p *podCheck) validateProbesAndHooks(container node) {
	container.ifSet("lifecycle", func(lifecycle node) {
		lifecycle.ifSet("postStart", p.validateHandler)
		lifecycle.ifSet("preStop", p.validateHandler)
	})
	for _, name := range []string{"livenessProbe", "startupProbe"} {
		container.ifSet(name, func(probe node) {
			p.validateProbe(probe)
			if threshold := probe.at("successThreshold"); threshold.number() != 1 {
				threshold.invalid("can only be 1 in a %s", name)
			}
		})
	}
	container.ifSet("readinessProbe", func(probe node) {
		p.validateProbe(probe)
		probe.ifSet("terminationGracePeriodSeconds", func(seconds node) { seconds.invalid("a readinessProbe cannot have it") })
	})
}

func (p *podCheck) validateProbe(probe node) {
	p.validateHandler(probe)
	probe.noneNegative("initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold")
	probe.ifSet("terminationGracePeriodSeconds", node.positive)
}

func (p *podCheck) validateHandler(handler node) {
	chosen := ""
	for _, name := range []string{"exec", "httpGet", "tcpSocket", "grpc", "sleep"} {
		switch {
		case !handler.has(name):
		case chosen != "":
			handler.at(name).forbidden(onlyOne("handler", chosen))
		default:
			chosen = name
		}
	}
	switch action := handler.at(chosen); chosen {
	case "":
		handler.required("needs a handler, such as exec or httpGet")
	case "exec":
		action.at("command").need()
	case "sleep":
		if grace := p.spec.fields().Int("terminationGracePeriodSeconds"); action.fields().Int("seconds") < 0 || action.fields().Int("seconds") > grace {
			action.invalid("has to last from 0 to terminationGracePeriodSeconds, which is %d", grace)
		}
	default:
		action.at("port").port()
		action.at("scheme").among("HTTP", "HTTPS")
		action.each("httpHeaders", func(header node) {
			action.at("httpHeaders").holding(header.str("name")).satisfies(validation.IsHTTPHeaderName)
		})
	}
}

// onlyOne words the fault of a second member in a one-of, which is most often left by a merge.
func onlyOne(what, first string) string {
	return fmt.Sprintf("there can be only one %s, and %s is set too; if the manifest has just one, the other is "+
		"left on the live object", what, first)
}
