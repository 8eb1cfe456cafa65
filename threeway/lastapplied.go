package threeway

import (
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// LastAppliedAnnotation is the annotation in which kubectl keeps the manifest that it last applied.
const LastAppliedAnnotation = wellknown.LastAppliedAnnotation

const lastAppliedPath = ".metadata.annotations." + LastAppliedAnnotation

// LastApplied returns the manifest in live's last-applied annotation, or nil if there is none.
func LastApplied(live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	content, err := readObject("live", live)
	if err != nil {
		return nil, err
	}
	original, err := readLastApplied(content)
	if original == nil {
		return nil, err
	}
	return &unstructured.Unstructured{Object: original}, nil
}

// WithLastApplied returns a copy of a manifest that has itself in its last-applied annotation,
// byte for byte as kubectl writes it. kubectl fills in the namespace first, so do the same.
//
// The server allows 256 KiB for all of an object's annotations, and so refuses a larger manifest.
func WithLastApplied(manifest *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	content, err := readObject("manifest", manifest)
	if err != nil {
		return nil, err
	}
	if err := setLastApplied(content); err != nil {
		return nil, err
	}
	return &unstructured.Unstructured{Object: content}, nil
}

func readObject(role string, obj *unstructured.Unstructured) (map[string]any, error) {
	content, err := object.Content(role, obj)
	if err != nil {
		return nil, err
	}
	return content, checkMetadata(role, content)
}

// checkMetadata makes sure that the annotations can be read and written without losing anything.
func checkMetadata(role string, content object.Map) error {
	if value := content["metadata"]; value != nil && object.AsMap(value) == nil {
		return fieldError(role, content, ".metadata", "is %s, and must be a map", object.TypeName(value))
	}
	value := content.Get("metadata", "annotations")
	annotations := object.AsMap(value)
	if value != nil && annotations == nil {
		return fieldError(role, content, ".metadata.annotations", "is %s, and must be a map", object.TypeName(value))
	}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if _, isString := annotations[key].(string); !isString && annotations[key] != nil {
			return fieldError(role, content, ".metadata.annotations."+key, "is %s, and must be a string: quote this value", object.TypeName(annotations[key]))
		}
	}
	return nil
}

func readLastApplied(live object.Map) (map[string]any, error) {
	text := live.String("metadata", "annotations", LastAppliedAnnotation)
	if text == "" {
		return nil, nil
	}
	// The decoder's own error may quote the text, which for a Secret holds its values.
	value, err := object.ParseJSON([]byte(text))
	original, isMap := value.(map[string]any)
	if err != nil || !isMap && value != nil {
		return nil, fieldError("live", live, lastAppliedPath,
			"is corrupt, as it is not a JSON object: remove the annotation from the live object, and apply again")
	}
	if err := object.CheckExtent(original); err != nil {
		return nil, fieldError("live", live, lastAppliedPath, "%v", err)
	}
	return original, nil
}

func setLastApplied(manifest object.Map) error {
	annotations := manifest.Detach("metadata", "annotations")
	delete(annotations, LastAppliedAnnotation)
	for key, value := range annotations {
		if value == nil {
			annotations[key] = "" // kubectl reads them into a map of strings
		}
	}
	text, err := json.Marshal(manifest)
	if err != nil {
		return fieldError("manifest", manifest, "", "has no JSON form: %v", err)
	}
	annotations[LastAppliedAnnotation] = string(text) + "\n"
	return nil
}
