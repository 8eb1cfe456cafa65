package cluster

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
)

// DeleteCollection deletes each object that [Cluster.ListPage] gives, as [Cluster.Delete] does, and
// returns that list. It stops at the first refusal, and what it has deleted by then stays deleted.
//
// As on the server, it is not for Namespaces, and a namespaced kind needs a namespace.
func (c *Cluster) DeleteCollection(ctx context.Context, gvk runtimeschema.GroupVersionKind, namespace string,
	options metav1.DeleteOptions, listOptions metav1.ListOptions,
) (*unstructured.UnstructuredList, error) {
	listOptions.Watch = false
	q, err := c.query(ctx, gvk, namespace, listOptions)
	if err != nil {
		return nil, err
	}
	if q.key.GroupKind == namespaceKind {
		return nil, apierrors.NewMethodNotSupported(q.groupResource(), "deletecollection")
	}
	if q.kind.Namespaced && namespace == "" {
		status := apierrors.NewMethodNotSupported(q.groupResource(), "deletecollection")
		status.ErrStatus.Message += " across namespaces; name one"
		return nil, status
	}
	if err := invalidOptions("DeleteOptions", metavalidation.ValidateDeleteOptions(&options)); err != nil {
		return nil, err
	}
	list, err := q.page()
	if err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		if err := c.Delete(ctx, gvk, object.Map(item.Object).ID().Key(), options); err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return list, nil
}
