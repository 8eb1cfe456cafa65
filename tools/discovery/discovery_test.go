package discovery

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

func ignoring(keys ...string) cmp.Option {
	return cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return slices.Contains(keys, key) })
}

// unordered passes over the order of the lists under these keys.
func unordered(keys ...string) cmp.Option {
	return cmp.FilterPath(func(path cmp.Path) bool {
		step, isKey := path.Index(-2).(cmp.MapIndex)
		return isKey && slices.Contains(keys, step.Key().String())
	}, cmpopts.SortSlices(func(a, b any) bool { return fmt.Sprint(a) < fmt.Sprint(b) }))
}

func apiVersions(t *testing.T, s filled) []string {
	t.Helper()
	roots := []string{"/api/v1"}
	for _, group := range s.get(t, "/apis", server.JSON).Maps("groups") {
		for _, version := range group.Maps("versions") {
			roots = append(roots, server.Root(version.String("groupVersion")))
		}
	}
	return roots
}

func compareDiscovery(t *testing.T, theirs, ours filled) {
	compare := func(path, accept string, options ...cmp.Option) {
		if diff := cmp.Diff(theirs.get(t, path, accept), ours.get(t, path, accept), options...); diff != "" {
			t.Errorf("%s as %s: -real +ours\n%s", path, accept, diff)
		}
	}
	for _, path := range []string{"/api", "/apis"} {
		compare(path, server.JSON, ignoring("serverAddress"))
		compare(path, server.JSON+";g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList", unordered("verbs", "subresources"), ignoring("creationTimestamp"))
	}
	compare("/apis/autoscaling", server.JSON)
	compare("/apis/example.com", server.JSON)
	for _, path := range apiVersions(t, theirs) {
		compare(path, server.JSON, unordered("verbs", "resources"), ignoring("storageVersionHash", "apiVersion"))
	}
	for _, key := range []string{"major", "minor"} {
		if want, got := theirs.get(t, "/version", server.JSON)[key], ours.get(t, "/version", server.JSON)[key]; want != got {
			t.Errorf("the %s version is %v, want %v", key, got, want)
		}
	}
}

// compareOpenAPI wants each of our schemas to be the real one, and the same operations.
func compareOpenAPI(t *testing.T, theirs, ours filled) {
	for _, root := range apiVersions(t, theirs) {
		want, got := theirs.get(t, "/openapi/v3"+root, server.JSON), ours.get(t, "/openapi/v3"+root, server.JSON)
		if diff := cmp.Diff(operations(want), operations(got)); diff != "" {
			t.Errorf("the operations of %s: -real +ours\n%s", root, diff)
		}
		// A claim is only a StatefulSet's template here, and no client looks for its kind.
		if root == "/apis/apps/v1" {
			delete(want.Map("components", "schemas", "io.k8s.api.core.v1.PersistentVolumeClaim"), schema.ExtGVK)
		}
		for name := range want.Map("components", "schemas") {
			if strings.HasSuffix(name, "List") && !strings.Contains(name, ".meta.") && !got.Has("components", "schemas", name) {
				t.Errorf("%s lacks %s", root, name)
			}
		}
		for name, definition := range got.Map("components", "schemas") {
			if diff := cmp.Diff(essence(want.Map("components", "schemas", name)), essence(object.AsMap(definition)), unordered("required", "oneOf")); diff != "" {
				t.Errorf("%s in %s: -real +ours\n%s", name, root, diff)
			}
		}
	}
}

// compareCustomSchemas is stricter than compareOpenAPI, since no table stands between a definition and its schema.
func compareCustomSchemas(t *testing.T, theirs, ours filled) {
	const gadget, puzzle = "com.example.v1.Gadget", "com.example.v1.Puzzle"
	if err := server.Await(t.Context(), "v2 to have the definitions", func() bool {
		definitions := theirs.get(t, "/openapi/v2", server.JSON).Map("definitions")
		return definitions.Has(gadget) && definitions.Has(puzzle)
	}); err != nil {
		t.Fatal(err)
	}
	for path, keys := range map[string][]string{"/openapi/v2": {"definitions"}, "/openapi/v3/apis/example.com/v1": {"components", "schemas"}} {
		want, got := theirs.get(t, path, server.JSON).Map(keys...), ours.get(t, path, server.JSON).Map(keys...)
		for _, name := range []string{gadget, puzzle, puzzle + "List"} {
			if diff := cmp.Diff(want[name], got[name], ignoring("description")); diff != "" {
				t.Errorf("%s in %s: -real +ours\n%s", name, path, diff)
			}
		}
	}
}

// operations leaves out the old paths for watches, and those that lead to a node.
func operations(document object.Map) (all []string) {
	for path, item := range document.Map("paths") {
		for method, value := range object.AsMap(item) {
			operation := object.AsMap(value)
			if action := operation.String("x-kubernetes-action"); action == "" || strings.HasPrefix(action, "watch") || leadsToNode(path) {
				continue
			}
			parameters := slices.Concat(operation.Maps("parameters"), object.AsMap(item).Maps("parameters"))
			validates := slices.ContainsFunc(parameters, func(p object.Map) bool { return p["name"] == "fieldValidation" })
			all = append(all, fmt.Sprint(path, " ", method, operation[schema.ExtGVK], validates))
			if method == "patch" {
				all = append(all, fmt.Sprint(path, slices.Sorted(maps.Keys(operation.Map("requestBody", "content")))))
			}
		}
	}
	slices.Sort(all)
	return all
}

func leadsToNode(path string) bool {
	return slices.ContainsFunc([]string{"/proxy", "/exec", "/attach", "/portforward"}, func(name string) bool { return strings.Contains(path, "{name}"+name) })
}

// essence drops what the embedded tables do not hold, and spells out what a schema may leave implied.
func essence(s object.Map) map[string]any {
	if s == nil {
		return nil
	}
	for _, key := range []string{"description", "enum", "x-kubernetes-unions"} {
		delete(s, key)
	}
	if name := schema.Reference(s); name != "" {
		delete(s, "allOf")
		s["$ref"] = name
	}
	if s["type"] == "array" {
		compiler := schema.Compiler{Definitions: map[string]object.Map{"list": {
			"type": "array", schema.ExtListType: s[schema.ExtListType], schema.ExtListKeys: s[schema.ExtListKeys],
			schema.ExtPatchStrategy: s[schema.ExtPatchStrategy], schema.ExtPatchMergeKey: s[schema.ExtPatchMergeKey],
		}}}
		s[schema.ExtListType], s[schema.ExtListKeys] = compiler.Named("list").Topology, compiler.Named("list").Keys
	}
	if s["format"] == "byte" { // text, although it is a list in Go
		delete(s, schema.ExtListType)
	}
	if s[schema.ExtMapType] == "granular" && !s.Has("$ref") {
		delete(s, schema.ExtMapType)
	}
	for _, property := range s.Map("properties") {
		essence(object.AsMap(property))
	}
	for _, key := range []string{"items", "additionalProperties"} {
		delete(essence(s.Map(key)), "default")
	}
	return s
}
