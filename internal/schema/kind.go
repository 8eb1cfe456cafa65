package schema

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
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
	// Listing is all that discovery says of the kind.
	Listing Resource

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
	Categories   []string
	// Verbs is nil for a resource that takes all of [AllVerbs].
	Verbs []string
	// Priority orders the groups in discovery, the highest first. It is 0 where it is not known.
	Priority int
	// Remote says that the kind's schema has to be read from a real cluster.
	Remote bool
}

// AllVerbs returns the verbs that most resources take, sorted.
func AllVerbs() []string {
	return []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}
}

// Discovered returns r with what only a server's discovery tells, taken from known.
func (r Resource) Discovered(known Resource) Resource {
	r.ShortNames, r.Categories, r.Verbs, r.Priority = known.ShortNames, known.Categories, known.Verbs, known.Priority
	return r
}

// Kind returns the kind that r names, made of root.
func (r Resource) Kind(root *Type, minor int) *Kind {
	return &Kind{GVK: r.GVK, Resource: r.Plural, Namespaced: r.Namespaced, Subresources: r.Subresources, Root: root, Minor: minor, Listing: r}
}

// Custom is what a CustomResourceDefinition says of one of its versions.
type Custom struct {
	// Schema is the version's openAPIV3Schema, for validation.
	Schema map[string]any
	// Names is the definition's spec.names, and Declared the version's item in spec.versions. Both
	// are nil without a definition.
	Names, Declared object.Map
	// StorageVersion is the version that objects are stored at, as in "v1".
	StorageVersion string
	// VersionNames lists the versions in the definition, served or not. It is nil without a definition.
	VersionNames []string
	// Version returns the kind at any version that the definition lists, served or not, or nil.
	Version func(name string) *Kind
	// Scale is nil without that subresource.
	Scale *Scale
	// HasRules and HasWebhook tell of CEL rules and of a conversion webhook, which is not called.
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

// ListGVK returns the kind of a list of these, which a definition may name.
func (k *Kind) ListGVK() runtimeschema.GroupVersionKind {
	name := k.GVK.Kind + "List"
	if k.Custom != nil {
		name = cmp.Or(k.Custom.Names.String("listKind"), name)
	}
	return k.GVK.GroupVersion().WithKind(name)
}

// CustomAt returns a custom resource's kind at an API version, or nil if its definition lacks that.
func (k *Kind) CustomAt(apiVersion string) *Kind {
	switch gvk := runtimeschema.FromAPIVersionAndKind(apiVersion, k.GVK.Kind); {
	case gvk == k.GVK:
		return k
	case gvk.Group == k.GVK.Group:
		return k.Custom.Version(gvk.Version)
	default:
		return nil
	}
}

// TypeMeta returns a new object that has the kind's apiVersion and kind, and nothing else.
func (k *Kind) TypeMeta() object.Map {
	return object.Map{"apiVersion": k.GVK.GroupVersion().String(), "kind": k.GVK.Kind}
}

// CheckType refuses content of another kind or API version, with an [*object.FieldError].
func (k *Kind) CheckType(content object.Map) error {
	for _, want := range [][2]string{{"apiVersion", k.GVK.GroupVersion().String()}, {"kind", k.GVK.Kind}} {
		if got := content.String(want[0]); got != want[1] {
			return &object.FieldError{Object: object.Name(content), Path: "." + want[0], Problem: fmt.Sprintf("must be spelled %s here, not %.80q", want[1], got)}
		}
	}
	return nil
}

// Content returns a normal copy of a caller's object, which must be of the kind or, like one from a
// typed client, not say what it is. role says which argument obj is, for errors.
func (k *Kind) Content(role string, obj *unstructured.Unstructured) (object.Map, error) {
	return k.Read(object.Content, role, obj)
}

// Read is [Kind.Content] with another way to take the content, such as [object.Borrow].
func (k *Kind) Read(take object.Reader, role string, obj *unstructured.Unstructured) (object.Map, error) {
	content, err := take(role, obj)
	if err != nil {
		return nil, err
	}
	object.Map(content).FillType(k.GVK)
	if err := k.CheckType(content); err != nil {
		return nil, fmt.Errorf("%s: %w", role, err)
	}
	return content, nil
}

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
