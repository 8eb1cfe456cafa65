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
// an atomic value as Go holds it, where an empty list is not a missing one and 0.5 is not 500m, so
// within atomic values those are put back as they were sent. The result shares memory with decoded.
func AsCompared(kind *schema.Kind, decoded, sent map[string]any) map[string]any {
	compared, _ := respell(kind.Root, decoded, sent, false)
	return object.AsMap(compared)
}

// respell copies only what it changes, and reports whether there was anything.
func respell(t *schema.Type, decoded, sent any, inAtomic bool) (any, bool) {
	if t == nil || sent == nil {
		return decoded, false
	}
	switch {
	case !inAtomic:
	case decoded == nil && (t.Shape == schema.List || t.Shape == schema.Map) && object.IsEmpty(sent),
		t.Shape == schema.Quantity && !heldAlike(decoded, sent):
		return sent, true
	}
	inAtomic = inAtomic || t.Topology == schema.Atomic
	switch decoded := decoded.(type) {
	case map[string]any:
		return respellEntries(t, decoded, object.AsMap(sent), inAtomic)
	case []any:
		if items, _ := sent.([]any); len(items) == len(decoded) {
			return respellItems(t.Item(), decoded, items, inAtomic)
		}
	}
	return decoded, false
}

func respellEntries(t *schema.Type, decoded, sent map[string]any, inAtomic bool) (any, bool) {
	changed := false
	for key, value := range sent {
		if key == "managedFields" {
			continue
		}
		if value, differs := respell(t.Child(key), decoded[key], value, inAtomic); differs {
			if !changed {
				decoded, changed = maps.Clone(decoded), true
			}
			decoded[key] = value
		}
	}
	if inAtomic && t.Name == "core.v1.ResourceFieldSelector" && sent["divisor"] == nil {
		// The one quantity that is no pointer: left out, it is written as 0 but not held as a parsed 0.
		decoded, changed = maps.Clone(decoded), true
		delete(decoded, "divisor")
	}
	return decoded, changed
}

func respellItems(t *schema.Type, decoded, sent []any, inAtomic bool) (any, bool) {
	changed := false
	for i, item := range sent {
		if item, differs := respell(t, decoded[i], item, inAtomic); differs {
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
	if rounded := b.DeepCopy(); errB == nil && !rounded.RoundUp(resource.Milli) && rounded.Cmp(a) == 0 {
		return false // a default rounded it
	}
	return errA != nil || errB != nil || a.Cmp(b) != 0 || reflect.DeepEqual(a, b)
}
