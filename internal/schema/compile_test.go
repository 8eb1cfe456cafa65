package schema

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kubeapply/kubeapply/internal/object"
)

func parse(t *testing.T, text string) object.Map {
	t.Helper()
	value, err := object.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return object.AsMap(value)
}

func TestCompileCustom(t *testing.T) {
	const closed = `{"type": "object", "properties": {"b": {}}}`
	for _, test := range []struct {
		reason, root, field string
		want                Type
	}{
		{"declared fields close a struct", "", closed, Type{Shape: Struct}},
		{"unless an ancestor preserves unknown ones", `"x-kubernetes-preserve-unknown-fields": true,`, closed, Type{Shape: Struct, Open: true}},
		{"an object with no fields is free-form", "", `{"type": "object"}`, Type{Shape: Struct, Open: true}},
		{"unless it says not", "", `{"type": "object", "additionalProperties": false}`, Type{Shape: Struct}},
		{"any values", "", `{"type": "object", "additionalProperties": true}`, Type{Shape: Map, Elem: &Type{}}},
		{"an embedded resource has fields, which close it", "", `{"type": "object", "x-kubernetes-embedded-resource": true}`, Type{Shape: Struct, EmbeddedResource: true}},
		{"a list is atomic by default", "", `{"type": "array", "items": {}, "nullable": true}`, Type{Shape: List, Topology: Atomic, Elem: &Type{}, Nullable: true}},
		{"no Go type respells a custom resource's bytes", "", `{"type": "string", "format": "byte"}`, Type{Shape: String, Format: "byte"}},
		{"an untyped value may be atomic", "", `{"x-kubernetes-map-type": "atomic"}`, Type{Topology: Atomic}},
	} {
		root := CompileCustom(parse(t, "{"+test.root+`"properties": {"a": `+test.field+"}}"), &Type{Name: ObjectMetaName}, false)
		if diff := cmp.Diff(&test.want, root.Child("a"), cmpopts.IgnoreFields(Type{}, "Fields")); diff != "" || root.Child("metadata").Name != ObjectMetaName {
			t.Errorf("%s:\n%s", test.reason, diff)
		}
	}
}

func TestReferences(t *testing.T) {
	c := Compiler{Definitions: map[string]object.Map{"Tree": parse(t, `{"type": "object", "x-kubernetes-map-type": "atomic", "properties": {
		"same": {"$ref": "#/components/schemas/Tree"},
		"open": {"allOf": [{"$ref": "#/components/schemas/Tree"}], "x-kubernetes-map-type": "granular"}}}`)}}
	tree := c.Named("Tree")
	if tree.Child("same") != tree || tree.Child("open").Child("same") != tree {
		t.Error("a type that holds itself should be one type")
	}
	if tree.Topology != Atomic || tree.Child("open").Topology != Granular {
		t.Error("an override should hold for its field alone")
	}
}
