package generate

import (
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
)

// RuleMessage is in the server's refusal whenever a generated rule is the cause.
const RuleMessage = "failed rule"

// addRules gives some of the schemas in a tree a CEL rule.
func (g *Generator) addRules(s object.Map, percent int) {
	if s == nil {
		return
	}
	if g.chance(percent) {
		g.addRule(s)
	}
	for _, name := range sortedKeys(s.Map("properties")) {
		g.addRules(s.Map("properties", name), percent)
	}
	g.addRules(s.Map("items"), percent/2)
	g.addRules(s.Map("additionalProperties"), percent)
}

// addRule takes a rule that suits the schema's type. The server may still find that it costs too
// much, that it has no old value to compare with, or that a default breaks it.
func (g *Generator) addRule(s object.Map) {
	rules := g.hints.Strings("rules", ruleSubject(s))
	if len(rules) == 0 {
		return
	}
	if g.chance(15) {
		rules = g.hints.Strings("rules", "any")
	}
	text := pick(g.random, rules)
	rule := object.Map{"rule": text}
	if strings.Contains(text, "oldSelf.hasValue()") {
		rule["optionalOldSelf"] = true
	}
	g.addTrait(rule, g.hints.Get("rules", "options"))
	if s.Has("properties", "a") && g.chance(30) {
		rule["fieldPath"] = ".a"
	}
	s["x-kubernetes-validations"] = append(s.List("x-kubernetes-validations"), content(rule))
}

// ruleSubject names the list of hints.yaml that has rules for a schema.
func ruleSubject(s object.Map) string {
	switch {
	case s.Bool("x-kubernetes-int-or-string"):
		return "intOrString"
	case s.Bool("x-kubernetes-embedded-resource"), s.Has("properties", "spec"):
		return "resource"
	case s.Has("properties", "replicas"):
		return "scaled"
	case s.Has("properties", "a"):
		return "struct"
	case s.Has("additionalProperties"):
		return "map"
	case s.String("type") == "string" && s.Has("format"):
		return s.String("format")
	default:
		return s.String("type")
	}
}
