package display

import (
	"encoding/json"

	"github.com/kubeapply/kubeapply/internal/object"
)

// Masked stands for a Secret's value.
const Masked = "***"

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// IsSecret reports whether objects of this API version and kind hold secret values.
func IsSecret(apiVersion, kind string) bool {
	return (apiVersion == "v1" || apiVersion == "") && (kind == "Secret" || kind == "secret")
}

// Mask returns a copy of an object. If it is a Secret, its values are masked, those in
// last-applied too.
func Mask(content map[string]any) map[string]any {
	return MaskChanged(content, content)
}

// MaskChanged is [Mask] for the later side of a diff: a value that differs from the one in earlier
// reads "*** (changed)", so that the difference shows and the values do not.
func MaskChanged(content, earlier map[string]any) map[string]any {
	out := object.CopyMap(content)
	if m := object.Map(out); IsSecret(m.String("apiVersion"), m.String("kind")) {
		maskSecret(m, earlier)
	}
	return out
}

// MaskPatch masks the JSON text of a Secret, or of a merge, strategic or apply patch to one. Text
// of any other form is masked whole.
func MaskPatch(patch []byte) []byte {
	text := string(patch)
	return []byte(maskText(text, text))
}

// MaskPatchContent is [MaskPatch] for a decoded patch. It returns a copy.
func MaskPatchContent(patch map[string]any) map[string]any {
	out := object.CopyMap(patch)
	maskSecret(out, patch)
	return out
}

func maskSecret(secret, earlier object.Map) {
	for _, field := range []string{"data", "stringData"} {
		values := secret.Map(field)
		if values == nil && secret.Has(field) {
			secret[field] = maskValue(secret[field], earlier[field])
		}
		for key, value := range values {
			values[key] = maskValue(value, earlier.Get(field, key))
		}
	}
	annotations := secret.Map("metadata", "annotations")
	if text := annotations.String(lastApplied); text != "" {
		annotations[lastApplied] = maskText(text, earlier.String("metadata", "annotations", lastApplied))
	}
}

// maskValue keeps null, which deletes a key and reveals nothing.
func maskValue(value, earlier any) any {
	switch {
	case value == nil:
		return nil
	case earlier == nil || object.Equal(value, earlier):
		return Masked
	default:
		return Masked + " (changed)"
	}
}

func maskText(text, earlier string) string {
	const whole = `"` + Masked + `"`
	value, err := object.ParseJSON([]byte(text))
	secret := object.AsMap(value)
	if err != nil || secret == nil {
		return whole
	}
	before, _ := object.ParseJSON([]byte(earlier))
	maskSecret(secret, object.AsMap(before))
	masked, err := json.Marshal(secret)
	if err != nil {
		return whole
	}
	return string(masked)
}
