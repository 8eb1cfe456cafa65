package object

import (
	"context"
	"maps"
	"math"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

type lentKey struct{}

// Lend returns a context that lets [Borrow] share memory with the objects that it is given. It is
// for a caller that drops all that was borrowed before it returns to their owner.
func Lend(ctx context.Context) context.Context { return context.WithValue(ctx, lentKey{}, true) }

// Borrow is [Content]. Under [Lend] it copies only the root and the metadata of an object that is
// normal already, and the rest must then not be changed.
func Borrow(ctx context.Context, role string, obj *unstructured.Unstructured) (map[string]any, error) {
	if ctx.Value(lentKey{}) == nil || obj == nil || AsMap(obj.Object["metadata"]) == nil || !isNormal(obj.Object, 0) {
		return Content(role, obj)
	}
	content := maps.Clone(obj.Object)
	content["metadata"] = map[string]any(maps.Clone(AsMap(content["metadata"])))
	return content, nil
}

func isNormal(value any, depth int) bool {
	switch value := value.(type) {
	case nil, bool, string, int64:
		return depth <= MaxDepth
	case float64:
		return value != math.Trunc(value) && !math.IsNaN(value) && depth <= MaxDepth
	case map[string]any:
		for _, entry := range value {
			if depth >= MaxDepth || !isNormal(entry, depth+1) {
				return false
			}
		}
		return value != nil
	case []any:
		for _, item := range value {
			if depth >= MaxDepth || !isNormal(item, depth+1) {
				return false
			}
		}
		return value != nil
	default:
		return false
	}
}
