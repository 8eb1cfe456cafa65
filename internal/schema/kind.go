package schema

import (
	"slices"
	"sync"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is one kind at one API version.
type Kind struct {
	GVK          runtimeschema.GroupVersionKind
	Resource     string // plural, as in "deployments"
	Namespaced   bool
	Subresources []string
	Root         *Type
	// Minor is the Kubernetes release that serves the kind: 34 for 1.34.
	Minor int
	// Custom is nil for a built-in kind.
	Custom *Custom

	derived sync.Map
}

// Resource is what discovery says of a kind, and the name of its type.
type Resource struct {
	GVK          runtimeschema.GroupVersionKind
	Plural       string
	Singular     string
	ShortNames   []string
	Namespaced   bool
	Subresources []string // sorted
	TypeName     string   // empty for a custom resource
}

// Kind returns the kind that r names, made of root.
func (r Resource) Kind(root *Type, minor int) *Kind {
	return &Kind{GVK: r.GVK, Resource: r.Plural, Namespaced: r.Namespaced, Subresources: r.Subresources, Root: root, Minor: minor}
}

// Custom is what a CustomResourceDefinition says of one of its versions.
type Custom struct {
	// Schema is the version's openAPIV3Schema, for validation.
	Schema map[string]any
	// StorageVersion is the version that objects are stored at, as in "v1".
	StorageVersion string
	// Version returns the kind at any version that the definition lists, served or not, or nil.
	Version func(name string) *Kind
	// Scale is nil without that subresource.
	Scale *Scale
	// HasRules and HasWebhook tell of CEL rules and a conversion webhook, which are not run.
	HasRules, HasWebhook bool
	// DeprecationWarning is empty unless the version is deprecated.
	DeprecationWarning string
}

// Scale gives the fields behind a scale subresource, as paths of keys.
type Scale struct {
	SpecReplicas, StatusReplicas, LabelSelector []string
}

// HasSubresource reports whether the kind serves the named subresource.
func (k *Kind) HasSubresource(name string) bool { return slices.Contains(k.Subresources, name) }

type derivedKey[T any] struct{}

// Derived returns the one value of type T that belongs to k, building it on first use. It lets a
// package keep what it compiles from a kind for as long as the kind lives.
func Derived[T any](k *Kind, build func(*Kind) T) T {
	stored, found := k.derived.Load(derivedKey[T]{})
	if !found {
		stored, _ = k.derived.LoadOrStore(derivedKey[T]{}, build(k))
	}
	value, _ := stored.(T)
	return value
}

// Handle is what the public openapi.Kind is defined as, so that users see none of the above.
type Handle struct{ kind *Kind }

// NewHandle wraps a kind for users.
func NewHandle(kind *Kind) *Handle { return &Handle{kind} }

// Of returns the kind behind an *openapi.Kind, or nil if that is nil or zero.
func Of[H ~struct{ kind *Kind }](handle *H) *Kind {
	if handle == nil {
		return nil
	}
	return Handle(*handle).kind
}
