package object

import (
	"maps"
	"math"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Reader is [Content] or [Borrow].
type Reader func(role string, obj *unstructured.Unstructured) (map[string]any, error)

// Borrow is [Content] for a caller that drops the result before obj can change. Of an object that is
// normal already it copies only the root and the metadata, and the rest must not be changed.
func Borrow(role string, obj *unstructured.Unstructured) (map[string]any, error) {
	if obj == nil || AsMap(obj.Object["metadata"]) == nil || !isNormal(obj.Object, 0) {
		return Content(role, obj)
	}
	return withinLimits(role, WithOwnMetadata(obj.Object))
}

// Detach is [Map.Ensure] for borrowed content: it first replaces the map at the path by a shallow copy.
// The maps above it must be the caller's own.
func (m Map) Detach(path ...string) Map {
	if borrowed := m.Map(path...); borrowed != nil {
		m.Map(path[:len(path)-1]...)[path[len(path)-1]] = map[string]any(maps.Clone(borrowed))
	}
	return m.Ensure(path...)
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
