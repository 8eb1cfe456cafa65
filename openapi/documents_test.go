package openapi_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
	"github.com/kubeapply/kubeapply/openapi"
)

// toysDocument is from a release to come, whose Deployment has fields that none embedded has.
const toysDocument = `{"openapi": "3.0.0", "info": {"title": "Kubernetes", "version": "1.99"},
"paths": {
 "/apis/apps/v1/deployments": {"get": {"x-kubernetes-group-version-kind": {"group": "apps", "version": "v1", "kind": "Deployment"}}},
 "/apis/apps/v1/namespaces/{namespace}/deployments/{name}/scale": {},
 "/apis/apps/v1/watch/deployments": {}},
"components": {"schemas": {
 "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta": {"type": "object", "properties": {"name": {"type": "string"}}},
 "io.k8s.api.apps.v1.Deployment": {"type": "object", "x-kubernetes-group-version-kind": [{"group": "apps", "version": "v1", "kind": "Deployment"}], "properties": {
  "metadata": {"$ref": "#/components/schemas/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"},
  "spec": {"allOf": [{"$ref": "#/components/schemas/io.k8s.api.apps.v1.DeploymentSpec"}]}}},
 "io.k8s.api.apps.v1.DeploymentSpec": {"type": "object", "properties": {
  "paused": {"type": "boolean"},
  "replicas": {"type": "integer"},
  "template": {"default": {}, "allOf": [{"$ref": "#/components/schemas/io.k8s.api.apps.v1.DeploymentSpec"}]},
  "spare": {"type": "integer"},
  "mode": {"type": "string", "default": ""},
  "toys": {"type": "array", "items": {"type": "object"}, "x-kubernetes-patch-strategy": "merge,retainKeys", "x-kubernetes-patch-merge-key": "name"},
  "tags": {"type": "array", "items": {"type": "string"}, "x-kubernetes-patch-strategy": "merge"},
  "slots": {"type": "array", "items": {"type": "string"}, "x-kubernetes-patch-strategy": "merge", "x-kubernetes-list-type": "atomic"}}}}}}`

const gadgetsDocument = `{"openapi": "3.0.0", "info": {"title": "Kubernetes CRD Swagger", "version": "v0.1.0"},
"paths": {
 "/apis/example.com/v1/gadgets/{name}": {"patch": {"requestBody": {"content": {"application/merge-patch+json": {}}},
  "x-kubernetes-group-version-kind": {"group": "example.com", "version": "v1", "kind": "Gadget"}}},
 "/apis/example.com/v1/gadgets/{name}/scale": {},
 "/apis/example.com/v1/gadgets/{name}/status": {}},
"components": {"schemas": {
 "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta": {"type": "object", "properties": {"name": {"type": "string"}}},
 "com.example.v1.Gadget": {"type": "object", "x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Gadget"}], "properties": {
  "metadata": {"allOf": [{"$ref": "#/components/schemas/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"}]}}}}}}`

func TestFromDocuments(t *testing.T) {
	catalog := must(openapi.FromDocuments([]byte(toysDocument), []byte(gadgetsDocument)))
	if newest := slices.Max(openapi.Releases()); catalog.Release() != newest || catalog.Verified() || len(catalog.Kinds()) != 2 {
		t.Errorf("got release %s, verified %t, kinds %v", catalog.Release(), catalog.Verified(), catalog.Kinds())
	}
	deployment, gadget := must(catalog.Find("deploy")), must(catalog.Find("gadget"))
	if !deployment.Namespaced() || deployment.Custom() || !slices.Equal(deployment.Subresources(), []string{"scale"}) {
		t.Errorf("got %+v", schema.Of(deployment))
	}
	if gadget.Namespaced() || !gadget.Custom() || !slices.Equal(gadget.Subresources(), []string{"status"}) {
		t.Errorf("got %+v", schema.Of(gadget))
	}
	if diff := cmp.Diff(map[string]any{"metadata": map[string]any{"type": "object"}}, schema.Of(gadget).Custom.Schema["properties"]); diff != "" {
		t.Errorf("a validator cannot follow a reference:\n%s", diff)
	}
	for path, want := range map[string]string{"spec.toys": "map", "spec.tags": "set", "spec.slots": "atomic"} {
		if got := must(deployment.Field(path)).ListType; got != want {
			t.Errorf("%s: the patch strategy counts only where there is no list type; got %s", path, got)
		}
	}
	if _, err := catalog.Kind(gvk("v1 Pod")); err == nil || !strings.Contains(err.Error(), "the cluster's OpenAPI does not serve it") {
		t.Errorf("an embedded kind should not stand in: %v", err)
	}
}

func TestZerosUnderDocuments(t *testing.T) {
	kind := schema.Of(must(must(openapi.FromDocuments([]byte(toysDocument))).Find("deploy")))
	for _, test := range []struct{ reason, in, want string }{
		{"known fields are declared as in an embedded release", "spec: {paused: false, replicas: 0}", `{metadata: {}, spec: {replicas: 0, mode: ""}}`},
		{"a new scalar stays as written, and an empty list goes", "spec: {spare: 0, tags: []}", `{metadata: {}, spec: {spare: 0, mode: ""}}`},
		{"a known name with another type borrows nothing", "spec: {template: {}}", `{metadata: {}, spec: {template: {mode: ""}, mode: ""}}`},
	} {
		got, _, err := typed.Decode(kind, parse(test.in).Object)
		if diff := cmp.Diff(parse(test.want).Object, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", test.reason, err, diff)
		}
	}
}

func TestBadDocuments(t *testing.T) {
	edit := func(from, to string) []byte { return []byte(strings.Replace(toysDocument, from, to, 1)) }
	for _, test := range []struct {
		reason string
		doc    []byte
		want   string
	}{
		{"nothing", nil, "document 1: is not JSON"},
		{"the index", []byte(`{"paths": {}}`), "the index"},
		{"version 2", []byte(`{"swagger": "2.0", "paths": {}}`), "OpenAPI v2"},
		{"no kind", []byte(`{"openapi": "3.0.0"}`), "no kind is served"},
		{"a dangling reference", edit("schemas/io.k8s.api.apps.v1.DeploymentSpec", "schemas/Gone"), `properties.spec.$ref: refers to "Gone"`},
		{"a kind that is no object", edit(`Deployment": {"type": "object"`, `Deployment": {"type": "string"`), "must be an object"},
		{"too large", make([]byte, schema.MaxDocumentBytes+1), "limit of 32 MiB"},
		{"too many values", bytes.Repeat([]byte("{},"), 1_000_001), "limit of 2000000 values"},
		{"too deep", edit(`{"type": "boolean"}`, strings.Repeat(`{"items":`, 300)+"{}"+strings.Repeat("}", 300)), "200 levels"},
	} {
		_, err := openapi.FromDocuments(test.doc)
		var failure *openapi.FieldError
		if !errors.As(err, &failure) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v", test.reason, err)
		}
	}
}

func FuzzFromDocuments(f *testing.F) {
	f.Add([]byte(toysDocument))
	f.Add([]byte(gadgetsDocument))
	f.Fuzz(func(t *testing.T, data []byte) {
		catalog, err := openapi.FromDocuments(data)
		var failure *openapi.FieldError
		if err == nil {
			useKinds(t, catalog, 0)
		} else if !errors.As(err, &failure) {
			t.Errorf("got %v", err)
		}
	})
}
