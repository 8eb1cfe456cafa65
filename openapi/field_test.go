package openapi_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kubeapply/kubeapply/openapi"
)

func TestField(t *testing.T) {
	catalog := withWidgets()
	for _, test := range []struct {
		reason, kind, path string
		want               openapi.Field
	}{
		{"the two engines may key one list differently", "pod", "spec.containers.ports", openapi.Field{Path: ".spec.containers[].ports", Type: "list",
			ListType: "map", ListKeys: []string{"containerPort", "protocol"}, PatchStrategy: "merge", PatchMergeKey: "containerPort"}},
		{"a key's default", "pod", `.spec.containers[name="a]\".b"].ports[0].protocol`,
			openapi.Field{Path: ".spec.containers[].ports[].protocol", Type: "string", Default: "TCP"}},
		{"inside an atomic list", "pod", "spec.tolerations[*].key",
			openapi.Field{Path: ".spec.tolerations[].key", Type: "string", OwnedWith: ".spec.tolerations", ReplacedWith: ".spec.tolerations"}},
		{"atomic to the server only", "deploy", "spec.selector.matchLabels",
			openapi.Field{Path: ".spec.selector.matchLabels", Type: "map", MapType: "granular", OwnedWith: ".spec.selector"}},
		{"a struct that a patch replaces", "pdb", "spec.selector.matchLabels.app",
			openapi.Field{Path: ".spec.selector.matchLabels.app", Type: "string", OwnedWith: ".spec.selector", ReplacedWith: ".spec.selector"}},
		{"a field overrides its type", "pv", "spec.claimRef", openapi.Field{Path: ".spec.claimRef", Type: "struct", MapType: "granular"}},
		{"and the type stays as it is elsewhere", "ev", "related", openapi.Field{Path: ".related", Type: "struct", MapType: "atomic"}},
		{"a key with dots", "pod", "metadata.labels.example.com/zone", openapi.Field{Path: ".metadata.labels.example.com/zone", Type: "string"}},
		{"a key with dots, then a field", "wd", "spec.zones.eu.west.weight", openapi.Field{Path: ".spec.zones.eu.west.weight", Type: "integer"}},
		{"a quoted key", "wd", `spec.zones["eu.weight"]`, openapi.Field{Path: ".spec.zones.eu.weight", Type: "struct", MapType: "granular"}},
		{"a declared name with dots", "wd", "spec.example.com/tier", openapi.Field{Path: ".spec.example.com/tier", Type: "string"}},
		{"a custom resource takes no strategic patch", "wd", "metadata.finalizers", openapi.Field{Path: ".metadata.finalizers", Type: "list", ListType: "set"}},
		{"so even a keyed list is replaced", "wd", "spec.parts.name", openapi.Field{Path: ".spec.parts[].name", Type: "string", Required: true, ReplacedWith: ".spec.parts"}},
		{"an embedded resource has metadata", "wd", "spec.template.metadata.labels", openapi.Field{Path: ".spec.template.metadata.labels", Type: "map", MapType: "granular"}},
		{"a list with no schema is atomic", "wd", "spec.config.a[0].b",
			openapi.Field{Path: ".spec.config.a[].b", Type: "any", MapType: "granular", OwnedWith: ".spec.config.a", ReplacedWith: ".spec.config.a"}},
		{"int-or-string", "wd", "spec.port", openapi.Field{Path: ".spec.port", Type: "int-or-string"}},
		{"the object itself", "cm", "", openapi.Field{Type: "struct", MapType: "granular"}},
	} {
		got, err := must(catalog.Find(test.kind)).Field(test.path)
		if diff := cmp.Diff(test.want, got, cmpopts.IgnoreFields(got, "Fields")); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", test.reason, err, diff)
		}
	}
}

func TestFieldErrors(t *testing.T) {
	for _, test := range []struct{ reason, kind, path, want string }{
		{"a typo", "pod", "spec.contaners.image", `.spec has no field "contaners" (did you mean "containers"?)`},
		{"a later field", "crd", "status.observedGeneration", "Kubernetes 1.35 has this field"},
		{"below a scalar", "pod", "spec.nodeName.x", "has no fields"},
		{"a selector on a struct", "pod", "spec[0]", ".spec is no list"},
		{"an open selector", "pod", `spec.containers[name="]`, "not closed"},
		{"text after a selector", "pod", "spec.containers[0]image", "needs a dot"},
		{"two dots", "pod", "spec..containers", "no name"},
		{"a type that holds itself", "crd", "spec.versions.schema.openAPIV3Schema" + strings.Repeat(".not", 5000), "levels deep"},
	} {
		_, err := must(openapi.Builtin().Find(test.kind)).Field(test.path)
		var failure *openapi.FieldError
		if !errors.As(err, &failure) || !strings.Contains(failure.Problem, test.want) {
			t.Errorf("%s: got %v", test.reason, err)
		}
	}
}

func TestFieldSharesNothing(t *testing.T) {
	pod := must(openapi.Builtin().Find("pod"))
	must(pod.Field("spec.containers")).ListKeys[0] = "changed"
	must(pod.Field("spec")).Default.(map[string]any)["changed"] = true
	pod.Subresources()[0] = "changed"
	if must(pod.Field("spec.containers")).ListKeys[0] != "name" || len(must(pod.Field("spec")).Default.(map[string]any)) != 0 || pod.Subresources()[0] != "attach" {
		t.Error("a result was the catalog's own memory")
	}
}

func TestReleaseWithField(t *testing.T) {
	for _, test := range []struct{ reason, from, path, want string }{
		{"the first later release", "1.33", "spec.containers[0].restartPolicyRules", "1.34"},
		{"an earlier one, for a field that went", "1.37", "spec.workloadRef", "1.35"},
		{"none", "1.34", "spec.nothing", ""},
	} {
		if got, found := must(openapi.Release(test.from)).ReleaseWithField(gvk("v1 Pod"), test.path); got != test.want || found != (got != "") {
			t.Errorf("%s: got %q, %t", test.reason, got, found)
		}
	}
}

func FuzzField(f *testing.F) {
	for _, path := range []string{"", ".", `spec.containers[name="a"].ports[0]`, `spec.zones["a.b"].weight`, "spec.config.a[0].b", `spec["`, "spec.versions.schema.openAPIV3Schema.properties.a.b.items"} {
		f.Add(path)
	}
	catalog := withWidgets()
	kinds := []*openapi.Kind{must(catalog.Find("pod")), must(catalog.Find("wd")), must(catalog.Find("crd"))}
	f.Fuzz(func(t *testing.T, path string) {
		for _, kind := range kinds {
			var failure *openapi.FieldError
			if field, err := kind.Field(path); err == nil && field.Type == "" || err != nil && !errors.As(err, &failure) {
				t.Errorf("got %+v, %v", field, err)
			}
		}
	})
}
