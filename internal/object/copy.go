package object

import (
	"maps"
	"reflect"
	"slices"
)

// Copy returns a deep copy of normal content.
func Copy(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return CopyMap(value)
	case []any:
		if value == nil {
			return value
		}
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = Copy(item)
		}
		return list
	default:
		return value
	}
}

// CopyMap is [Copy] for an object.
func CopyMap(m map[string]any) map[string]any {
	if m == nil {
		return nil
	}
	out := make(map[string]any, len(m))
	for key, value := range m {
		out[key] = Copy(value)
	}
	return out
}

// Equal reports whether two pieces of normal content are the same JSON. 1 equals 1.0.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && (sameMap(a, b) || maps.EqualFunc(a, b, Equal))
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case Map:
		if other, ok := b.(Map); ok {
			b = map[string]any(other)
		}
		return Equal(map[string]any(a), map[string]any(AsMap(b)))
	case int64:
		if b, ok := b.(float64); ok {
			return float64(a) == b
		}
	case float64:
		if b, ok := b.(int64); ok {
			return a == float64(b)
		}
	}
	return a == b
}

// sameMap reports whether a and b are one map in memory, as the parts of two versions of an object often are.
func sameMap(a, b map[string]any) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

// IsEmpty reports whether value is null, or an object or a list with nothing in it.
func IsEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	default:
		return value == nil
	}
}

// IsZero reports whether value is empty, false, 0 or "".
func IsZero(value any) bool {
	return IsEmpty(value) || value == false || value == "" || value == int64(0) || value == float64(0)
}

// IsScalar reports whether value is neither an object nor a list. Null is a scalar.
func IsScalar(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return false
	default:
		return true
	}
}

// WithOwnMetadata returns a copy of an object whose root and metadata may be changed. The rest is shared.
func WithOwnMetadata(content Map) Map {
	out := make(Map, len(content))
	maps.Copy(out, content)
	if metadata := content.Map("metadata"); metadata != nil {
		out["metadata"] = map[string]any(maps.Clone(metadata))
	}
	return out
}

// WithoutMetadata returns a shallow copy of an object that lacks the named fields of its metadata.
func WithoutMetadata(content Map, names ...string) map[string]any {
	out, metadata := maps.Clone(content), maps.Clone(content.Map("metadata"))
	for _, name := range names {
		delete(metadata, name)
	}
	out["metadata"] = map[string]any(metadata)
	return out
}
