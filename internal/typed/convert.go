package typed

import (
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Convert is [Decode] for content that reaches the Go type as values and not as text, as the result
// of a server-side apply does.
func Convert(kind *schema.Kind, content map[string]any) (map[string]any, error) {
	out, _, err := Decode(kind, content)
	if err != nil {
		out, _, err = Decode(kind, object.AsMap(WrapIntegers(kind.Root, object.Copy(content))))
	}
	return out, err
}

// WrapIntegers does to value what apimachinery's converter does when it fills a Go type: it cuts an
// integer that is too large for a 32-bit field down to its last 32 bits. It changes maps and lists in place.
func WrapIntegers(t *schema.Type, value any) any {
	if t == nil {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		for key, entry := range value {
			value[key] = WrapIntegers(t.Child(key), entry)
		}
	case []any:
		for i, item := range value {
			value[i] = WrapIntegers(t.Item(), item)
		}
	case int64:
		if t.Shape == schema.Integer && t.Format == "int32" {
			return int64(int32(value))
		}
	}
	return value
}
