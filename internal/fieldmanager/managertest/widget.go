package managertest

import (
	_ "embed" // for the definition
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

//go:embed widget.yaml
var widgetDefinition string

// Definition returns the CustomResourceDefinition of Widget, which has every topology.
func Definition(t testing.TB) *unstructured.Unstructured { return Parse(t, widgetDefinition) }

// Kind returns a built-in kind, or "widgets.v1.example.com" or its v2, by a name that kubectl takes.
func Kind(t testing.TB, name string) *openapi.Kind {
	t.Helper()
	catalog, err := openapi.Builtin().WithCRDs(Definition(t))
	if err != nil {
		t.Fatal(err)
	}
	kind, err := catalog.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return kind
}

// Parse reads an object from YAML.
func Parse(t testing.TB, text string) *unstructured.Unstructured {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	content, err := object.ParseJSON(data)
	if err != nil {
		t.Fatal(err)
	}
	return &unstructured.Unstructured{Object: object.AsMap(content)}
}
