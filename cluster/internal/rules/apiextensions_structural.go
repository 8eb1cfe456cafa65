package rules

import (
	"maps"
	"regexp"

	"github.com/kubeapply/kubeapply/internal/object"
)

// A structural schema gives every field its type outside allOf, anyOf, oneOf and not, which may only
// add checks. Merging and pruning rely on that.

func validateStructuralRoot(root node) {
	if kind := root.at("type"); !kind.zero() && kind.text() != "object" {
		kind.invalid("the root must be an object")
	}
	root.forbidAll("the root cannot be a map", "additionalProperties")
	validateResourceFields(root)
	if metadata := root.at("properties").key("metadata"); !onlyNames(metadata.fields()) {
		metadata.forbidden("can say no more than type: object, and checks on name and generateName")
	}
	validateStructural(root)
	eachAlternative(root, func(alternative node) { requireDeclared(alternative, root) })
}

func onlyNames(metadata object.Map) bool {
	properties := maps.Clone(metadata.Map("properties"))
	delete(properties, "name")
	delete(properties, "generateName")
	for keyword := range metadata {
		switch keyword {
		case "type", "default", "properties", "example", "externalDocs":
		default:
			return false
		}
	}
	return len(properties) == 0
}

func validateStructural(s node) {
	switch {
	case s.flag(embeddedKeyword):
		validateEmbedded(s)
	case s.str("type") == "" && !s.flag(preserveKeyword) && !s.flag(intOrStringKeyword):
		s.at("type").required("every level of a schema needs a type")
	}
	for _, keyword := range []string{preserveKeyword, embeddedKeyword} {
		if s.flag(intOrStringKeyword) && s.flag(keyword) {
			s.at(keyword).invalid("cannot stand beside %s", intOrStringKeyword)
		}
	}
	if s.str("type") == "array" && !s.has("items") {
		s.at("items").required("an array needs it")
	}
	validatePattern(s)
	eachAlternative(withoutIntOrString(s), validateAlternative)
	eachChildSchema(s, validateStructural)
}

func validatePattern(s node) {
	if _, err := regexp.Compile(s.str("pattern")); err != nil {
		s.at("pattern").invalid("is no Go regular expression: %v", err)
	}
}

func validateEmbedded(s node) {
	if kind := s.at("type"); kind.need() && kind.text() != "object" {
		kind.invalid("an embedded resource must be an object")
	}
	s.forbidAll("an embedded resource cannot be a map", "additionalProperties")
	if !s.flag(preserveKeyword) && s.at("properties").zero() {
		s.at("properties").required("an embedded resource needs them, or " + preserveKeyword)
	}
	validateResourceFields(s)
}

func validateResourceFields(resource node) {
	for _, field := range [][2]string{{"apiVersion", "string"}, {"kind", "string"}, {"metadata", "object"}} {
		if s := resource.at("properties").key(field[0]); s.present() && s.str("type") != field[1] {
			s.at("type").invalid("must be %s", field[1])
		}
	}
}

// withoutIntOrString hides the one anyOf that may name types: integer and then string, at the top
// or in the first allOf.
func withoutIntOrString(s node) node {
	hide := func(level object.Map) map[string]any {
		level = maps.Clone(level)
		if object.Equal(level["anyOf"], []any{map[string]any{"type": "integer"}, map[string]any{"type": "string"}}) {
			delete(level, "anyOf")
		}
		return level
	}
	if !s.has("anyOf") && !s.has("allOf") {
		return s
	}
	level := hide(s.fields())
	if all := s.fields().List("allOf"); len(all) > 0 {
		level["allOf"] = append([]any{hide(object.AsMap(all[0]))}, all[1:]...)
	}
	return s.holding(level)
}

func validateAlternative(s node) {
	s.forbidAll("cannot be inside allOf, anyOf, oneOf or not; move it beside them",
		"type", "default", "title", "description", "nullable", preserveKeyword, embeddedKeyword, intOrStringKeyword,
		listKeysKeyword, listTypeKeyword, mapTypeKeyword, rulesKeyword)
	if s.has("additionalProperties") && s.fields()["additionalProperties"] != false {
		s.at("additionalProperties").forbidden("cannot be inside allOf, anyOf, oneOf or not")
	}
	if s.fields().Has("properties", "metadata") {
		s.at("properties").key("metadata").forbidden("cannot be inside allOf, anyOf, oneOf or not")
	}
	validatePattern(s)
	eachAlternative(s, validateAlternative)
	eachChildSchema(s, validateAlternative)
}

// requireDeclared reports what an alternative checks and the schema s lacks. The server looks for
// that only from the root.
func requireDeclared(alternative, s node) {
	if !s.present() {
		s.required("is checked at " + alternative.path.String() + ", so it has to be declared")
		return
	}
	eachAlternative(alternative, func(inner node) { requireDeclared(inner, s) })
	alternative.ifSet("items", func(items node) { requireDeclared(items, s.at("items")) })
	properties := alternative.at("properties")
	for _, name := range properties.keys() {
		requireDeclared(properties.key(name), s.at("properties").key(name))
	}
}
