// Package takeover builds the request with which kubectl and Helm move to server-side apply.
package takeover

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/managedfields"
)

// Patch returns the JSON patch that gives an applier what the updates of some managers own, or nil
// if they own nothing. It holds only while live is the stored object.
func Patch(live *unstructured.Unstructured, updaters []string, applier string) ([]byte, error) {
	upgraded, err := managedfields.Upgrade(live, updaters, applier, "")
	if err != nil {
		return nil, err
	}
	entries := object.Map(upgraded.Object).List("metadata", "managedFields")
	if object.Equal(entries, object.Map(live.Object).List("metadata", "managedFields")) {
		return nil, nil
	}
	return json.Marshal([]map[string]any{
		{"op": "replace", "path": "/metadata/managedFields", "value": entries},
		{"op": "replace", "path": "/metadata/resourceVersion", "value": live.GetResourceVersion()},
	})
}
