package cluster_test

import (
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/openapi"
)

func TestACatalogWithoutNamespacesOrDefinitions(t *testing.T) {
	catalog, err := openapi.FromDocuments([]byte(`{"openapi": "3.0.0",
		"paths": {"/apis/example.com/v1/namespaces/{namespace}/widgets/{name}": {"patch": {
			"requestBody": {"content": {"application/merge-patch+json": {}}},
			"x-kubernetes-action": "patch", "x-kubernetes-group-version-kind": {"group": "example.com", "version": "v1", "kind": "Widget"}}}},
		"components": {"schemas": {"com.example.v1.Widget": {"type": "object",
			"x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Widget"}],
			"properties": {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"},
				"spec": {"type": "object", "properties": {"size": {"type": "integer"}}}}}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	h := start(t, cluster.Options{Catalog: catalog})
	stored := h.apply(with(widget, "shop", "metadata", "namespace"))
	if h.warningsWith("every namespace is taken to exist") != 1 {
		t.Errorf("warned %q", h.warnings)
	}
	h.check(h.remove(stored, metav1.DeleteOptions{}))
	for _, text := range []string{widgets, `{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`} {
		obj := parse(text)
		if _, err := h.Create(h.ctx, obj, metav1.CreateOptions{}); !apierrors.IsNotFound(err) || !strings.Contains(err.Error(), obj.GetKind()) {
			t.Errorf("creating a %s: %v", obj.GetKind(), err)
		}
	}
}
