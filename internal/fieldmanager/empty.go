package fieldmanager

import (
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
)

// Empty returns what the server starts from when it creates an object: the zero value of a built-in
// kind's Go type, whose empty structs nobody comes to own. The result is shared and must not be changed.
func Empty(kind *schema.Kind) map[string]any { return schema.Derived(kind, emptyOf) }

type emptyObject object.Map

func emptyOf(kind *schema.Kind) emptyObject {
	empty := map[string]any(kind.TypeMeta())
	if kind.Custom == nil {
		if zero, _, err := typed.Decode(kind, empty); err == nil {
			return zero
		}
	}
	return empty
}
