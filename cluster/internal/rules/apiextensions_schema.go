package rules

import (
	"regexp"
	"slices"

	"github.com/kubeapply/kubeapply/cluster/internal/custom"
)

const (
	listTypeKeyword = "x-kubernetes-list-type"
	listKeysKeyword = "x-kubernetes-list-map-keys"
	mapTypeKeyword  = "x-kubernetes-map-type"
	preserveKeyword = "x-kubernetes-preserve-unknown-fields"
)

// validateRootSchema checks that a definition's schema is structural, which merging and pruning rely on.
func validateRootSchema(w *Write, root node) {
	if w.Old.Bool("spec", "preserveUnknownFields") { // from before schemas had to be structural
		return
	}
	if kind := root.at("type"); !kind.zero() && kind.text() != "object" {
		kind.invalid("the root must be an object")
	}
	validateSchema(root, w.Kind.Minor)
}

func validateSchema(s node, minor int) {
	if kind := s.at("type"); !kind.zero() {
		kind.among("array", "boolean", "integer", "number", "object", "string")
	} else if !s.flag(preserveKeyword) && !s.flag("x-kubernetes-int-or-string") {
		kind.required("every level of a schema needs a type")
	}
	if s.has("$ref") {
		s.at("$ref").forbidden("write the schema out in place")
	}
	if s.flag("uniqueItems") {
		s.at("uniqueItems").forbidden("use " + listTypeKeyword + ": set")
	}
	if _, err := regexp.Compile(s.str("pattern")); err != nil {
		s.at("pattern").invalid("is no Go regular expression: %v", err)
	}
	if s.str("type") == "array" && !s.has("items") {
		s.at("items").required("an array needs it")
	}
	if additional := s.at("additionalProperties"); additional.present() && additional.value != true && !s.at("properties").zero() {
		additional.forbidden("cannot stand beside properties")
	}
	if s.has("default") {
		s.add(custom.CheckDefault(s.fields(), s.path.Child("default"), minor)...)
	}
	validateTopology(s)

	properties := s.at("properties")
	for _, name := range properties.keys() {
		validateSchema(properties.key(name), minor)
	}
	for _, name := range []string{"items", "additionalProperties"} {
		if child := s.at(name); child.fields() != nil {
			validateSchema(child, minor)
		}
	}
}

func validateTopology(s node) {
	s.at(listTypeKeyword).among("atomic", "set", "map")
	s.at(mapTypeKeyword).among("atomic", "granular")
	for _, needs := range [][2]string{{listTypeKeyword, "array"}, {mapTypeKeyword, "object"}} {
		if kind := s.at("type"); s.has(needs[0]) && kind.need() && kind.text() != needs[1] {
			kind.invalid("must be %s to have %s", needs[1], needs[0])
		}
	}
	keys, items := s.at(listKeysKeyword), s.at("items")
	switch listType := s.at(listTypeKeyword); {
	case listType.text() == "map":
		validateListKeys(keys, items)
	case keys.size() > 0 && listType.need():
		listType.invalid("must be map to have %s", listKeysKeyword)
	}
	if s.str(listTypeKeyword) == "set" && items.str("type") == "object" && items.str(mapTypeKeyword) != "atomic" {
		items.at(mapTypeKeyword).invalid("the items of a set must be atomic")
	}
}

func validateListKeys(keys, items node) {
	keys.need()
	if !items.present() {
		return
	}
	if items.str("type") != "object" {
		items.at("type").invalid("the items of a map list must be objects")
		return
	}
	for _, name := range keys.items() {
		switch key := items.at("properties").key(name.text()); {
		case !key.present():
			keys.invalid("%s is no property of the items", name.text())
		case key.str("type") == "array" || key.str("type") == "object":
			key.at("type").invalid("a list's key must be a scalar")
		case !key.has("default") && !slices.Contains(items.fields().Strings("required"), name.text()):
			key.at("default").required("a list's key must be required or have a default")
		}
	}
}
