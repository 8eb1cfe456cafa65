//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/ssa"
	"github.com/kubeapply/kubeapply/threeway"
)

const schemalessCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Thing, plural: things}, versions: [
    {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

// longPaths is a custom resource whose leaves all lie under one chain of keys.
type longPaths struct {
	name   string
	levels int
	key    string
}

func (p longPaths) object(leaves int, value int64) *unstructured.Unstructured {
	spec := map[string]any{}
	for i := range leaves {
		spec[fmt.Sprint("k", i)] = value
	}
	for range p.levels {
		spec = map[string]any{p.key: spec}
	}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1", "kind": "Thing", "metadata": map[string]any{"name": "t", "namespace": "default"}, "spec": spec,
	}}
}

// measureLongPaths changes every leaf of such a resource. The largest size is past the limit on
// depth or on paths, so its row shows what the refusal costs.
func measureLongPaths(ctx context.Context, s settings, out *report) error {
	crd := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(schemalessCRD), crd); err != nil {
		return err
	}
	catalog, err := openapi.Builtin().WithCRDs(crd)
	if err != nil {
		return err
	}
	sizes := []int{50, 500, 5000}
	for _, shape := range []longPaths{{"deep", 400, "a"}, {"long-keys", 90, strings.Repeat("k", 1000)}} {
		for _, route := range longPathRoutes(ctx, catalog) {
			name := shape.name + "/" + route.name
			if !s.only.MatchString(name) {
				continue
			}
			operations := make([]operation, len(sizes))
			for i, size := range sizes {
				before, after := shape.object(size, 0), shape.object(size, 1)
				operations[i] = func() error { return expectLimit(route.take(before, after), i == len(sizes)-1) }
			}
			costs, err := s.compare(operations...)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			out.growth(name, sizes, costs, maxTimeGrowth)
		}
	}
	return nil
}

func expectLimit(err error, pastLimit bool) error {
	var fault *openapi.FieldError
	var unread *manifest.Error
	switch {
	case !pastLimit:
		return err
	case errors.As(err, &fault), errors.As(err, &unread):
		return nil
	default:
		return errors.Join(errors.New("the largest size met no limit"), err)
	}
}

// A longPathRoute creates an object as before, and then changes it to after.
type longPathRoute struct {
	name string
	take func(before, after *unstructured.Unstructured) error
}

func longPathRoutes(ctx context.Context, catalog *openapi.Catalog) []longPathRoute {
	kind, _ := catalog.Find("thing") // ssa refuses a nil kind
	fromApplied := func(change func(live, after *unstructured.Unstructured) error) func(before, after *unstructured.Unstructured) error {
		return func(before, after *unstructured.Unstructured) error {
			live, err := ssa.Apply(kind, nil, before, ssa.Options{Manager: applier})
			if err != nil {
				live = before // past a limit, which the change must meet by itself
			}
			return change(live, after)
		}
	}
	plan := func(options applyset.Options, conflicts bool) func(live, after *unstructured.Unstructured) error {
		return func(live, after *unstructured.Unstructured) error {
			manifests := manifest.FromObjects(after)
			report, err := explain.Plan(ctx, []*unstructured.Unstructured{live}, manifests, explain.Options{Catalog: catalog, Kubectl: options})
			if err == nil && report.Refused() && manifests.Err() != nil {
				return manifests.Err()
			}
			if err == nil && (report.Refused() != conflicts || !conflicts && !report.Changed()) {
				return errNoChange
			}
			return err
		}
	}
	return []longPathRoute{
		{"ssa", fromApplied(func(live, after *unstructured.Unstructured) error {
			_, err := ssa.Apply(kind, live, after, ssa.Options{Manager: applier})
			return err
		})},
		{"threeway", fromApplied(func(live, after *unstructured.Unstructured) error {
			patch, err := threeway.Diff(kind, live, after, threeway.Options{})
			if err == nil {
				_, err = threeway.Apply(kind, live, patch)
			}
			return err
		})},
		{"explain-server-side", fromApplied(plan(applyset.Options{ServerSide: true, Manager: applier}, false))},
		{"explain-conflict", fromApplied(plan(applyset.Options{ServerSide: true, Manager: "other"}, true))},
		{"explain-client-side", fromApplied(plan(applyset.Options{}, false))},
	}
}
