package explain

import (
	"encoding/json"
	"maps"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
)

// likeness is how near a stored value is to a manifest's, from nearest to farthest.
type likeness int

const (
	identical likeness = iota
	padded             // the server added defaults, or left out zeros and empties
	respelled          // a quantity, a time or bytes in canonical form
	different
)

// compare says how near stored is to what a manifest asks for. Inside a list, which is one value,
// a zero may have been left out or defaulted.
func compare(t *schema.Type, asked, stored any) likeness {
	switch asked := asked.(type) {
	case map[string]any:
		fields := object.AsMap(stored)
		if fields == nil {
			return different
		}
		worst := identical
		if len(fields) != len(asked) {
			worst = padded
		}
		for name, value := range asked {
			like := compare(t.Child(name), value, fields[name])
			if like == different && object.IsZero(value) && omitsZero(t, name, value) {
				like = padded
			}
			worst = max(worst, like)
		}
		return worst
	case []any:
		items, ok := stored.([]any)
		if !ok || len(items) != len(asked) {
			return different
		}
		worst := identical
		for i := range asked {
			worst = max(worst, compare(t.Item(), asked[i], items[i]))
		}
		return worst
	default:
		return compareScalars(t, asked, stored)
	}
}

// omitsZero reports whether the server cannot tell this zero from a field that is not there.
func omitsZero(parent *schema.Type, name string, zero any) bool {
	if object.IsEmpty(zero) {
		return true
	}
	return parent != nil && parent.Name != "" && parent.Fields[name] != nil && !parent.Fields[name].Pointer
}

func compareScalars(t *schema.Type, asked, stored any) likeness {
	if object.Equal(asked, stored) {
		return identical
	}
	if t == nil || t.Shape < schema.Quantity || asked == nil || stored == nil {
		return different
	}
	if a, b := canonical(t, asked), canonical(t, stored); a != "" && a == b {
		return respelled
	}
	return different
}

// canonical is a quantity, a time or bytes as the server spells it, or "" if it is none.
func canonical(t *schema.Type, value any) string {
	decoded, _, _ := typed.DecodeValue(t, value)
	text, _ := decoded.(string)
	if t.Shape != schema.Quantity {
		return text
	}
	quantity, err := resource.ParseQuantity(text)
	if err != nil {
		return ""
	}
	quantity.RoundUp(resource.Milli) // as the server does with a resource list
	return quantity.String()
}

// likeness says how near the stored value is to the manifest's.
func (f *field) likeness() likeness {
	like := compare(f.typ, f.sent.value, f.after.value)
	if name, named := f.step.Field(); like == different && named && object.IsZero(f.after.value) &&
		object.IsZero(f.sent.value) && omitsZero(f.parent.typ, name, f.sent.value) {
		return padded
	}
	return like
}

// asLastTime reports whether the manifest declares the field as the last one did.
func (f *field) asLastTime() bool {
	return f.last.present && f.sent.present &&
		compare(f.typ, f.sent.value, f.last.value) != different && compare(f.typ, f.last.value, f.sent.value) != different
}

// drifted reports whether the live value is not the one that the last manifest declared.
func (f *field) drifted() bool {
	return f.before.filled() && (!f.last.filled() || compare(f.typ, f.last.value, f.before.value) == different)
}

// losesAddedItems reports whether the field is an atomic list to which someone added items since
// last time, and loses one of them.
func (f *field) losesAddedItems() bool {
	before, last := f.before.list(), f.last.list()
	if !f.last.filled() || len(before) <= len(last) {
		return false
	}
	kept := map[string]bool{}
	for _, item := range f.after.list() {
		kept[string(display.Compact(item))] = true
	}
	lost := false
	for _, item := range before {
		if len(last) > 0 && compare(f.typ.Item(), last[0], item) != different {
			last = last[1:]
		} else {
			lost = lost || !kept[string(display.Compact(item))]
		}
	}
	return lost && len(last) == 0
}

func isSecret(root *field) bool {
	for _, s := range root.all() {
		if content := object.AsMap(s.value); content != nil {
			return display.IsSecret(content.String("apiVersion"), content.String("kind"))
		}
	}
	return false
}

// foldStringData returns a Secret's manifest with its stringData under data, where it is stored.
func foldStringData(manifest object.Map) map[string]any {
	if _, found := manifest["stringData"]; !found || !display.IsSecret(manifest.String("apiVersion"), manifest.String("kind")) {
		return manifest
	}
	folded := maps.Clone(manifest)
	if len(folded.Map("stringData")) > 0 {
		folded.Detach("data")
	}
	object.FoldStringData(folded)
	return folded
}

// json returns the slot's value as JSON, or nil if there is none.
func (s slot) json(masked bool) json.RawMessage {
	switch {
	case !s.present:
		return nil
	case masked && !object.IsEmpty(s.value):
		return display.Compact(display.Masked)
	default:
		return display.Compact(s.value)
	}
}
