package rules

import (
	"fmt"
	"maps"
	"slices"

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
		return slices.EqualFunc(left, right, func(a, b any) bool { return semanticEqual(t.Elem, a, b) })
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

// firstDifference gives the path, below a and b, of the first field in which they differ. It ends
// at a map, whose keys are users' text.
func firstDifference(t *schema.Type, a, b any) string {
	if left, right := object.AsMap(a), object.AsMap(b); t != nil && left != nil && right != nil {
		for _, name := range slices.Sorted(maps.Keys(t.Fields)) {
			if child := t.Child(name); !semanticEqual(child, left[name], right[name]) {
				return "." + name + firstDifference(child, left[name], right[name])
			}
		}
	}
	left, _ := a.([]any)
	right, _ := b.([]any)
	for i := 0; i < len(left) && len(left) == len(right); i++ {
		if !semanticEqual(t.Item(), left[i], right[i]) {
			return fmt.Sprintf("[%d]%s", i, firstDifference(t.Item(), left[i], right[i]))
		}
	}
	return ""
}

func quantityOf(value any) (resource.Quantity, bool) {
	text, _ := value.(string)
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil
}
