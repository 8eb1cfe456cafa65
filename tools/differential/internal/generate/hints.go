package generate

import (
	_ "embed"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/transcript"
)

var (
	//go:embed hints.yaml
	hintsYAML []byte
	//go:embed bases.yaml
	basesYAML []byte
	//go:embed themes.yaml
	themesYAML []byte
)

// Given holds every time and address that a generated step may have.
func Given() transcript.Given { return transcript.Given(hintsYAML) }

// generated stands, in a choice, for any valid value of the field.
const generated = "_"

// hints is hints.yaml, which describes its own form.
type hints struct{ object.Map }

func parseYAML(name string, text []byte) (object.Map, error) {
	data, err := yaml.YAMLToJSONStrict(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	content, err := object.ParseJSON(data)
	return object.AsMap(content), err
}

// place is the field that a value is made for.
type place struct {
	owner *node
	field string
}

func (p place) String() string { return p.owner.name + "." + p.field }

// spellings gives a type's names from the most exact on: "rbac.v1.Subject", "rbac.Subject", "Subject".
func spellings(n *node) []string {
	group, _, _ := strings.Cut(n.name, ".")
	return []string{n.name, group + "." + n.shortName(), n.shortName()}
}

// lookUp gives what a section lists for a field. Custom resources have their schemas alone.
func (h hints) lookUp(section string, at place) []any {
	if at.owner.name == "" {
		return nil
	}
	for _, name := range spellings(at.owner) {
		if found := h.List(section, name, at.field); found != nil {
			return found
		}
	}
	return h.List(section, "*", at.field)
}

// choices gives a type's groups of alternatives.
func (h hints) choices(n *node) [][]object.Map {
	var groups [][]object.Map
	for _, name := range spellings(n) {
		for _, listed := range h.List("choices", name) {
			alternatives, _ := listed.([]any)
			groups = append(groups, alternativesOf(n, alternatives))
		}
		if groups != nil {
			break
		}
	}
	return groups
}

// alternativesOf leaves out the fields that this release does not have.
func alternativesOf(n *node, listed []any) []object.Map {
	var group []object.Map
	for _, item := range listed {
		alternative := object.AsMap(item)
		if field, ok := item.(string); ok {
			alternative = object.Map{field: generated}
		}
		known := true
		for field := range alternative {
			known = known && n.fields[field] != nil
		}
		if known {
			group = append(group, alternative)
		}
	}
	return group
}

// settable reports whether a client may put a value of its own into the field.
func (h hints) settable(at place) bool {
	if at.owner.raw.Has("x-kubernetes-group-version-kind") && (at.field == "apiVersion" || at.field == "kind") {
		return false
	}
	values := h.lookUp("values", at)
	return values == nil || len(values) > 0
}
