package rules

import (
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/object"
)

const namespaceFinalizer = "kubernetes"

// namespaces holds Namespace and ServiceAccount.
func namespaces() group {
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Kind: "Namespace"}: {
				Name: apivalidation.ValidateNamespaceName, Prepare: prepareNamespace, Reservations: namespaceReservations,
				Validate: validateNamespace, ValidateStatus: validateNamespaceStatus,
				Subresources: map[string]Subresource{"finalize": {Validate: validateFinalize}},
			},
			{Kind: "ServiceAccount"}: {Prepare: keepOnlySecretNames},
		},
		staticDefaults:  map[string]fields{"core.v1.NamespaceStatus": {"phase": "Active"}},
		derivedDefaults: map[string]func(object.Map){"core.v1.Namespace": labelNamespace},
	}
}

func labelNamespace(namespace object.Map) {
	if name := namespace.String("metadata", "name"); name != "" {
		namespace.Ensure("metadata", "labels")["kubernetes.io/metadata.name"] = name
	}
}

func prepareNamespace(w *Write) {
	labelNamespace(w.Object) // a generated name was not known to the defaults
	if w.Old != nil {
		w.Object.Take(w.Old, "spec", "finalizers")
		return
	}
	w.Object["status"] = map[string]any{"phase": "Active"}
	if finalizers := w.Object.Strings("spec", "finalizers"); !slices.Contains(finalizers, namespaceFinalizer) {
		w.Object.Ensure("spec")["finalizers"] = object.List(append(finalizers, namespaceFinalizer)...)
	}
}

func validateNamespace(w *Write, obj node) {
	if w.Old != nil {
		return
	}
	finalizers := obj.at("spec", "finalizers")
	for _, item := range finalizers.items() {
		validateNamespaceFinalizer(item.spelled(finalizers.path))
	}
}

func validateFinalize(_ *Write, obj node) {
	obj.at("spec").each("finalizers", validateNamespaceFinalizer)
}

func validateNamespaceFinalizer(name node) {
	name.qualifiedName()
	if FinalizerLacksDomain(name.text()) {
		name.invalid("needs a domain, as in example.com/%s", name.text())
	}
}

// FinalizerLacksDomain reports whether a name has no domain and is not one of Kubernetes' own.
func FinalizerLacksDomain(name string) bool {
	standard := []string{namespaceFinalizer, metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents}
	return !strings.Contains(name, "/") && !slices.Contains(standard, name)
}

func validateNamespaceStatus(w *Write, obj node) {
	want := "Active"
	if w.Object.Has("metadata", "deletionTimestamp") {
		want = "Terminating"
	}
	if phase := obj.at("status", "phase"); phase.text() != want {
		phase.spelled(field.NewPath("status", "Phase")).invalid("must be %s: only deleting a namespace changes its phase", want)
	}
}

func keepOnlySecretNames(w *Write) {
	for _, reference := range w.Object.Maps("secrets") {
		for name := range reference {
			if name != "name" {
				delete(reference, name)
			}
		}
	}
}
