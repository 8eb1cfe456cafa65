package rules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/cluster/internal/custom"
	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	listTypeKeyword    = "x-kubernetes-list-type"
	listKeysKeyword    = "x-kubernetes-list-map-keys"
	mapTypeKeyword     = "x-kubernetes-map-type"
	preserveKeyword    = "x-kubernetes-preserve-unknown-fields"
	embeddedKeyword    = "x-kubernetes-embedded-resource"
	intOrStringKeyword = "x-kubernetes-int-or-string"
	rulesKeyword       = "x-kubernetes-validations"
)

// eachChildSchema visits the schemas of the values inside a value.
func eachChildSchema(s node, visit func(node)) {
	s.ifSet("properties", func(properties node) {
		for _, name := range properties.keys() {
			visit(properties.key(name))
		}
	})
	for _, name := range []string{"items", "additionalProperties"} {
		if s.fields().Map(name) != nil {
			visit(s.at(name))
		}
	}
}

// eachAlternative visits the further schemas of the same value.
func eachAlternative(s node, visit func(node)) {
	for _, name := range []string{"allOf", "anyOf", "oneOf"} {
		s.each(name, visit)
	}
	s.ifSet("not", visit)
}

// validateRootSchema goes in the server's stages, where a fault in one hides those of the next.
func validateRootSchema(w *Write, root node, version string, hasStatus bool) {
	if w.Old.Bool("spec", "preserveUnknownFields") { // from before schemas had to be structural
		return
	}
	var keywords keywordCheck
	earlier := len(*root.errs)
	clean := root.passes(func(root node) {
		validateRootKeywords(root, hasStatus)
		keywords.validate(root)
	})
	keywordFaults := slices.Clone((*root.errs)[earlier:])
	switch {
	case keywords.unreadable && clean:
		root.invalid("cannot have $schema")
	case !keywords.unreadable && root.passes(validateStructuralRoot):
		validateDefaultsAndRules(w, root, version, keywordFaults)
	}
}

func validateDefaultsAndRules(w *Write, root node, version string, keywordFaults field.ErrorList) {
	definition := custom.Definition{Schema: root.fields(), Path: root.path, Minor: w.Kind.Minor, KeywordFaults: keywordFaults}
	for _, old := range w.Old.Maps("spec", "versions") {
		stored := old.Map("schema", "openAPIV3Schema")
		definition.Stored = append(definition.Stored, stored)
		if old.String("name") == version {
			definition.Unchanged = object.Equal(map[string]any(stored), root.value)
		}
	}
	verdict := definition.Check()
	root.add(verdict.Faults...)
	for _, rule := range verdict.NotChecked {
		w.NotChecked(rule)
	}
}

func validateRootKeywords(root node, hasStatus bool) {
	root.forbidAll("the root cannot be null", "nullable")
	if whole := []string{
		"allOf", "anyOf", "oneOf", "not", "enum", "default", "nullable", "minProperties", "maxProperties", "additionalProperties",
		mapTypeKeyword, embeddedKeyword, "$schema",
	}; hasStatus {
		if i := slices.IndexFunc(whole, root.has); i >= 0 {
			root.invalid("cannot have %s, since status is a subresource and is validated alone", whole[i])
		}
	}
	var withoutDefaults func(s node)
	withoutDefaults = func(s node) {
		s.forbidAll("apiVersion, kind and metadata cannot have defaults", "default")
		eachChildSchema(s, withoutDefaults)
	}
	for _, name := range []string{"apiVersion", "kind", "metadata"} {
		withoutDefaults(root.at("properties").key(name))
	}
}

// keywordCheck validates each level of a schema by itself.
type keywordCheck struct {
	// unreadable is set by a keyword that keeps the server from looking at the structure.
	unreadable bool
}

func (c *keywordCheck) validate(s node) {
	if !s.passes(validateSupported) || s.has("$schema") {
		c.unreadable = true
	}
	s.ifSet("type", func(kind node) {
		if kind.among("array", "boolean", "integer", "number", "object", "string"); kind.text() == "null" {
			kind.forbidden("use nullable: true")
		}
	})
	s.forbidAll("use "+listTypeKeyword+": set", "uniqueItems")
	if additional := s.fields()["additionalProperties"]; additional != nil && additional != true && !s.at("properties").zero() {
		s.at("additionalProperties").forbidden("cannot stand beside properties")
	}
	s.each(rulesKeyword, func(rule node) { validateRuleFields(rule, s) })
	validateTopology(s)
	eachChildSchema(s, c.validate)
	eachAlternative(s, c.validate)
}

