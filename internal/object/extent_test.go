package object_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/object"
)

func nested(levels int, key string, leaves int, value any) map[string]any {
	content := map[string]any{}
	for i := range leaves {
		content[fmt.Sprint("k", i)] = value
	}
	for range levels {
		content = map[string]any{key: content}
	}
	return content
}

func TestExtent(t *testing.T) {
	owning := func(fields map[string]any) map[string]any {
		return map[string]any{"managedFields": []any{map[string]any{"fieldsV1": fields}}}
	}
	long := strings.Repeat("x", 100_000)
	for _, test := range []struct {
		reason         string
		spec, metadata map[string]any
		want           string
	}{
		{"much at the last free level", nested(98, "a", 5000, "v"), nil, ""},
		{"and one level down", nested(99, "a", 5000, "v"), nil, "100 levels deep"},
		{"a thin chain, with its owner", nested(990, "a", 1, "v"), owning(nested(990, "f:a", 1, map[string]any{})), ""},
		{"one long text at its end", nested(990, "a", 1, long), nil, "8 KiB"},
		{"a long key over a few fields", nested(1, long, 100, "v"), nil, ""},
		{"and over many", nested(1, long, 10_000, "v"), nil, "64 MiB"},
		{"in managedFields alone", nil, owning(nested(1, long, 10_000, map[string]any{})), "managedFields[0]"},
	} {
		obj := &unstructured.Unstructured{Object: map[string]any{"spec": test.spec, "metadata": test.metadata}}
		for _, read := range []func(string, *unstructured.Unstructured) (map[string]any, error){object.Content, object.Borrow} {
			_, err := read("object", obj)
			var fault *object.FieldError
			if errors.As(err, &fault) != (test.want != "") || !strings.Contains(fmt.Sprint(err), test.want) {
				t.Errorf("%s: got %v, want %q", test.reason, err, test.want)
			}
		}
	}
}
