package table_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/schema/table"
)

func TestEmbeddedTablesReadAndWriteAlike(t *testing.T) {
	paths, err := filepath.Glob("../../../openapi/data/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no tables: %v", err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		read := table.Read(string(text))
		got, err := table.Write(read.Header, read.Resources, read.Type)
		if diff := cmp.Diff(string(text), got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", path, err, diff)
		}
	}
}

func TestWriteRefusesWhatWouldBeLost(t *testing.T) {
	text := &schema.Type{Shape: schema.String}
	resources := []schema.Resource{{GVK: runtimeschema.GroupVersionKind{Version: "v1", Kind: "Toy"}, Plural: "toys", Singular: "toy", TypeName: "v1.Toy"}}
	for _, test := range []struct {
		reason  string
		field   schema.Field
		refused bool
	}{
		{"a default may have spaces", schema.Field{Name: "a", Type: text, Default: "one two"}, false},
		{"a name may not", schema.Field{Name: "a b", Type: text}, true},
		{"no built-in type is nullable", schema.Field{Name: "a", Type: &schema.Type{Shape: schema.String, Nullable: true}}, true},
		{"an inner list has no place for its topology", schema.Field{Name: "a", Type: &schema.Type{Shape: schema.Map, Elem: &schema.Type{Shape: schema.List, Topology: schema.Set, Elem: text}}}, true},
	} {
		toy := &schema.Type{Name: "v1.Toy", Shape: schema.Struct, Fields: map[string]*schema.Field{test.field.Name: &test.field}}
		if _, err := table.Write(table.Header{}, resources, func(string) *schema.Type { return toy }); (err != nil) != test.refused {
			t.Errorf("%s: got %v", test.reason, err)
		}
	}
}
