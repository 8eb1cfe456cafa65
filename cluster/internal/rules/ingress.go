package rules

import (
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	pathvalidation "k8s.io/apimachinery/pkg/api/validation/path"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func validateIngress(w *Write, obj node) {
	const ingressClass = "kubernetes.io/ingress.class"
	spec := obj.at("spec")
	if !spec.has("rules") && !spec.has("defaultBackend") {
		spec.invalid("needs rules or a defaultBackend")
	}
	spec.ifSet("defaultBackend", func(backend node) { validateBackend(w, backend) })
	spec.each("rules", func(rule node) { validateIngressRule(w, rule) })
	spec.each("tls", func(tls node) {
		tls.each("hosts", node.hostPattern)
		tls.grandfathered("secret name", func() { tls.ifSet("secretName", node.dnsSubdomain) })
	})
	spec.ifSet("ingressClassName", node.dnsSubdomain)
	annotation := obj.at("metadata", "annotations", ingressClass).spelled(field.NewPath("annotations", ingressClass))
	if w.Old == nil && annotation.present() && spec.has("ingressClassName") && annotation.text() != spec.str("ingressClassName") {
		annotation.invalid("differs from spec.ingressClassName; remove the annotation")
	}
}

func (n node) hostPattern() {
	if strings.Contains(n.text(), "*") {
		n.satisfies(validation.IsWildcardDNS1123Subdomain)
	} else {
		n.dnsSubdomain()
	}
}

func validateIngressRule(w *Write, rule node) {
	rule.ifSet("host", func(host node) {
		host.hostPattern()
		host.notAnAddress()
	})
	validatePaths := func() {
		rule.ifSet("http", func(http node) {
			http.at("paths").need()
			http.each("paths", func(path node) { validateIngressPath(w, path) })
		})
	}
	if strings.Contains(rule.str("host"), "*") {
		rule.grandfathered("wildcard rule", validatePaths)
	} else {
		validatePaths()
	}
}

func validateIngressPath(w *Write, route node) {
	pathType, path := route.at("pathType"), route.at("path")
	if !pathType.present() {
		pathType.required("set it to Prefix, Exact or ImplementationSpecific")
		return
	}
	pathType.among("Exact", "ImplementationSpecific", "Prefix")
	literal := pathType.text() == "Exact" || pathType.text() == "Prefix"
	if (literal || pathType.text() == "ImplementationSpecific" && path.present()) && !strings.HasPrefix(path.text(), "/") {
		path.invalid("has to start with a slash")
	}
	within := func(part string) bool { return strings.Contains(path.text(), part) }
	if literal && (slices.ContainsFunc([]string{"//", "/./", "/../", "%2f", "%2F"}, within) ||
		strings.HasSuffix(path.text(), "/.") || strings.HasSuffix(path.text(), "/..")) {
		path.invalid(`cannot have an empty, "." or ".." element, or an escaped slash`)
	}
	validateBackend(w, route.at("backend"))
}

func validateBackend(w *Write, backend node) {
	service := backend.at("service")
	if service.present() == backend.has("resource") {
		backend.invalid("needs exactly one of service and resource")
		return
	}
	if !service.present() {
		validateTypedReference(backend.at("resource"))
		return
	}
	if name := service.at("name"); name.need() {
		name.satisfies(func(text string) []string { return serviceNameRule(w)(text, false) })
	}
	switch port := service.at("port"); {
	case port.has("name") && port.has("number"):
		backend.invalid("service.port has both a name and a number; remove one of them")
	case port.has("name"):
		port.at("name").port()
	case port.has("number"):
		port.at("number").port()
	default:
		backend.required("set service.port.name or service.port.number")
	}
}

// serviceNameRule lets a Service's name start with a digit from 1.36 on.
func serviceNameRule(w *Write) apivalidation.ValidateNameFunc {
	if w.Kind.Minor >= 36 {
		return apivalidation.NameIsDNSLabel
	}
	return apivalidation.NameIsDNS1035Label
}

func (n node) pathSegment() { n.satisfies(pathvalidation.IsValidPathSegmentName) }

func validateTypedReference(reference node) {
	reference.ifSet("apiGroup", node.dnsSubdomain)
	for _, name := range []string{"kind", "name"} {
		reference.at(name).needValid(node.pathSegment)
	}
}

func validateIngressStatus(w *Write, obj node) {
	obj.at("status", "loadBalancer").each("ingress", func(ingress node) { validateIngressPoint(w, ingress) })
}

func validateIngressClass(w *Write, obj node) {
	const limit = 250
	spec := obj.at("spec")
	controller := spec.at("controller")
	if len(controller.text()) > limit {
		controller.add(field.TooLong(controller.path, "", limit))
	}
	controller.add(validation.IsDomainPrefixedPath(controller.path, controller.text())...)
	spec.keepFixed(w.Old.Map("spec"), "controller")
	spec.ifSet("parameters", func(parameters node) {
		validateTypedReference(parameters)
		parameters.at("scope").among("Cluster", "Namespace")
		switch namespace := parameters.at("namespace"); {
		case parameters.str("scope") == "Cluster":
			parameters.forbidAll("needs scope: Namespace", "namespace")
		case parameters.str("scope") != "Namespace":
		case namespace.present():
			namespace.dnsLabel()
		default:
			namespace.required("the scope Namespace needs it")
		}
	})
}
