package patch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// fractionOrExponent matches any JSON text that has such a number, and some that has none.
var fractionOrExponent = regexp.MustCompile(`\d[.eE]`)

// readAsSpelled corrects content, which was parsed from text, where the spelling of a number counts
// when text is decoded into a Go type: an integer may not be 3.0, and a quantity keeps the notation 1e3.
func readAsSpelled(root *schema.Type, content map[string]any, text []byte) *fault {
	var spelled any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&spelled); err != nil {
		return faultf(http.StatusBadRequest, "", "the patched object cannot be read as JSON: %v", err)
	}
	_, failure := bySpelling(root, content, spelled)
	return failure
}

// bySpelling returns value, which it may change. spelled is the same value with its numbers as text.
func bySpelling(t *schema.Type, value, spelled any) (_ any, failure *fault) {
	if t == nil {
		return value, nil
	}
	switch spelled := spelled.(type) {
	case map[string]any:
		entries := object.AsMap(value)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if entries[key], failure = bySpelling(t.Child(key), entries[key], spelled[key]); failure != nil {
				failure.path = "." + key + failure.path
				return nil, failure
			}
		}
	case []any:
		items, _ := value.([]any)
		for i := range items {
			if items[i], failure = bySpelling(t.Item(), items[i], spelled[i]); failure != nil {
				failure.path = fmt.Sprintf("[%d]%s", i, failure.path)
				return nil, failure
			}
		}
	case json.Number:
		if t.Shape == schema.Quantity {
			return spelled.String(), nil
		}
		if _, err := spelled.Int64(); err != nil && is[int64](value) && (t.Shape == schema.Integer || t.Shape == schema.IntOrString) {
			return nil, &fault{problem: "is an integer: write it without a decimal point or an exponent"}
		}
	}
	return value, nil
}

// WholeFloats returns content after a merge patch or a JSON patch, with each number that the patch
// spells like 2.0 as a float64. The server reads a custom resource so, where [Apply] gives an
// integer. It returns nil if the patch has no such number, or does not apply.
func WholeFloats(content map[string]any, patchType types.PatchType, data []byte) map[string]any {
	if !fractionOrExponent.Match(data) {
		return nil
	}
	spelled, _ := object.ParseJSON(data)
	if normal, err := object.Normalize(spelled); err != nil || Respell(normal, spelled) == nil {
		return nil
	}
	text, failure := patchedText(content, patchType, data)
	if failure != nil {
		return nil
	}
	patched, _ := object.ParseJSON(text) // nil if it is no JSON
	return object.AsMap(patched)
}

// Respell returns a copy of value that has a float64 for each integer where spelled has one, or nil
// if there is no such place. The copy shares memory with value.
func Respell(value, spelled any) any {
	switch spelled := spelled.(type) {
	case map[string]any:
		var respelled map[string]any
		for key, entry := range spelled {
			if entry = Respell(object.AsMap(value)[key], entry); entry != nil {
				if respelled == nil {
					respelled = maps.Clone(object.AsMap(value))
				}
				respelled[key] = entry
			}
		}
		if respelled != nil {
			return respelled
		}
	case []any:
		var respelled []any
		items, _ := value.([]any)
		for i := range min(len(items), len(spelled)) {
			if item := Respell(items[i], spelled[i]); item != nil {
				if respelled == nil {
					respelled = slices.Clone(items)
				}
				respelled[i] = item
			}
		}
		if respelled != nil {
			return respelled
		}
	case float64:
		if integer, isInteger := value.(int64); isInteger {
			return float64(integer)
		}
	}
	return nil
}
