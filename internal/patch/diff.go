package patch

import (
	"net/http"

	jsonpatch "github.com/evanphx/json-patch"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Inputs are the three sides of a three-way patch. Original, the last manifest, may be nil.
type Inputs struct{ Original, Live, Desired map[string]any }

// Strategic returns the strategic merge patch that sets what Desired has, and deletes what only
// Original has. Without overwrite it refuses to change a field that was changed in Live since
// Original. An error is an [*object.FieldError].
func Strategic(kind *schema.Kind, in Inputs, overwrite bool) ([]byte, error) {
	return run(in.Desired, func() ([]byte, *fault) {
		data, failure := strategic(kind.Root, in)
		if failure != nil || overwrite {
			return data, failure
		}
		if failure := findOverwrite(kind.Root, in, data); failure != nil {
			return nil, failure
		}
		return slowThreeWay(kind.Root, in, false)
	})
}

// Merge is [Strategic] for a JSON merge patch, which replaces lists whole and always overwrites.
func Merge(in Inputs) ([]byte, error) {
	return run(in.Desired, func() ([]byte, *fault) {
		documents, failure := encode(in.Original, in.Desired, in.Live)
		if failure != nil {
			return nil, failure
		}
		return mergeResult(jsonmergepatch.CreateThreeWayJSONMergePatch(documents[0], documents[1], documents[2]))
	})
}

// MergeTwoWay returns the JSON merge patch from one manifest to the next.
func MergeTwoWay(original, desired map[string]any) ([]byte, error) {
	return run(desired, func() ([]byte, *fault) {
		documents, failure := encode(original, desired)
		if failure != nil {
			return nil, failure
		}
		return mergeResult(jsonpatch.CreateMergePatch(documents[0], documents[1]))
	})
}

// mergeResult drops jsonmergepatch's error, which prints both halves of the patch.
func mergeResult(data []byte, err error) ([]byte, *fault) {
	if err != nil {
		return nil, &fault{problem: "no JSON merge patch can be made: it would both set and delete one field"}
	}
	return data, nil
}

func run(desired map[string]any, diff func() ([]byte, *fault)) ([]byte, error) {
	data, failure := func() (_ []byte, failure *fault) {
		defer recoverInto(&failure)
		return diff()
	}()
	if failure != nil {
		return nil, failure.asField(desired)
	}
	return data, nil
}

func strategic(root *schema.Type, in Inputs) ([]byte, *fault) {
	patch, ok := fastThreeWay(root, in.Original, in.Live, in.Desired)
	if !ok {
		return slowThreeWay(root, in, true)
	}
	documents, failure := encode(patch)
	if failure != nil {
		return nil, failure
	}
	return documents[0], nil
}

func slowThreeWay(root *schema.Type, in Inputs, overwrite bool) ([]byte, *fault) {
	found := inspect(root, in.Desired, in.Live, in.Original)
	if found.fatal != nil {
		return nil, found.fatal
	}
	documents, failure := encode(in.Original, in.Desired, in.Live)
	if failure != nil {
		return nil, failure
	}
	data, err := strategicpatch.CreateThreeWayMergePatch(documents[0], documents[1], documents[2], patchMeta{root}, overwrite)
	if err != nil {
		return nil, found.explain()
	}
	return data, nil
}

// findOverwrite returns the first field that both the patch and someone else changed.
func findOverwrite(root *schema.Type, in Inputs, data []byte) *fault {
	patch, failure := parse(data, "the patch")
	if failure != nil {
		return failure
	}
	found := inspect(root, in.Live, in.Original)
	if found.fatal != nil {
		return found.fatal
	}
	drift, err := strategicpatch.CreateTwoWayMergeMapPatchUsingLookupPatchMeta(object.CopyMap(in.Original), object.CopyMap(in.Live), patchMeta{root})
	if err != nil {
		return found.explain()
	}
	dropOrder(drift)
	if path, conflict := conflictInMaps(root, patch, drift); conflict {
		return faultf(http.StatusConflict, path, "was changed since the last apply, and overwrite is off: put the live value in the manifest, or allow overwriting")
	}
	return nil
}