func validateSupported(s node) {
	s.forbidAll("write the schema out in place", "$ref", "definitions")
	s.forbidAll("is not supported in a CustomResourceDefinition", "id", "additionalItems", "patternProperties", "dependencies")
	if len(s.fields().List("items")) > 0 {
		s.at("items").forbidden("must be one schema, not a list of them")
	}
	if s.fields()[preserveKeyword] == false {
		s.at(preserveKeyword).invalid("can only be true; remove it")
	}
}

// validateRuleFields checks all but the CEL in a rule of the schema s.
func validateRuleFields(rule, s node) {
	const breaks = "\n\r"
	switch text, message := strings.TrimSpace(rule.str("rule")), strings.TrimSpace(rule.str("message")); {
	case text == "":
		rule.at("rule").required("")
	case rule.has("message") && message == "", strings.ContainsAny(message, breaks):
		rule.at("message").invalid("has to be one line of text")
	case message == "" && strings.ContainsAny(text, breaks):
		rule.at("message").required("a rule of several lines needs one")
	}
	if expression := rule.at("messageExpression"); expression.present() && strings.TrimSpace(expression.text()) == "" {
		expression.required("write an expression, or leave it out")
	}
	if path := rule.at("fieldPath"); path.present() && (strings.ContainsAny(path.text(), breaks) || !custom.IsFieldPath(path.text(), s.fields())) {
		path.invalid("has to lead from the rule to a field of the schema, as in .a.b or ['a.b'], and not into a list")
	}
	rule.at("reason").among("FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired")
}

func validateTopology(s node) {
	if !s.has(listTypeKeyword) && !s.has(mapTypeKeyword) && !s.has(listKeysKeyword) {
		return
	}
	s.at(listTypeKeyword).among("atomic", "set", "map")
	s.at(mapTypeKeyword).among("atomic", "granular")
	for _, needs := range [][2]string{{listTypeKeyword, "array"}, {mapTypeKeyword, "object"}} {
		if kind := s.at("type"); s.has(needs[0]) && kind.need() && kind.text() != needs[1] {
			kind.invalid("must be %s to have %s", needs[1], needs[0])
		}
	}
	keys, items, listType := s.at(listKeysKeyword), s.at("items"), s.at(listTypeKeyword)
	switch {
	case listType.text() == "map":
		validateListKeys(keys, items)
	case keys.size() > 0 && listType.need():
		listType.invalid("must be map to have %s", listKeysKeyword)
	}
	if listType.text() == "set" {
		items.grandfathered("atomic set items", func() { validateSetItems(items) })
	}
	if listType.text() == "set" || listType.text() == "map" {
		items.grandfathered(identifiableItems, func() { items.forbidAll("the items of a set or a map list cannot be null", "nullable") })
	}
}

const identifiableItems = "identifiable list items"

func validateSetItems(items node) {
	const why = "the items of a set must be atomic"
	switch kind := items.str("type"); {
	case kind == "object" && items.str(mapTypeKeyword) != "atomic":
		items.at(mapTypeKeyword).invalid(why)
	case kind == "array" && items.has(listTypeKeyword) && items.str(listTypeKeyword) != "atomic":
		items.at(listTypeKeyword).invalid(why)
	}
}

func validateListKeys(keys, items node) {
	keys.need()
	if !items.present() {
		items.required("a map list needs it")
		return
	}
	if items.str("type") != "object" {
		items.at("type").invalid("the items of a map list must be objects")
		return
	}
	seen := sets.New[string]()
	for _, name := range keys.items() {
		if name.repeats(seen) {
			keys.invalid("has %s twice", name.text())
		}
		key := items.at("properties").key(name.text())
		if !key.present() {
			keys.invalid("%s is no property of the items", name.text())
			continue
		}
		if key.str("type") == "array" || key.str("type") == "object" {
			key.at("type").invalid("a list's key must be a scalar")
		}
		key.grandfathered(identifiableItems, func() {
			key.forbidAll("a list's key cannot be null", "nullable")
			if !key.has("default") && !slices.Contains(items.fields().Strings("required"), name.text()) {
				key.at("default").required("a list's key must be required or have a default")
			}
		})
	}
}
