// Package objectmeta validates decoded metadata: an object's own, and that of a resource embedded in one.
package objectmeta

import (
	"fmt"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/object"
)

// Validate checks the metadata at path.
func Validate(metadata object.Map, namespaced bool, validName apivalidation.ValidateNameFunc, path *field.Path) field.ErrorList {
	errs := apivalidation.ValidateObjectMeta(asObjectMeta(metadata), namespaced, validName, path)
	errs = append(errs, validateOperations(metadata.Maps("managedFields"), path.Child("managedFields"))...)
	return append(errs, validateOwners(metadata.Maps("ownerReferences"), path.Child("ownerReferences"))...)
}

// ValidateChange checks what an update does to metadata, but for its resourceVersion.
func ValidateChange(metadata, old object.Map, path *field.Path) field.ErrorList {
	after, before := asObjectMeta(metadata), asObjectMeta(old)
	after.ResourceVersion, before.ResourceVersion = "checked", "checked"
	return apivalidation.ValidateObjectMetaUpdate(after, before, path)
}

// validateOwners does not use apimachinery, whose later versions report other reasons and fields
// than the servers that were checked.
func validateOwners(owners []object.Map, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	controllers := 0
	for i, owner := range owners {
		gvk := runtimeschema.FromAPIVersionAndKind(owner.String("apiVersion"), owner.String("kind"))
		for name, value := range map[string]string{"apiVersion": gvk.Version, "kind": gvk.Kind, "name": owner.String("name"), "uid": owner.String("uid")} {
			if value == "" {
				errs = append(errs, field.Invalid(path.Child(name), owner.String(name), fmt.Sprintf("the owner at index %d needs a valid one", i)))
			}
		}
		if gvk == (runtimeschema.GroupVersionKind{Version: "v1", Kind: "Event"}) {
			errs = append(errs, field.Invalid(path, owner.String("name"), "an Event cannot be an owner"))
		}
		if owner.Bool("controller") {
			if controllers++; controllers > 1 {
				errs = append(errs, field.Invalid(path, owner.String("name"), "only one owner may be the controller"))
			}
		}
	}
	return errs
}

// validateOperations does not use apimachinery, for the same reason.
func validateOperations(entries []object.Map, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, entry := range entries {
		if operation := entry.String("operation"); operation != "Apply" && operation != "Update" {
			errs = append(errs, field.Invalid(path.Index(i).Child("operation"), operation, "must be Apply or Update"))
		}
	}
	return errs
}

// asObjectMeta returns what validation reads of decoded metadata. Field sets are left out: they are
// large, and the field manager has decoded them already.
func asObjectMeta(m object.Map) *metav1.ObjectMeta {
	metadata := &metav1.ObjectMeta{
		Name: m.String("name"), GenerateName: m.String("generateName"), Namespace: m.String("namespace"),
		UID: types.UID(m.String("uid")), Generation: m.Int("generation"),
		Labels: m.StringMap("labels"), Annotations: m.StringMap("annotations"), Finalizers: m.Strings("finalizers"),
	}
	if m.Has("deletionTimestamp") {
		metadata.DeletionTimestamp = &metav1.Time{}
		_ = metadata.DeletionTimestamp.UnmarshalQueryParameter(m.String("deletionTimestamp")) // decoded, so well-formed
	}
	if seconds, ok := m["deletionGracePeriodSeconds"].(int64); ok {
		metadata.DeletionGracePeriodSeconds = &seconds
	}
	for _, entry := range m.Maps("managedFields") {
		metadata.ManagedFields = append(metadata.ManagedFields, metav1.ManagedFieldsEntry{
			Manager: entry.String("manager"), Operation: metav1.ManagedFieldsOperationUpdate, // see validateOperations
			FieldsType: entry.String("fieldsType"), Subresource: entry.String("subresource"),
		})
	}
	return metadata
}
