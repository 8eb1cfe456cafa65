package display

import (
	"encoding/json"
	"slices"
	"strings"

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

// IsPublic reports whether a field of a Secret, or of its metadata, is known to hold no secret value.
// Any other may be data that is misspelled or wrongly indented.
func IsPublic(name string, inMetadata bool) bool {
	if !inMetadata {
		return slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, name)
	}
	name = name[strings.LastIndexByte(name, '/')+1:] // a patch's directive for a list
	return slices.Contains([]string{
		"name", "generateName", "namespace", "selfLink", "uid", "resourceVersion", "generation", "creationTimestamp",
		"deletionTimestamp", "deletionGracePeriodSeconds", "labels", "annotations", "ownerReferences", "finalizers", "managedFields",
	}, name)
}

// IsCopy reports whether a Secret's annotation holds a copy of the Secret, as kubectl and other
// appliers keep one.
func IsCopy(key string, value any) bool {
	text, _ := value.(string)
	return text != "" && (key == lastApplied || strings.Contains(text, `"data"`) || strings.Contains(text, `"stringData"`))
}

func maskSecret(secret, earlier object.Map) {
	maskFields(secret, earlier, false)
	maskFields(secret.Map("metadata"), earlier.Map("metadata"), true)
	annotations := secret.Map("metadata", "annotations")
	for key, value := range annotations {
		if IsCopy(key, value) {
			annotations[key] = maskText(annotations.String(key), earlier.String("metadata", "annotations", key))
		}
	}
}

func maskFields(fields, earlier object.Map, inMetadata bool) {
	for name := range fields {
		if IsPublic(name, inMetadata) {
			continue
		}
		values := fields.Map(name)
		if values == nil {
			fields[name] = maskValue(fields[name], earlier[name])
		}
		for key, value := range values {
			values[key] = maskValue(value, earlier.Get(name, key))
		}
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
