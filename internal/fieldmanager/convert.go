package fieldmanager

import (
	"errors"
	"fmt"
	"maps"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// ErrVersionGone is what [Manager.Convert] gives for a version that the server does not know. The
// entries at that version are dropped.
var ErrVersionGone = errors.New("the API version is gone")

// ConvertCustom takes a custom resource to another API version as the server does without a webhook:
// it changes apiVersion alone.
func ConvertCustom(kind *schema.Kind, content map[string]any, apiVersion string) (map[string]any, *schema.Kind, error) {
	target := kind.CustomAt(apiVersion)
	if target == nil {
		return nil, nil, &object.FieldError{
			Object: object.Name(content), Path: ".metadata.managedFields",
			Problem: fmt.Sprintf("an entry is at %s, which the CustomResourceDefinition no longer lists; "+
				"remove that entry, or list the version again", apiVersion),
		}
	}
	converted := maps.Clone(content)
	converted["apiVersion"] = apiVersion
	return converted, target, nil
}
