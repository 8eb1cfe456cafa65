package rules

import (
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
)

func (p *podCheck) validateEnvironment(container node) {
	if list := container.fields().List("env"); len(list) > 0 {
		env := container.at("env")
		for i, item := range list {
			// Lists run to thousands, so the plain name and value is passed without building a path.
			if plain := env.holding(item); plain.has("valueFrom") || len(validation.IsRelaxedEnvVarName(plain.str("name"))) > 0 {
				p.validateEnvVar(node{item, env.t.Item(), env.path.Index(i), env.errs})
			}
		}
	}
	container.each("envFrom", func(source node) {
		source.ifSet("prefix", envName)
		source.ifSet("configMapRef", validateEnvSource)
		source.ifSet("secretRef", validateEnvSource)
		if source.has("configMapRef") == source.has("secretRef") {
			container.at("envFrom").invalid("each item needs exactly one of configMapRef and secretRef")
		}
	})
}

func envName(name node) { name.satisfies(validation.IsRelaxedEnvVarName) }

func validateEnvSource(reference node) {
	if name := reference.at("name"); name.need() {
		name.satisfies(func(text string) []string { return apivalidation.NameIsDNSSubdomain(text, true) })
	}
}

func (p *podCheck) validateEnvVar(variable node) {
	variable.at("name").needValid(envName)
	source := variable.at("valueFrom")
	if !source.present() {
		return
	}
	source.ifSet("fieldRef", func(reference node) {
		validateFieldRef(reference, "metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName",
			"spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs")
	})
	source.ifSet("resourceFieldRef", func(reference node) { validateResourceFieldRef(reference, false) })
	source.ifSet("configMapKeyRef", validateKeyRef)
	source.ifSet("secretKeyRef", validateKeyRef)
	source.ifSet("fileKeyRef", p.validateFileKeyRef)
	switch {
	case len(source.fields()) == 0:
		source.invalid("needs a source, such as secretKeyRef, configMapKeyRef or fieldRef")
	case variable.has("value"):
		source.invalid("%s", onlyOne("of value and valueFrom", "value"))
	case len(source.fields()) > 1:
		source.invalid("%s", onlyOne("source", source.keys()[0]))
	}
}

func validateKeyRef(reference node) {
	reference.at("name").dnsSubdomain()
	if key := reference.at("key"); key.need() {
		key.satisfies(validation.IsConfigMapKey)
	}
}

// validateFileKeyRef checks a reference to a variable in a file. Unlike a mount, it may name a faulty volume.
func (p *podCheck) validateFileKeyRef(reference node) {
	reference.at("key").needValid(envName)
	reference.at("path").needValid(node.withoutBacksteps)
	name := reference.at("volumeName")
	name.needValid(node.dnsLabel)
	for _, volume := range slices.Backward(p.spec.fields().Maps("volumes")) {
		if volume.String("name") == name.text() {
			if !volume.Has("emptyDir") {
				name.invalid("has to be an emptyDir volume")
			}
			return
		}
	}
	name.notFoundBecause("the pod has no volume of this name")
}

// validateFieldRef checks a reference to one of the pod's own fields.
func validateFieldRef(reference node, allowed ...string) {
	path := reference.at("fieldPath")
	if !path.need() {
		return
	}
	if path.text() == "spec.host" {
		path.value = "spec.nodeName"
	}
	holder, key, subscripted := splitSubscript(path.text())
	switch {
	case reference.str("apiVersion") != "v1":
		path.invalid("can only be read at apiVersion v1")
	case subscripted && holder == "metadata.annotations":
		reference.holding(strings.ToLower(key)).qualifiedName()
	case subscripted && holder == "metadata.labels":
		reference.holding(key).qualifiedName()
	case isDownwardField(path.text()):
		path.among(allowed...)
	default:
		path.invalid("is no field that a pod can read; use metadata.labels['KEY'], metadata.annotations['KEY'] or one of %s", strings.Join(allowed, ", "))
	}
}

// splitSubscript takes apart a path such as metadata.labels['app'].
func splitSubscript(path string) (holder, key string, ok bool) {
	if path, ok = strings.CutSuffix(path, "']"); !ok {
		return "", "", false
	}
	return strings.Cut(path, "['")
}

// isDownwardField reports whether the server knows a path, even if it cannot be used in every place.
func isDownwardField(path string) bool {
	return slices.Contains([]string{
		"metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid",
		"spec.nodeName", "spec.restartPolicy", "spec.serviceAccountName", "spec.schedulerName",
		"status.phase", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
	}, path)
}

func validateResourceFieldRef(reference node, needsContainer bool) {
	resource := reference.at("resource")
	list, name, _ := strings.Cut(resource.text(), ".")
	known := (list == "limits" || list == "requests") && isStandardResource(name)
	if (!needsContainer || reference.at("containerName").need()) && resource.need() && !known {
		resource.among("limits.cpu", "limits.memory", "limits.ephemeral-storage", "requests.cpu", "requests.memory", "requests.ephemeral-storage")
	}
	units := []string{"1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"}
	if name == "cpu" {
		units = []string{"1", "1m"}
	}
	if divisor := reference.at("divisor"); known && !divisor.quantity().IsZero() && !slices.Contains(units, divisor.text()) {
		divisor.invalid("has to be one of %s", strings.Join(units, ", "))
	}
}
