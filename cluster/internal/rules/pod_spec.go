package rules

import (
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeapply/kubeapply/internal/object"
)

// mirrorAnnotation marks the Pod that stands for one a node runs by itself.
const mirrorAnnotation = "kubernetes.io/config.mirror"

// podCheck validates one pod spec, and remembers the names that its parts refer to each other by.
type podCheck struct {
	w    *Write
	spec node
	// isPod is false for a template.
	isPod bool
	// volumes holds the valid volumes only: to the server, a mount of a faulty one is a mount of none.
	volumes        map[string]object.Map
	claims         sets.Set[string]
	containerNames sets.Set[string]
}

// validatePodTemplate checks a PodTemplateSpec. The server leaves "metadata" out of these paths.
func validatePodTemplate(w *Write, template node) {
	annotations := validateTemplateMetadata(template)
	spec := template.at("spec")
	validatePodSpec(w, spec, false)
	validateProfilesAgree(annotations.fields(), spec)
	spec.forbidAll("a template cannot have them; they are added to a running Pod", "ephemeralContainers")
}

func validateTemplateMetadata(template node) (annotations node) {
	metadata := template.at("metadata").spelled(template.path)
	metadata.ifSet("labels", node.labels)
	annotations = metadata.at("annotations")
	annotations.annotations()
	validatePodAnnotations(annotations, template.fields().Map("spec"))
	return annotations
}

func validatePodAnnotations(annotations node, spec object.Map) {
	const deletionCost = "controller.kubernetes.io/pod-deletion-cost"
	if annotations.has(mirrorAnnotation) && spec.String("nodeName") == "" {
		annotations.key(mirrorAnnotation).invalid("a mirror pod needs spec.nodeName")
	}
	if annotations.has(deletionCost) {
		cost := annotations.key(deletionCost)
		_, err := strconv.ParseInt(cost.text(), 10, 32)
		if err != nil || cost.text() != "0" && strings.ContainsAny(cost.text()[:1], "+0") {
			cost.grandfathered("deletion cost", func() { cost.invalid("has to be a 32-bit integer, with no plus sign or leading zero") })
		}
	}
	validateProfileAnnotations(annotations, spec)
}

func validatePodSpec(w *Write, spec node, isPod bool) {
	p := &podCheck{w: w, spec: spec, isPod: isPod, containerNames: sets.New[string]()}
	p.validateVolumes()
	p.validateResourceClaims()
	p.validateContainers()
	p.validateInitContainers()
	p.validateEphemeralContainers()
	spec.ifSet("resources", p.validatePodResources)
	spec.ifSet("overhead", func(overhead node) {
		p.validateResources(overhead.holding(map[string]any{"limits": overhead.value}), containerResourceName)
	})
	p.validateSecurity()
	p.validateScheduling()
	p.validateDNS()

	spec.at("restartPolicy").among("Always", "OnFailure", "Never")
	for _, name := range []string{"serviceAccountName", "nodeName", "priorityClassName", "runtimeClassName"} {
		spec.ifSet(name, node.dnsSubdomain)
	}
	spec.ifSet("activeDeadlineSeconds", func(seconds node) { seconds.between(1, math.MaxInt32) })
	spec.each("readinessGates", func(gate node) { gate.at("conditionType").qualifiedName() })
}

func (p *podCheck) validateResourceClaims() {
	if !p.spec.has("resourceClaims") {
		return
	}
	p.claims = sets.New[string]()
	p.spec.each("resourceClaims", func(claim node) {
		switch name := claim.at("name"); {
		case !name.need():
		case name.repeats(p.claims):
			name.duplicate()
		default:
			name.dnsLabel()
		}
		if claim.has("resourceClaimName") == claim.has("resourceClaimTemplateName") {
			claim.invalid("needs exactly one of resourceClaimName and resourceClaimTemplateName")
		}
		claim.ifSet("resourceClaimName", node.dnsSubdomain)
		claim.ifSet("resourceClaimTemplateName", node.dnsSubdomain)
	})
}

func (p *podCheck) validateDNS() {
	spec := p.spec
	spec.at("dnsPolicy").among("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None")
	spec.ifSet("hostname", node.dnsLabel)
	spec.ifSet("subdomain", node.dnsLabel)
	spec.ifSet("hostnameOverride", p.validateHostnameOverride)
	spec.each("hostAliases", func(alias node) {
		alias.at("ip").ipAddress(p.w)
		alias.each("hostnames", node.dnsSubdomain)
	})
	const why = "with dnsPolicy None, dnsConfig has to name a server"
	switch config, own := spec.at("dnsConfig"), spec.str("dnsPolicy") == "None"; {
	case own && !config.present():
		config.required(why)
	case own && !config.has("nameservers"):
		config.at("nameservers").required(why)
	case config.present():
		p.validateDNSConfig(config)
	}
}

func (p *podCheck) validateHostnameOverride(name node) {
	for _, other := range []string{"setHostnameAsFQDN", "hostNetwork"} {
		if p.spec.flag(other) {
			name.forbidden("does not go with " + other + ": true")
		}
	}
	name.tooLongAbove(len(name.text()), 64, "characters")
	name.dnsSubdomain()
}

func (p *podCheck) validateDNSConfig(config node) {
	if servers := config.at("nameservers"); servers.size() > 3 {
		servers.invalid("can list 3 servers at most")
	}
	config.each("nameservers", func(server node) { server.ipAddress(p.w) })
	if searches := config.fields().Strings("searches"); len(searches) > 32 || len(strings.Join(searches, " ")) > 2048 {
		config.at("searches").invalid("can list 32 domains at most, of 2048 characters in all")
	}
	config.each("searches", func(domain node) {
		if domain.text() != "." {
			domain.holding(strings.TrimSuffix(domain.text(), ".")).satisfies(validation.IsDNS1123SubdomainWithUnderscore)
		}
	})
	config.each("options", func(option node) {
		if option.str("name") == "" {
			option.required("an option needs a name")
		}
	})
}

// eachContainer checks the containers of every sort.
func eachContainer(spec node, check func(node)) {
	for _, list := range []string{"initContainers", "containers", "ephemeralContainers"} {
		spec.each(list, check)
	}
}
