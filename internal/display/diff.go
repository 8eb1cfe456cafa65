package display

import (
	"maps"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// The two sides of a masked value that changes, as kubectl diff spells them.
const (
	MaskedBefore = Masked + " (before)"
	MaskedAfter  = Masked + " (after)"
)

// WithoutBookkeeping returns an object without what the server and kubectl note for themselves.
// It shares the rest with content.
func WithoutBookkeeping(content object.Map) map[string]any {
	if content.Map("metadata") == nil {
		return content
	}
	out, metadata := maps.Clone(content), maps.Clone(content.Map("metadata"))
	for _, name := range []string{"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"} {
		delete(metadata, name)
	}
	if annotations := maps.Clone(metadata.Map("annotations")); annotations != nil {
		delete(annotations, wellknown.LastAppliedAnnotation)
		if metadata["annotations"] = map[string]any(annotations); len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
	out["metadata"] = map[string]any(metadata)
	return out
}
