// Package typed does to content what a trip through a built-in kind's Go type does on the server,
// from the schema and without that type.
//
// Inputs are normal content and are never changed. Results are fresh, but for the fieldsV1 of each
// managedFields entry: that is most of an object's size and nobody edits it in place, so it is shared.
package typed

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Decode returns content as it is after decoding into the kind's Go type and encoding again: zeros
// and empties are dropped, empty structs and nulls added, and quantities, times and bytes respelled.
//
// unknown lists the fields that were dropped, sorted and spelled as the server does:
// spec.containers[0].foo. The error is a [*object.FieldError].
func Decode(kind *schema.Kind, content map[string]any) (out map[string]any, unknown []string, err error) {
	value, unknown, failure := decode(kind.Root, content)
	if failure != nil {
		failure.Object = object.Name(content)
		return nil, nil, failure
	}
	return object.AsMap(value), unknown, nil
}

// DecodeValue is [Decode] for a value of any type. Paths start at the value.
func DecodeValue(t *schema.Type, value any) (out any, unknown []string, err error) {
	out, unknown, failure := decode(t, value)
	if failure != nil {
		return nil, nil, failure
	}
	return out, unknown, nil
}

func decode(t *schema.Type, value any) (any, []string, *object.FieldError) {
	var d decoder
	out, failure := d.value(t, value)
	for i, path := range d.unknown {
		d.unknown[i] = strings.TrimPrefix(path, ".")
	}
	slices.Sort(d.unknown)
	return out, d.unknown, failure
}

// decoder spells paths on the way back up, so that content without a fault pays nothing for them.
type decoder struct{ unknown []string }

// prefix puts a step before the unknown fields that were found since there were from of them.
func (d *decoder) prefix(from int, step string) {
	for i := from; i < len(d.unknown); i++ {
		d.unknown[i] = step + d.unknown[i]
	}
}

func (d *decoder) value(t *schema.Type, value any) (any, *object.FieldError) {
	if value == nil {
		return zero(t), nil
	}
	switch t.Shape {
	case schema.Any:
		return decodeAny(t, value)
	case schema.Struct, schema.Map:
		if m, ok := value.(map[string]any); ok {
			return d.entries(t, m)
		}
	case schema.List:
		if list, ok := value.([]any); ok {
			return d.items(t, list)
		}
	default:
		return decodeScalar(t, value)
	}
	return nil, mismatch(t, value)
}

// entries decodes a struct or a map. Of several faults it reports the one under the least key.
func (d *decoder) entries(t *schema.Type, in map[string]any) (any, *object.FieldError) {
	out := make(map[string]any, len(in))
	var first *object.FieldError
	var firstKey string
	for key, value := range in {
		before := len(d.unknown)
		if failure := d.entry(t, out, key, value); failure != nil && (first == nil || key < firstKey) {
			first, firstKey = failure, key
		}
		if len(d.unknown) > before {
			d.prefix(before, "."+key)
		}
	}
	if first != nil {
		first.Path = "." + firstKey + first.Path
		return nil, first
	}
	addAbsent(t, in, out)
	return out, nil
}

func (d *decoder) entry(t *schema.Type, out map[string]any, key string, value any) (failure *object.FieldError) {
	if t.Shape == schema.Map {
		out[key], failure = d.value(t.Elem, value)
		return failure
	}
	field := t.Fields[key]
	switch {
	case field == nil && t.PreserveUnknown:
		out[key] = object.Copy(value)
	case field == nil:
		d.unknown = append(d.unknown, "")
	case value != nil:
		if value, failure = d.value(field.Type, value); failure == nil && !omitted(field, value) {
			out[key] = value
		}
	}
	return failure
}

func (d *decoder) items(t *schema.Type, in []any) (any, *object.FieldError) {
	out := make([]any, len(in))
	for i, item := range in {
		before := len(d.unknown)
		var failure *object.FieldError
		if out[i], failure = d.value(t.Elem, item); failure != nil {
			failure.Path = itemStep(t, i, item) + failure.Path
			return nil, failure
		}
		if len(d.unknown) > before {
			d.prefix(before, "["+strconv.Itoa(i)+"]")
		}
	}
	return out, nil
}

func decodeAny(t *schema.Type, value any) (any, *object.FieldError) {
	switch {
	case t.Name == schema.FieldsV1Name:
		return value, nil
	case t.Variant != nil:
		return decodeVariant(t, value)
	default:
		return object.Copy(value), nil
	}
}

// decodeVariant decodes "a schema or a boolean" and its like. Their Go types decode themselves, so
// the server does not learn of the unknown fields that they drop.
func decodeVariant(t *schema.Type, value any) (any, *object.FieldError) {
	var silent decoder
	if _, isMap := value.(map[string]any); isMap {
		return silent.value(t.Variant, value)
	}
	var other *schema.Type
	switch {
	case strings.HasSuffix(t.Name, "OrBool"):
		return silent.value(&schema.Type{Shape: schema.Boolean}, value)
	case strings.HasSuffix(t.Name, "OrStringArray"):
		other = &schema.Type{Shape: schema.String}
	default:
		other = t.Variant
	}
	if list, _ := value.([]any); len(list) > 0 {
		return silent.items(&schema.Type{Shape: schema.List, Elem: other}, list)
	}
	return nil, nil
}
