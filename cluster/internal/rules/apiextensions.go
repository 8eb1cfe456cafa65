package rules

import (
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeapply/kubeapply/internal/object"
)

func apiExtensions() group {
	return group{kinds: map[runtimeschema.GroupKind]*Kind{
		{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}: {
			NeedsResourceVersion: true,
			Decoded:              defaultDefinition,
			Prepare:              prepareDefinition,
			Generation:           specChanged,
			Validate:             validateDefinition,
		},
	}}
}

func defaultDefinition(obj object.Map) {
	spec := obj.Ensure("spec")
	names := spec.Ensure("names")
	if kind := names.String("kind"); kind != "" {
		fillMissing(names, fields{"singular": strings.ToLower(kind), "listKind": kind + "List"})
	}
	fillMissing(spec, fields{"conversion": map[string]any{"strategy": "None"}})
	if service := spec.Map("conversion", "webhook", "clientConfig", "service"); service != nil {
		fillMissing(service, fields{"port": int64(443)})
	}
	if version := storageVersion(obj); version != "" && len(obj.List("status", "storedVersions")) == 0 {
		obj.Ensure("status")["storedVersions"] = object.List(version)
	}
}

func storageVersion(definition object.Map) string {
	for _, version := range definition.Maps("spec", "versions") {
		if version.Bool("storage") {
			return version.String("name")
		}
	}
	return ""
}

// prepareDefinition also does at once what the API server's own controllers do a moment later.
func prepareDefinition(w *Write) {
	if w.Subresource != "" {
		return
	}
	status := w.Object.Ensure("status")
	if stored, version := status.Strings("storedVersions"), storageVersion(w.Object); version != "" && !slices.Contains(stored, version) {
		status["storedVersions"] = object.List(append(stored, version)...)
	}
	status["acceptedNames"] = object.Copy(w.Object.Get("spec", "names"))
	if w.Old == nil {
		met := func(condition, reason string) any {
			return map[string]any{"type": condition, "status": "True", "reason": reason, "lastTransitionTime": w.timestamp()}
		}
		status["conditions"] = []any{met("NamesAccepted", "NoConflicts"), met("Established", "InitialNamesAccepted")}
	}
}

func validateDefinition(w *Write, obj node) {
	spec := obj.at("spec")
	names, group := spec.at("names"), spec.at("group")
	if want := names.str("plural") + "." + group.text(); w.Old == nil && w.Object.String("metadata", "name") != want {
		obj.at("metadata", "name").invalid("must be the plural and the group: %s", want)
	}
	if group.need() && group.passes(node.dnsSubdomain) && !strings.Contains(group.text(), ".") {
		group.invalid("needs a dot, as a domain has")
	}
	spec.at("scope").needOneOf("Cluster", "Namespaced")
	for _, name := range []string{"plural", "singular", "kind", "listKind"} {
		if value := names.at(name); value.need() {
			value.satisfies(func(text string) []string {
				if name == "kind" || name == "listKind" {
					text = strings.ToLower(text)
				}
				return validation.IsDNS1035Label(text)
			})
		}
	}
	for _, list := range []string{"shortNames", "categories"} {
		names.each(list, func(name node) { name.satisfies(validation.IsDNS1035Label) })
	}
	if kind := names.str("kind"); kind != "" && kind == names.str("listKind") {
		names.at("listKind").invalid("cannot be the kind itself")
	}
	validateConversion(spec.at("conversion"))
	if w.Old != nil {
		for _, path := range [][]string{{"group"}, {"scope"}, {"names", "plural"}, {"names", "kind"}} {
			spec.at(path...).immutable(w.Old.Map("spec").Get(path...))
		}
	}
	if spec.flag("preserveUnknownFields") && !w.Old.Bool("spec", "preserveUnknownFields") {
		spec.at("preserveUnknownFields").invalid("cannot be turned on; set x-kubernetes-preserve-unknown-fields in the schema")
	}
	validateApproval(w, obj)
	validateVersions(w, obj)
}

// validateApproval keeps people out of the Kubernetes project's own groups.
func validateApproval(w *Write, obj node) {
	const annotation = "api-approved.kubernetes.io"
	group := "." + w.Object.String("spec", "group")
	approval := obj.at("metadata", "annotations").key(annotation)
	protected := strings.HasSuffix(group, ".k8s.io") || strings.HasSuffix(group, ".kubernetes.io")
	if protected && approval.zero() && (w.Old == nil || w.Old.Has("metadata", "annotations", annotation)) {
		approval.required("a group of the Kubernetes project needs it")
	}
}

func validateVersions(w *Write, obj node) {
	versions, stored := obj.at("spec", "versions"), obj.at("status", "storedVersions")
	listed, storages := sets.New[string](), 0
	for _, version := range versions.items() {
		version.at("name").satisfies(validation.IsDNS1035Label)
		listed.Insert(version.str("name"))
		if version.flag("storage") {
			storages++
			if !slices.Contains(w.Object.Strings("status", "storedVersions"), version.str("name")) {
				stored.invalid("lacks the storage version %s", version.str("name"))
			}
		}
	}
	if listed.Len() < versions.size() {
		versions.invalid("two versions have one name")
	}
	if storages != 1 {
		versions.invalid("exactly one version must have storage: true")
	}
	if stored.size() == 0 {
		stored.invalid("no version is stored")
	}
	for _, version := range stored.items() {
		if !listed.Has(version.text()) {
			version.invalid("objects may be stored at this version, so spec.versions must keep it until they are migrated")
		}
	}
	validateVersionParts(w, versions)
}
