package main

import (
	"context"
	_ "embed" // the program that prints the definitions
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/schema/table"
)

// generatorModule has openapi-gen, which makes the server's own OpenAPI. This is 1.37's version of it.
const generatorModule = "k8s.io/kube-openapi@v0.0.0-20260721132016-d427ff9ee9ad"

//go:embed dump.go.txt
var dumpProgram string

// fromModules makes a release from the type modules at a version, such as v0.35.12. known is what
// an earlier server's discovery said, for the facts that no Go type has.
func fromModules(ctx context.Context, moduleVersion string, known []schema.Resource) (*release, error) {
	v, err := version.ParseSemantic(moduleVersion)
	if err != nil {
		return nil, err
	}
	r := &release{header: table.Header{Release: fmt.Sprintf("1.%d", v.Minor()), Source: "k8s.io/api@" + moduleVersion}}
	if r.source, err = loadSource(ctx, moduleVersion); err != nil {
		return nil, err
	}
	r.resources = r.source.resources(known)

	var served []string
	for _, resource := range r.resources {
		served = append(served, r.source.structs[resource.TypeName].importPath)
	}
	return r, withModule(moduleVersion, func(m module) error {
		r.definitions, err = generateDefinitions(ctx, m, served)
		return err
	})
}

// withImports adds the packages whose types the served ones use: a stable type may hold an alpha one.
func withImports(ctx context.Context, m module, served []string) ([]string, error) {
	out, err := m.run(ctx, append([]string{"list", "-deps"}, served...)...)
	packages := append([]string{
		"k8s.io/apimachinery/pkg/apis/meta/v1", "k8s.io/apimachinery/pkg/runtime",
		"k8s.io/apimachinery/pkg/api/resource", "k8s.io/apimachinery/pkg/util/intstr",
	}, served...)
	for path := range strings.FieldsSeq(string(out)) {
		if strings.HasPrefix(path, "k8s.io/api/") {
			packages = append(packages, path)
		}
	}
	slices.Sort(packages)
	return slices.Compact(packages), err
}

func generateDefinitions(ctx context.Context, m module, served []string) (map[string]object.Map, error) {
	if _, err := m.run(ctx, "get", generatorModule); err != nil {
		return nil, err
	}
	packages, err := withImports(ctx, m, served)
	if err != nil {
		return nil, err
	}
	generate := []string{"run", "k8s.io/kube-openapi/cmd/openapi-gen", "--output-dir=.", "--output-pkg=temporary/main", "--report-filename=lint.txt"}
	if _, err := m.run(ctx, append(generate, packages...)...); err != nil {
		return nil, err
	}
	if err := m.write("main.go", dumpProgram); err != nil {
		return nil, err
	}
	out, err := m.run(ctx, "run", "-gcflags=-N -l", ".") // it runs once, so optimising would only cost
	if err != nil {
		return nil, err
	}
	schemas, err := object.ParseJSON(out)
	definitions := map[string]object.Map{}
	for name, definition := range object.AsMap(schemas) {
		definitions[schema.ShortName(name)] = object.AsMap(definition)
	}
	return definitions, err
}
