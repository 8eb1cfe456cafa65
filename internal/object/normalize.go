package object

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"
)

// MaxDepth is how deeply content may nest. It also ends a walk of content that contains itself.
const MaxDepth = 1000

// maxExactFloat is the number up to which a float64 holds every integer.
const maxExactFloat = 1 << 53

// Content returns a normal copy of obj's content. role says which argument obj is, for errors.
func Content(role string, obj *unstructured.Unstructured) (map[string]any, error) {
	if obj == nil || len(obj.Object) == 0 {
		return nil, fmt.Errorf("%s: %w", role, &FieldError{Problem: "the object is nil or empty"})
	}
	content, failure := normalizeMap(obj.Object, 0)
	if failure != nil {
		failure.Object = Name(obj.Object)
		return nil, fmt.Errorf("%s: %w", role, failure)
	}
	return withinLimits(role, content)
}

func withinLimits(role string, content map[string]any) (map[string]any, error) {
	if err := CheckExtent(content); err != nil {
		return nil, fmt.Errorf("%s: %w", role, err)
	}
	return content, nil
}

// Normalize returns a deep copy of value in which Go values such as int, []string or a struct
// have become what their JSON would decode to. The error is a [*FieldError].
func Normalize(value any) (any, error) {
	normal, failure := normalize(value, 0)
	if failure != nil {
		return nil, failure
	}
	return normal, nil
}

// ParseJSON decodes JSON text to normal content, keeping integers exact.
func ParseJSON(data []byte) (any, error) {
	var value any
	err := kjson.UnmarshalCaseSensitivePreserveInts(data, &value)
	return value, err
}

func normalize(value any, depth int) (any, *FieldError) {
	if depth > MaxDepth {
		return nil, &FieldError{Problem: fmt.Sprintf("nested more than %d levels deep, or contains itself", MaxDepth)}
	}
	switch v := value.(type) {
	case nil, bool, string, int64:
		return value, nil
	case int:
		return int64(v), nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, &FieldError{Problem: fmt.Sprintf("%v is not a JSON number", v)}
		}
		if v == math.Trunc(v) && math.Abs(v) <= maxExactFloat {
			return int64(v), nil
		}
		return value, nil
	case map[string]any:
		if v == nil {
			return nil, nil
		}
		return normalizeMap(v, depth)
	case []any:
		if v == nil {
			return nil, nil
		}
		return normalizeList(v, depth)
	default:
		return normalizeGoValue(value, depth)
	}
}

func normalizeMap(m map[string]any, depth int) (map[string]any, *FieldError) {
	out := make(map[string]any, len(m))
	for key, value := range m {
		normal, failure := normalize(value, depth+1)
		if failure != nil {
			return nil, failure.under("." + key)
		}
		out[key] = normal
	}
	return out, nil
}

func normalizeList(list []any, depth int) ([]any, *FieldError) {
	out := make([]any, len(list))
	for i, item := range list {
		normal, failure := normalize(item, depth+1)
		if failure != nil {
			return nil, failure.under("[" + strconv.Itoa(i) + "]")
		}
		out[i] = normal
	}
	return out, nil
}

func normalizeGoValue(value any, depth int) (any, *FieldError) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, &FieldError{Problem: fmt.Sprintf("a Go value of type %s has no JSON form", reflect.TypeOf(value))}
	}
	decoded, err := ParseJSON(data)
	if err != nil {
		return nil, &FieldError{Problem: err.Error()}
	}
	return normalize(decoded, depth)
}
