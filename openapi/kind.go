package openapi

import (
	"slices"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// FieldError says that an object, or one field of it, cannot be used as it is. Its fields are the
// strings Object ("Deployment default/web"), Path (as conflicts spell it) and Problem. Every
// package of this module reports a bad field with it.
type FieldError = object.FieldError

// Kind is one kind at one API version, with its schema. It comes from a [Catalog].
type Kind schema.Handle

// compiled lets the methods of a nil or zero Kind give zero values.
func (k *Kind) compiled() *schema.Kind {
	if kind := schema.Of(k); kind != nil {
		return kind
	}
	return &schema.Kind{}
}

// GroupVersionKind names the kind.
func (k *Kind) GroupVersionKind() runtimeschema.GroupVersionKind { return k.compiled().GVK }

// Resource returns the kind's name in URLs, as in "deployments".
func (k *Kind) Resource() string { return k.compiled().Resource }

// Namespaced reports whether objects of the kind live in a namespace.
func (k *Kind) Namespaced() bool { return k.compiled().Namespaced }

// Subresources returns the kind's subresources, sorted, as in "scale" and "status".
func (k *Kind) Subresources() []string { return slices.Clone(k.compiled().Subresources) }

// Custom reports whether the kind is a custom resource, which takes no strategic merge patch.
func (k *Kind) Custom() bool { return k.compiled().Custom != nil }
