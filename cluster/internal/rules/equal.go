package rules

import (
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// semanticEqual compares as the server's rules do: 1Ki equals 1024, and an empty list or map
// equals a missing one. t may be nil.
func semanticEqual(t *schema.Type, a, b any) bool {
	if t == nil {
		return object.Equal(a, b)
	}
	switch t.Shape {
	case schema.Struct, schema.Map:
		left, right := object.AsMap(a), object.AsMap(b)
		if t.Shape == schema.Struct && (left == nil) != (right == nil) || t.Shape == schema.Map && len(left) != len(right) {
			return false
		}
		for key, value := range left {
			if !semanticEqual(t.Child(key), value, right[key]) {
				return false
			}
		}
		for key, value := range right {
			if _, seen := left[key]; !seen && !semanticEqual(t.Child(key), nil, value) {
				return false
			}
		}
		return true
	case schema.List:
		left, _ := a.([]any)
		right, _ := b.([]any)
		if len(left) != len(right) {
			return false
		}
		for i := range left {
			if !semanticEqual(t.Elem, left[i], right[i]) {
				return false
			}
		}
		return true
	case schema.Quantity:
		if a == b {
			return true
		}
		left, leftOK := quantityOf(a)
		right, rightOK := quantityOf(b)
		return leftOK && rightOK && left.Cmp(right) == 0
	default:
		return object.Equal(a, b)
	}
}

func quantityOf(value any) (resource.Quantity, bool) {
	text, _ := value.(string)
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil
}
