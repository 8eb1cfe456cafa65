// Package patch makes and applies strategic merge, JSON merge and JSON patches.
//
// The results are those of strategicpatch and json-patch, which Kubernetes uses. This package adds
// errors in place of their panics, which name the field and quote no value, limits for hostile
// input, and a linear fast path for strategic patches of well-formed lists.
//
// All content is normal, as package object defines it, and is never changed.
package patch

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	jsonpatch "github.com/evanphx/json-patch"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/mergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
)

// MaxBytes is the most that the server reads of a request, and lets a JSON patch copy.
const MaxBytes = 3 << 20

// Apply returns content as the server would have it after the patch, before it decodes the result.
// The result shares no memory with content. An error has the server's status, and unwraps to an
// *apierrors.StatusError and to an [*object.FieldError].
func Apply(kind *schema.Kind, content map[string]any, patchType types.PatchType, data []byte) (map[string]any, error) {
	patched, failure := apply(kind, content, patchType, data)
	if failure != nil {
		return nil, failure.asStatus(content)
	}
	return patched, nil
}

func apply(kind *schema.Kind, content map[string]any, patchType types.PatchType, data []byte) (_ map[string]any, failure *fault) {
	defer recoverInto(&failure)
	switch {
	case len(data) > MaxBytes:
		return nil, faultf(http.StatusRequestEntityTooLarge, "", "the patch has %d bytes, and the limit for a request is %d (3 MiB)", len(data), MaxBytes)
	case patchType == types.JSONPatchType || patchType == types.MergePatchType:
		return applyToText(kind, content, patchType, data)
	case patchType != types.StrategicMergePatchType:
		return nil, faultf(http.StatusUnsupportedMediaType, "", "%q is not the type of a strategic merge, JSON merge or JSON patch", patchType)
	case kind.Custom != nil:
		return nil, faultf(http.StatusUnsupportedMediaType, "", "a custom resource takes no strategic merge patch: send a JSON merge patch")
	}
	patch, failure := parse(data, "the patch")
	if failure != nil {
		return nil, failure
	}
	typed.WrapIntegers(kind.Root, patch) // the server converts the result, and does not decode it
	return applyStrategic(kind.Root, object.CopyMap(content), patch)
}

// applyStrategic may change content and patch.
func applyStrategic(root *schema.Type, content, patch map[string]any) (map[string]any, *fault) {
	if merged, ok := fastMerge(root, content, patch); ok {
		return merged, nil
	}
	found := inspect(root, patch, content)
	if found.fatal != nil {
		return nil, found.fatal
	}
	merged, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(content, patch, patchMeta{root})
	if err != nil {
		failure := found.explain()
		failure.code = strategicCode(err)
		return nil, failure
	}
	return merged, nil
}

// strategicCode is the code that the server answers each of strategicpatch's errors with.
func strategicCode(err error) int32 {
	switch {
	case errors.Is(err, mergepatch.ErrBadPatchFormatForPrimitiveList),
		errors.Is(err, mergepatch.ErrBadPatchFormatForRetainKeys),
		errors.Is(err, mergepatch.ErrBadPatchFormatForSetElementOrderList):
		return http.StatusBadRequest
	case errors.Is(err, mergepatch.ErrNoListOfLists):
		return http.StatusUnprocessableEntity
	default:
		return http.StatusInternalServerError
	}
}

// applyToText applies the two types of patch that the server applies to an object's JSON text.
func applyToText(kind *schema.Kind, content map[string]any, patchType types.PatchType, data []byte) (map[string]any, *fault) {
	patched, failure := patchedText(content, patchType, data)
	if failure != nil {
		return nil, failure
	}
	result, failure := parse(patched, "the patched object")
	if failure == nil && kind.Custom == nil && fractionOrExponent.Match(data) {
		failure = readAsSpelled(kind.Root, result, patched)
	}
	if failure != nil {
		failure.code, failure.undecodable = http.StatusUnprocessableEntity, true
	}
	return result, failure
}

func patchedText(content map[string]any, patchType types.PatchType, data []byte) ([]byte, *fault) {
	documents, failure := encode(content)
	if failure != nil {
		return nil, failure
	}
	if patchType == types.JSONPatchType {
		return applyOperations(documents[0], data)
	}
	return applyMerge(documents[0], data)
}

func applyMerge(document, data []byte) ([]byte, *fault) {
	if _, failure := parse(data, "the patch"); failure != nil {
		return nil, failure
	}
	patched, err := jsonpatch.MergePatch(document, data)
	if err != nil {
		return nil, faultf(http.StatusBadRequest, "", "the patch is not a JSON object")
	}
	return patched, nil
}

// parse reads a JSON object. Like the server, it takes null for an empty one.
func parse(data []byte, role string) (map[string]any, *fault) {
	value, err := object.ParseJSON(data)
	if err == nil {
		value, err = object.Normalize(value)
	}
	content, isMap := value.(map[string]any)
	switch {
	case err != nil:
		return nil, faultf(http.StatusBadRequest, "", "%s cannot be read as JSON: %v", role, err)
	case value == nil:
		return map[string]any{}, nil
	case !isMap:
		return nil, faultf(http.StatusBadRequest, "", "%s is %s, and must be a JSON object", role, object.TypeName(value))
	}
	if err := object.CheckExtent(content); err != nil {
		return nil, faultf(http.StatusBadRequest, "", "%s: %v", role, err)
	}
	return content, nil
}

// encode turns each piece of content into JSON. nil becomes an empty object.
func encode(contents ...map[string]any) ([][]byte, *fault) {
	documents := make([][]byte, len(contents))
	for i, content := range contents {
		if content == nil {
			content = map[string]any{}
		}
		var err error
		if documents[i], err = json.Marshal(content); err != nil {
			return nil, &fault{code: http.StatusBadRequest, problem: fmt.Sprintf("the object has no JSON form: %v", err)}
		}
	}
	return documents, nil
}
