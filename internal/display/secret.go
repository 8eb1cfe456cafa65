package display

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/helmmeta"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Masked stands for a Secret's value.
const Masked = "***"

// IsSecret reports whether objects of this API version and kind hold secret values.
func IsSecret(apiVersion, kind string) bool {
	// Other groups have kinds of this name too. Those with a dot are no slip of the pen.
	return strings.EqualFold(kind, "Secret") && !strings.Contains(apiVersion, ".")
}

// Mask returns a copy of an object. If it is a Secret, its values are masked, those in
// last-applied too.
func Mask(content map[string]any) map[string]any {
	out := object.CopyMap(content)
	if m := object.Map(out); IsSecret(m.String("apiVersion"), m.String("kind")) {
		MaskInPlace(m)
	}
	return out
}

// MaskPatch masks the JSON text of a Secret, or of a merge, strategic or apply patch to one. Text
// of any other form is masked whole.
func MaskPatch(patch []byte) []byte {
	value, err := object.ParseJSON(patch)
	if secret := object.AsMap(value); err == nil && secret != nil {
		MaskInPlace(secret)
		if masked, err := json.Marshal(secret); err == nil {
			return masked
		}
	}
	return []byte(`"` + Masked + `"`)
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

// IsPublicAnnotation reports whether an annotation of a Secret is known to hold no secret value.
// Tools keep copies and digests of a Secret in others, in any format.
func IsPublicAnnotation(key string) bool {
	return slices.Contains([]string{
		helmmeta.ReleaseNameAnnotation, helmmeta.ReleaseNamespaceAnnotation, helmmeta.PolicyAnnotation,
		wellknown.HelmHookAnnotation, helmmeta.HookWeightAnnotation, helmmeta.HookPolicyAnnotation,
		"kubernetes.io/service-account.name", "kubernetes.io/service-account.uid",
		wellknown.ToolingAnnotation, wellknown.ApplySetKindsAnnotation, wellknown.ApplySetNamespacesAnnotation,
	}, key)
}

// MaskInPlace masks the values of a Secret, or of a patch to one.
func MaskInPlace(secret object.Map) {
	maskFields(secret, false)
	maskFields(secret.Map("metadata"), true)
	annotations := secret.Map("metadata", "annotations")
	for key, value := range annotations {
		if text := annotations.String(key); key == wellknown.LastAppliedAnnotation && text != "" {
			annotations[key] = string(MaskPatch([]byte(text)))
		} else if !IsPublicAnnotation(key) {
			annotations[key] = maskValue(value)
		}
	}
}

func maskFields(fields object.Map, inMetadata bool) {
	for name := range fields {
		if !IsPublic(name, inMetadata) {
			maskField(fields, name)
		}
	}
}

// maskField keeps the keys of a map.
func maskField(fields object.Map, name string) {
	values := fields.Map(name)
	if values == nil && fields[name] != nil {
		fields[name] = Masked
	}
	for key, value := range values {
		values[key] = maskValue(value)
	}
}

// maskValue keeps null, which deletes a key and reveals nothing.
func maskValue(value any) any {
	if value == nil {
		return nil
	}
	return Masked
}
