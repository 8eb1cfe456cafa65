package main

import (
	"context"
	_ "embed" // the program that prints the definitions
	"fmt"
	"maps"
	"slices"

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

	packages := map[string]bool{
		"k8s.io/apimachinery/pkg/apis/meta/v1": true, "k8s.io/apimachinery/pkg/runtime": true,
		"k8s.io/apimachinery/pkg/api/resource": true, "k8s.io/apimachinery/pkg/util/intstr": true,
	}
	for _, resource := range r.resources {
		packages[r.source.structs[resource.TypeName].importPath] = true
	}
	return r, withModule(moduleVersion, func(m module) error {
		r.definitions, err = generateDefinitions(ctx, m, slices.Sorted(maps.Keys(packages)))
		return err
	})
}

func generateDefinitions(ctx context.Context, m module, packages []string) (map[string]object.Map, error) {
	if err := m.write("main.go", dumpProgram); err != nil {
		return nil, err
	}
	var out []byte
	var err error
	for _, args := range [][]string{
		{"get", generatorModule},
		append([]string{"list", "-deps"}, packages...), // fills in go.sum, which openapi-gen only reads
		append([]string{"run", "k8s.io/kube-openapi/cmd/openapi-gen", "--output-dir=.", "--output-pkg=temporary/main", "--report-filename=lint.txt"}, packages...),
		{"run", "-gcflags=-N -l", "."}, // optimising one huge function takes longer than all the rest
	} {
		if out, err = m.run(ctx, args...); err != nil {
			return nil, err
		}
	}
	schemas, err := object.ParseJSON(out)
	definitions := map[string]object.Map{}
	for name, definition := range object.AsMap(schemas) {
		definitions[schema.ShortName(name)] = object.AsMap(definition)
	}
	return definitions, err
}
