package cluster_test

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func (h *harness) page(like *unstructured.Unstructured, options metav1.ListOptions) *unstructured.UnstructuredList {
	h.t.Helper()
	list, err := h.ListPage(h.ctx, like.GroupVersionKind(), like.GetNamespace(), options)
	h.check(err)
	return list
}
