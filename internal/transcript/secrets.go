package transcript

import (
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
)

const lastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"

// maskSecrets returns a copy of a compared step, of the same shape, that is safe to show.
func maskSecrets(step object.Map) any {
	shown := object.Map(object.CopyMap(step))
	for _, part := range []string{"written", "returned"} {
		for _, obj := range shown.Map(part) {
			if obj := object.AsMap(obj); display.IsSecret(obj.String("apiVersion"), obj.String("kind")) {
				maskValues(obj)
			}
		}
	}
	for _, patch := range shown.Maps("patches") {
		if mayPatchSecret(patch) {
			maskValues(patch)
		}
	}
	return map[string]any(shown)
}

// mayPatchSecret errs on the safe side: only the last-applied inside a patch tells its kind.
func mayPatchSecret(patch object.Map) bool {
	lastApplied, _ := object.ParseJSON([]byte(patch.String("metadata", "annotations", lastAppliedAnnotation)))
	kind := object.AsMap(lastApplied).String("kind")
	return kind == "" || kind == "Secret"
}

func maskValues(secret object.Map) {
	mask := func(holder object.Map, key string) {
		if holder.Has(key) {
			holder[key] = mapScalars(holder[key], func(value any) any {
				if value == nil { // in a patch, a removal
					return nil
				}
				return display.Masked
			})
		}
	}
	for name := range secret {
		if !display.IsPublic(name, false) {
			mask(secret, name)
		}
	}
	metadata := secret.Map("metadata")
	for name := range metadata {
		if !display.IsPublic(name, true) {
			mask(metadata, name)
		}
	}
	for key, value := range metadata.Map("annotations") {
		if display.IsCopy(key, value) {
			mask(metadata.Map("annotations"), key)
		}
	}
}
