package openapi_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
	"github.com/kubeapply/kubeapply/openapi"
)

func TestCustomFacts(t *testing.T) {
	custom := schema.Of(must(withWidgets().Find("widget"))).Custom
	if custom.StorageVersion != "v1alpha1" || !custom.HasRules || custom.HasWebhook || custom.DeprecationWarning != "" {
		t.Errorf("got %+v", custom)
	}
	if diff := cmp.Diff(&schema.Scale{SpecReplicas: []string{"spec", "size"}, StatusReplicas: []string{"status", "size"}}, custom.Scale); diff != "" {
		t.Error(diff)
	}
	if custom.Version("v1alpha1") == nil || custom.Version("v2") != nil {
		t.Error("a version that is listed but not served should be there, and no other")
	}
	if beta := custom.Version("v1beta1").Custom; beta.HasRules || beta.DeprecationWarning != "example.com/v1beta1 Widget is deprecated; use example.com/v1 Widget" {
		t.Errorf("got %+v", beta)
	}
}

func TestDerivedCatalogs(t *testing.T) {
	widget := gvk("example.com/v1 Widget")
	crd := parse(widgetsText())
	first := must(openapi.Builtin().WithCRDs(crd))
	clear(object.Map(crd.Object).Maps("spec", "versions")[2]) // before anything is compiled
	second := must(first.WithCRDs(parse(strings.ReplaceAll(widgetsText(), "name: v1beta1", "name: v2"))))
	for _, test := range []struct {
		reason  string
		catalog *openapi.Catalog
		want    []string
	}{
		{"the origin is not changed", openapi.Builtin(), nil},
		{"served versions, the preferred one first", first, []string{"v1", "v1beta1"}},
		{"a later definition replaces every version", second, []string{"v2", "v1"}},
		{"removed", second.Without(widget.GroupKind()), nil},
	} {
		if got := test.catalog.Versions(widget.GroupKind()); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v", test.reason, got)
		}
	}
	if _, err := must(first.Kind(widget)).Field("spec.size"); err != nil {
		t.Errorf("the catalog should not share memory with the definition: %v", err)
	}
}

func TestMalformedCRD(t *testing.T) {
	const spec = ".spec.versions[2].schema.openAPIV3Schema.properties.spec.properties"
	deep := strings.Repeat("{type: array, items: ", schema.MaxDepth) + "{}" + strings.Repeat("}", schema.MaxDepth)
	for _, test := range []struct{ reason, from, to, path string }{
		{"another kind", "kind: CustomResourceDefinition", "kind: Pod", ".kind"},
		{"the removed version", "k8s.io/v1", "k8s.io/v1beta1", ".apiVersion"},
		{"it would shadow a built-in group", "group: example.com", "group: apps", ".spec.group"},
		{"no plural", "plural: widgets", "plural: 3", ".spec.names.plural"},
		{"no scope", "scope: Namespaced", "", ".spec.scope"},
		{"one name twice", "name: v1beta1", "name: v1alpha1", ".spec.versions[1].name"},
		{"nowhere to store it", "storage: true", "storage: false", ".spec.versions"},
		{"it would silently go unserved", "served: true", `served: "true"`, ".spec.versions[1].served"},
		{"no schema", "schema: {openAPIV3Schema: {type: object}}", "", ".spec.versions[0].schema.openAPIV3Schema"},
		{"a scale path", ".spec.size", "size", ".spec.versions[2].subresources.scale.specReplicasPath"},
		{"a type", "note: {type: string", "note: {type: text", spec + ".note.type"},
		{"an array of nothing", "args: {type: array, items: {type: string}}", "args: {type: array}", spec + ".args.items"},
		{"a list type", "list-type: set", "list-type: Set", spec + ".tags.x-kubernetes-list-type"},
		{"a map without keys", "[name, side]", "[]", spec + ".parts.x-kubernetes-list-map-keys"},
		{"a reference", "{type: string, format: byte}", "{$ref: '#/a'}", spec + ".blob.$ref"},
		{"too deep", "{type: string, format: byte}", deep, spec + ".blob" + strings.Repeat(".items", schema.MaxDepth-1)},
	} {
		_, err := openapi.Builtin().WithCRDs(parse(strings.Replace(widgetsText(), test.from, test.to, 1)))
		var failure *openapi.FieldError
		if !errors.As(err, &failure) || failure.Path != test.path || !strings.Contains(failure.Object, "widgets.example.com") {
			t.Errorf("%s: got %v", test.reason, err)
		}
	}
	var failure *openapi.FieldError
	if _, err := openapi.Builtin().WithCRDs(nil); !errors.As(err, &failure) {
		t.Errorf("nil: got %v", err)
	}
}

// useKinds compiles and walks every kind of a catalog that is not embedded.
func useKinds(t *testing.T, catalog *openapi.Catalog, skip int) {
	t.Helper()
	for _, name := range catalog.Kinds()[skip:] {
		kind := must(catalog.Kind(name))
		for _, field := range must(kind.Field("")).Fields {
			_, _ = kind.Field(field + ".a[0].b") // it may fail, but not panic
			_, _, _ = typed.Decode(schema.Of(kind), map[string]any{field: map[string]any{}})
		}
		if _, _, err := typed.Decode(schema.Of(kind), map[string]any{}); err != nil {
			t.Errorf("%v: an empty object should decode: %v", name, err)
		}
	}
}

func FuzzWithCRDs(f *testing.F) {
	f.Add(must(parse(widgetsText()).MarshalJSON()))
	builtin := len(openapi.Builtin().Kinds())
	f.Fuzz(func(t *testing.T, data []byte) {
		value, _ := object.ParseJSON(data)
		catalog, err := openapi.Builtin().WithCRDs(&unstructured.Unstructured{Object: object.AsMap(value)})
		var failure *openapi.FieldError
		if err == nil {
			useKinds(t, catalog, builtin)
		} else if !errors.As(err, &failure) {
			t.Errorf("got %v", err)
		}
	})
}

func BenchmarkWithCRDsAfter500(b *testing.B) {
	catalog, text := openapi.Builtin(), widgetsText()
	for i := range 500 {
		catalog = must(catalog.WithCRDs(parse(strings.ReplaceAll(text, "Widget", fmt.Sprint("Widget", i)))))
	}
	crd := parse(text)
	b.ReportAllocs()
	for b.Loop() {
		must(catalog.WithCRDs(crd))
	}
}
