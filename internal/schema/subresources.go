package schema

import (
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
)

// Subresource is what discovery says of one subresource of a kind.
type Subresource struct {
	Name string
	// GVK is the kind of its bodies: the parent's own, or another such as Scale.
	GVK runtimeschema.GroupVersionKind
	// Verbs are sorted, and must not be changed.
	Verbs []string
}

// The kinds that are sent to a subresource and never stored.
var (
	ScaleKind        = runtimeschema.GroupVersionKind{Group: "autoscaling", Version: "v1", Kind: "Scale"}
	BindingKind      = runtimeschema.GroupVersionKind{Version: "v1", Kind: "Binding"}
	EvictionKind     = runtimeschema.GroupVersionKind{Group: "policy", Version: "v1", Kind: "Eviction"}
	TokenRequestKind = runtimeschema.GroupVersionKind{Group: "authentication.k8s.io", Version: "v1", Kind: "TokenRequest"}
)

// Subresource returns the named subresource, if the kind has it and a cluster serves it. Those that
// lead to a node, such as log, exec and proxy, are not served.
func (k *Kind) Subresource(name string) (Subresource, bool) {
	if !k.HasSubresource(name) {
		return Subresource{}, false
	}
	edit, create := []string{"get", "patch", "update"}, []string{"create"}
	switch name {
	case "status", "approval", "ephemeralcontainers", "resize":
		return Subresource{name, k.GVK, edit}, true
	case "scale":
		return Subresource{name, ScaleKind, edit}, true
	case "finalize":
		return Subresource{name, k.GVK, []string{"update"}}, true
	case "binding":
		return Subresource{name, BindingKind, create}, true
	case "eviction":
		return Subresource{name, EvictionKind, create}, true
	case "token":
		return Subresource{name, TokenRequestKind, create}, true
	default:
		return Subresource{}, false
	}
}
