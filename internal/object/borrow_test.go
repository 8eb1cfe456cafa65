package object

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestBorrow(t *testing.T) {
	for _, tt := range []struct {
		reason       string
		value        any
		lent, shared bool
	}{
		{"normal content is shared when it is lent", []any{"a", int64(1), 0.5, nil}, true, true},
		{"and not otherwise", "a", false, false},
		{"a Go int needs a copy", 1, true, false},
		{"so does a whole float", []any{1.0}, true, false},
		{"and a nil map", map[string]any(nil), true, false},
	} {
		ctx, spec := t.Context(), map[string]any{"x": tt.value}
		if tt.lent {
			ctx = Lend(ctx)
		}
		obj := &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{}, "spec": spec}}
		got, err := Borrow(ctx, "live", obj)
		if want, _ := Content("live", obj); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: got %v (%v), want %v", tt.reason, got, err, want)
		}
		Map(got).Map("metadata")["name"], Map(got).Map("spec")["y"] = "a", true
		if obj.GetName() != "" || (spec["y"] != nil) != tt.shared {
			t.Errorf("%s: the original became %v", tt.reason, obj.Object)
		}
	}
}
