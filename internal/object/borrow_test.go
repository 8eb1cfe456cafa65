package object

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestBorrow(t *testing.T) {
	for _, tt := range []struct {
		reason string
		value  any
		shared bool
	}{
		{"normal content is shared", []any{"a", int64(1), 0.5, nil}, true},
		{"a Go int needs a copy", 1, false},
		{"so does a whole float", []any{1.0}, false},
		{"and a nil map", map[string]any(nil), false},
	} {
		spec := map[string]any{"x": tt.value}
		obj := &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{}, "spec": spec}}
		got, err := Borrow("live", obj)
		if want, _ := Content("live", obj); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: got %v (%v), want %v", tt.reason, got, err, want)
		}
		Map(got).Map("metadata")["name"], Map(got).Map("spec")["y"] = "a", true
		if obj.GetName() != "" || (spec["y"] != nil) != tt.shared {
			t.Errorf("%s: the original became %v", tt.reason, obj.Object)
		}
	}
}
