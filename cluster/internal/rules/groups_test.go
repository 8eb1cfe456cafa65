package rules

import (
	"maps"
	"slices"
	"testing"

	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// A misspelt name in a table would silently do nothing, and so would the first of two entries for a type.
func TestTablesNameWhatExistsOnce(t *testing.T) {
	known := namesInEveryRelease(t)
	seen := map[[2]string]bool{}
	check := func(table, typeName string, fields ...string) {
		if seen[[2]string{table, typeName}] {
			t.Errorf("%s has %s twice", table, typeName)
		}
		seen[[2]string{table, typeName}] = true
		for _, name := range append(fields, "") {
			if !known[gate{typeName, name}] {
				t.Errorf("%s: no release has %s %s", table, typeName, name)
			}
		}
	}
	for _, g := range groups() {
		for name, defaults := range g.staticDefaults {
			check("static", name, slices.Collect(maps.Keys(defaults))...)
		}
		for name, gates := range g.gateOpensIn {
			check("gated", name, slices.Collect(maps.Keys(gates))...)
		}
		for name := range g.derivedDefaults {
			check("derived", name)
		}
		for name := range g.laterDefaults {
			check("later", name)
		}
	}
}

// namesInEveryRelease has each field of each type, and each type with the field "".
func namesInEveryRelease(t *testing.T) map[gate]bool {
	known, visited := map[gate]bool{}, map[*schema.Type]bool{}
	var visit func(*schema.Type)
	visit = func(at *schema.Type) {
		if at == nil || visited[at] {
			return
		}
		visited[at], known[gate{at.Name, ""}] = true, true
		visit(at.Elem)
		for name, field := range at.Fields {
			known[gate{at.Name, name}] = true
			visit(field.Type)
		}
	}
	for _, release := range openapi.Releases() {
		catalog, err := openapi.Release(release)
		if err != nil {
			t.Fatal(err)
		}
		for _, gvk := range catalog.Kinds() {
			kind, err := catalog.Kind(gvk)
			if err != nil {
				t.Fatal(err)
			}
			visit(schema.Of(kind).Root)
		}
	}
	return known
}
