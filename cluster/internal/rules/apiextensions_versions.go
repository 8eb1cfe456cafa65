package rules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/object"
)

// validateVersionParts checks what each of a definition's versions has.
func validateVersionParts(w *Write, versions node) {
	for _, version := range versions.items() {
		if !version.fields().Has("schema", "openAPIV3Schema") {
			version.at("schema", "openAPIV3Schema").required("each version needs a schema")
		}
		if version.has("deprecationWarning") && !version.flag("deprecated") {
			version.at("deprecationWarning").invalid("needs deprecated: true")
		}
	}
	var usersOfASchema int
	eachPart(versions, "schema", "validation", func(part node, users []object.Map) {
		usersOfASchema = len(users)
		hasStatus := slices.ContainsFunc(users, func(version object.Map) bool { return version.Has("subresources", "status") })
		part.ifSet("openAPIV3Schema", func(root node) { validateRootSchema(w, root, users[0].String("name"), hasStatus) })
	})
	eachPart(versions, "subresources", "subresources", func(part node, _ []object.Map) { part.ifSet("scale", validateScalePaths) })
	eachPart(versions, "additionalPrinterColumns", "additionalPrinterColumns", func(part node, _ []object.Map) {
		for _, column := range part.items() {
			validatePrinterColumn(column)
		}
	})
	eachPart(versions, "selectableFields", "selectableFields", func(part node, users []object.Map) {
		if len(part.items()) > 0 && len(users) != usersOfASchema { // the server moves what is shared to the top, and wants both in one place
			part.invalid("must be the same in all versions if the schemas are, and must differ if those do")
			return
		}
		validateSelectableFields(part, users[0].Map("schema", "openAPIV3Schema"))
	})
}

// eachPart visits one field of each version, with the versions that use it. Where all have the
// same, it is visited once and under the name that the server then reports it by.
func eachPart(versions node, name, sharedName string, visit func(part node, users []object.Map)) {
	items := versions.items()
	all := make([]object.Map, len(items))
	for i, version := range items {
		all[i] = version.fields()
	}
	if len(all) > 0 && !slices.ContainsFunc(all[1:], func(version object.Map) bool { return !object.Equal(version[name], all[0][name]) }) {
		visit(items[0].at(name).spelled(field.NewPath("spec", sharedName)), all)
		return
	}
	for i, version := range items {
		visit(version.at(name), all[i:i+1])
	}
}

func validateScalePaths(scale node) {
	under := func(path node, roots ...string) {
		if !slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(path.text(), root) }) {
			path.invalid("has to start with %s", strings.Join(roots, " or "))
		}
	}
	for _, part := range []string{"spec", "status"} {
		if path := scale.at(part + "ReplicasPath"); path.need() {
			under(path, "."+part+".")
		}
	}
	if path := scale.at("labelSelectorPath"); !path.zero() {
		under(path, ".spec.", ".status.")
	}
}

func validatePrinterColumn(column node) {
	within := func(value node, allowed ...string) {
		if !value.zero() && !slices.Contains(allowed, value.text()) {
			value.invalid("has to be one of %s", strings.Join(allowed, ", "))
		}
	}
	column.needAll("name", "type")
	within(column.at("type"), "boolean", "date", "integer", "number", "string")
	within(column.at("format"), "byte", "date", "date-time", "double", "float", "int32", "int64", "password")
	if path := column.at("jsonPath").spelled(column.path.Child("JSONPath")); path.need() && !strings.HasPrefix(path.text(), ".") {
		path.invalid("has to start with a dot")
	}
}

func validateSelectableFields(selectable node, root object.Map) {
	const most = 8
	seen := sets.New[string]()
	for _, item := range selectable.items() {
		path := item.at("jsonPath")
		if !path.need() {
			continue
		}
		s := schemaAt(root, path.text())
		if strings.HasPrefix(path.text(), ".metadata.") || !slices.Contains([]string{"boolean", "integer", "string"}, s.String("type")) {
			path.invalid("has to be the path, such as .spec.color, of a string, integer or boolean in the schema, outside metadata")
		}
		if s != nil && path.repeats(seen) {
			path.duplicate()
		}
	}
	if seen.Len() > most {
		selectable.add(field.TooMany(selectable.path, seen.Len(), most))
	}
}

// schemaAt follows a path such as .spec.color, and gives nil where the schema has no such field.
func schemaAt(s object.Map, path string) object.Map {
	path, dotted := strings.CutPrefix(path, ".")
	if !dotted {
		return nil
	}
	for name := range strings.SplitSeq(path, ".") {
		if s.Has("properties") {
			s = s.Map("properties", name)
		} else {
			s = s.Map("additionalProperties")
		}
	}
	return s
}

// validateConversion reports the webhook's fields by the names that they had before v1.
func validateConversion(conversion node) {
	conversion.at("strategy").needOneOf("None", "Webhook")
	config := conversion.at("webhook", "clientConfig").spelled(conversion.path.Child("webhookClientConfig"))
	versions := conversion.at("webhook", "conversionReviewVersions").spelled(conversion.path.Child("conversionReviewVersions"))
	if conversion.str("strategy") == "Webhook" {
		validateClientConfig(config)
		validateReviewVersions(versions)
		return
	}
	for _, part := range []node{config, versions} {
		if part.present() {
			part.forbidden("needs strategy: Webhook")
		}
	}
}
