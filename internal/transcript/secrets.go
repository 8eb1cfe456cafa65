package transcript

import (
	"strings"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// maskSecrets returns a copy of a compared step that is safe to show.
func maskSecrets(step object.Map) any {
	shown := object.Map(object.CopyMap(step))
	for _, part := range []string{"written", "returned"} {
		for _, obj := range shown.Map(part) {
			if obj := object.AsMap(obj); display.IsSecret(obj.String("apiVersion"), obj.String("kind")) {
				display.MaskInPlace(obj)
			}
		}
	}
	for _, patch := range shown.Maps("patches") {
		if mayPatchSecret(patch) {
			display.MaskInPlace(patch)
		}
	}
	return map[string]any(shown)
}

// mayPatchSecret errs on the safe side: only the last-applied inside a patch tells its kind.
func mayPatchSecret(patch object.Map) bool {
	lastApplied, _ := object.ParseJSON([]byte(patch.String("metadata", "annotations", wellknown.LastAppliedAnnotation)))
	kind := object.AsMap(lastApplied).String("kind")
	return kind == "" || kind == "Secret"
}

// KindAndName takes apart the Object of a [Difference].
func KindAndName(label string) (kind, name string) {
	kind, name, _ = strings.Cut(label, " ")
	kind, _, _ = strings.Cut(kind, ".")
	return kind, name[strings.LastIndexByte(name, '/')+1:]
}
