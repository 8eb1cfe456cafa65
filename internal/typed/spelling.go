package typed

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// AsCompared returns decoded content as the server's tracking of an update sees it. That compares
// the lists in an atomic value as Go holds them, where an empty list is not a missing one and 0.5 is
// not 500m, so in their items those are put back as sent. The result shares memory with decoded.
func AsCompared(kind *schema.Kind, decoded, sent map[string]any) map[string]any {
	compared, _ := respell(kind.Root, decoded, sent, merged)
	return object.AsMap(compared)
}

// comparison is how the server compares a value, which depends on what it is inside.
type comparison int

const (
	merged  comparison = iota // part by part
	asWhole                   // inside an atomic value
	asHeld                    // inside a list that is, or is inside, an atomic value
)

// respell copies only what it changes, and reports whether there was anything.
func respell(t *schema.Type, decoded, sent any, how comparison) (any, bool) {
	if t == nil || sent == nil {
		return decoded, false
	}
	switch {
	case how != asHeld:
	case decoded == nil && (t.Shape == schema.List || t.Shape == schema.Map) && object.IsEmpty(sent),
		t.Shape == schema.Quantity && !heldAlike(decoded, sent):
		return sent, true
	}
	if how == merged && t.Topology == schema.Atomic {
		how = asWhole
	}
	if how == asWhole && t.Shape == schema.List {
		how = asHeld
	}
	switch decoded := decoded.(type) {
	case map[string]any:
		return respellEntries(t, decoded, object.AsMap(sent), how)
	case []any:
		if items, _ := sent.([]any); len(items) == len(decoded) {
			return respellItems(t.Item(), decoded, items, how)
		}
	}
	return decoded, false
}

func respellEntries(t *schema.Type, decoded, sent map[string]any, how comparison) (any, bool) {
	changed := false
	for key, value := range sent {
		if key == "managedFields" || defaultsToEmpty(t, decoded, key) && object.IsEmpty(value) {
			continue
		}
		respelled, differs := respell(t.Child(key), decoded[key], value, how)
		if how == asHeld && !differs && losesItsText(t.Fields[key], value) {
			respelled, differs = fmt.Sprint(value, " "), true // the same quantity, and unlike any that is stored
		}
		if differs {
			if !changed {
				decoded, changed = maps.Clone(decoded), true
			}
			decoded[key] = respelled
		}
	}
	if how == asHeld && t.Name == "core.v1.ResourceFieldSelector" && sent["divisor"] == nil {
		// The one quantity that is no pointer: left out, it is written as 0 but not held as a parsed 0.
		decoded, changed = maps.Clone(decoded), true
		delete(decoded, "divisor")
	}
	return decoded, changed
}

// losesItsText reports whether a field is a pointer to a quantity, such as 512Mi, that is parsed
// without keeping its text. The stored one has got its text from being encoded, so the two never match.
func losesItsText(field *schema.Field, sent any) bool {
	if field == nil || !field.Pointer || field.Type.Shape != schema.Quantity || sent == nil {
		return false
	}
	parsed, err := resource.ParseQuantity(fmt.Sprint(sent))
	encoded := parsed
	_ = encoded.String()
	return err == nil && !reflect.DeepEqual(parsed, encoded)
}

// defaultsToEmpty reports whether the server makes a missing field an empty map, so that both are one.
func defaultsToEmpty(t *schema.Type, holder object.Map, key string) bool {
	return t.Name == "core.v1.LimitRangeItem" && holder.String("type") == "Container" && (key == "default" || key == "defaultRequest")
}

func respellItems(t *schema.Type, decoded, sent []any, how comparison) (any, bool) {
	changed := false
	for i, item := range sent {
		if item, differs := respell(t, decoded[i], item, how); differs {
			if !changed {
				decoded, changed = slices.Clone(decoded), true
			}
			decoded[i] = item
		}
	}
	return decoded, changed
}

// heldAlike reports whether two spellings of a quantity parse to the same Go value.
func heldAlike(decoded, sent any) bool {
	if object.Equal(decoded, sent) {
		return true
	}
	a, errA := resource.ParseQuantity(fmt.Sprint(decoded))
	b, errB := resource.ParseQuantity(fmt.Sprint(sent))
	return errA != nil || errB != nil || reflect.DeepEqual(a, b)
}
