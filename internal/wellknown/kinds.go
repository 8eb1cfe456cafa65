package wellknown

import "k8s.io/apimachinery/pkg/runtime/schema"

// DefinitionKind is CustomResourceDefinition, at the one version that servers have.
func DefinitionKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}
}

// IsDefinition reports whether a kind is CustomResourceDefinition.
func IsDefinition(kind schema.GroupKind) bool { return kind == DefinitionKind().GroupKind() }

// IsNamespace reports whether a kind is the core group's Namespace.
func IsNamespace(kind schema.GroupKind) bool { return kind == schema.GroupKind{Kind: "Namespace"} }

// IsEvent reports whether a kind is Event, in either of the two groups that serve the same objects.
func IsEvent(kind schema.GroupKind) bool {
	return kind.Kind == "Event" && (kind.Group == "" || kind.Group == "events.k8s.io")
}

// IsExtensionGroup reports whether a built-in group is served beside the main API, so that client-go has
// no types for it and the server stores its objects as JSON.
func IsExtensionGroup(group string) bool {
	return group == DefinitionKind().Group || group == "apiregistration.k8s.io"
}
