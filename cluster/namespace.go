package cluster

import (
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
)

// namespaceFinalizer holds a deleted namespace until a controller has emptied it.
const namespaceFinalizer = "kubernetes"

var namespaceKind = runtimeschema.GroupKind{Kind: "Namespace"}

func namespaceKey(name string) object.ID { return object.ID{GroupKind: namespaceKind, Name: name} }

func systemNamespaces() []string {
	return []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, "kube-node-lease"}
}

// systemNamespace is written out, and not sent down the pipeline, so that New runs no hook and
// loads no schema.
func systemNamespace(name string, created time.Time) *record {
	const nameLabel = "kubernetes.io/metadata.name"
	now, namespace := timestamp(created), &record{key: namespaceKey(name), standIn: true}
	owned := map[string]any{"f:labels": map[string]any{".": map[string]any{}, "f:" + nameLabel: map[string]any{}}}
	namespace.content = object.Map{
		"apiVersion": "v1", "kind": namespaceKind.Kind,
		"metadata": map[string]any{
			"name": name, "uid": derivedUID(namespace.key, 0), "resourceVersion": "1", "creationTimestamp": now,
			"labels": map[string]any{nameLabel: name},
			"managedFields": []any{map[string]any{
				"manager": serverManager, "operation": "Update", "apiVersion": "v1", "time": now,
				"fieldsType": "FieldsV1", "fieldsV1": map[string]any{"f:metadata": owned},
			}},
		},
		"spec":   map[string]any{"finalizers": object.List(namespaceFinalizer)},
		"status": map[string]any{"phase": "Active"},
	}
	return namespace
}

// checkHome refuses a new object whose namespace or definition is missing or on its way out.
func (r *request) checkHome() error {
	if r.kind.Custom != nil && r.definition().content.Has("metadata", "deletionTimestamp") {
		return apierrors.NewForbidden(r.groupResource(), r.key.Name, errors.New("its CustomResourceDefinition is being deleted"))
	}
	if !r.kind.Namespaced {
		return nil
	}
	switch home := r.reads.get(namespaceKey(r.key.Namespace)); {
	case !home.exists() && !home.implied && len(r.catalog.Versions(namespaceKind)) == 0:
		r.cluster.warnOnce(r.ctx, "the catalog has no Namespace kind, so every namespace is taken to exist; add the document of /api/v1 to have that checked")
		return nil
	case !home.exists() && !home.implied:
		status := apierrors.NewNotFound(runtimeschema.GroupResource{Resource: "namespaces"}, r.key.Namespace)
		status.ErrStatus.Message += r.phrase(fmt.Sprintf("; create it before %s", r.key), "")
		return status
	case home.content.String("status", "phase") == "Terminating":
		problem := fmt.Errorf(r.phrase("namespace %s is being deleted", "unable to create new content in namespace %s because it is being terminated"), r.key.Namespace)
		status := apierrors.NewForbidden(r.groupResource(), r.key.Name, problem)
		status.ErrStatus.Details.Causes = []metav1.StatusCause{
			{Type: "NamespaceTerminating", Message: problem.Error(), Field: "metadata.namespace"},
		}
		return status
	default:
		return nil
	}
}

// terminate marks a namespace as deleted, in place.
func (r *request) terminate(namespace object.Map) error {
	if slices.Contains([]string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}, r.key.Name) {
		return apierrors.NewForbidden(r.groupResource(), r.key.Name, errors.New(r.phrase("the cluster needs this namespace", "this namespace may not be deleted")))
	}
	namespace.Map("metadata")["deletionTimestamp"] = timestamp(r.now)
	namespace["status"] = object.Copy(namespace["status"]) // it is shared with the stored object
	namespace.Ensure("status")["phase"] = "Terminating"
	if !r.cluster.options.Stock {
		r.warn(fmt.Sprintf("%s stays Terminating here; in a real cluster a controller then deletes it with everything in it", r.key))
	}
	return nil
}
