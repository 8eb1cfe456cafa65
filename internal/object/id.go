package object

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// ID identifies an object, whatever its API version. Namespace is empty for a cluster-scoped one.
type ID struct {
	schema.GroupKind
	Namespace, Name string
}

// NewID returns the identity of the object that a request for kind and key goes to.
func NewID(kind schema.GroupKind, key types.NamespacedName) ID {
	return ID{GroupKind: kind, Namespace: key.Namespace, Name: key.Name}
}

// ID returns the identity that the object m states for itself.
func (m Map) ID() ID {
	kind := schema.FromAPIVersionAndKind(m.String("apiVersion"), m.String("kind")).GroupKind()
	return ID{GroupKind: kind, Namespace: m.String("metadata", "namespace"), Name: m.String("metadata", "name")}
}

// FillType gives m the apiVersion and the kind that it lacks. A typed client leaves both empty.
func (m Map) FillType(gvk schema.GroupVersionKind) {
	for name, value := range map[string]string{"apiVersion": gvk.GroupVersion().String(), "kind": gvk.Kind} {
		if m[name] == nil || m[name] == "" {
			m[name] = value
		}
	}
}

// Key returns the namespace and the name.
func (id ID) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: id.Namespace, Name: id.Name}
}

// Stored returns the identity under which a server keeps the object. It differs only for an Event
// of events.k8s.io, which is the core group's Event of that name.
func (id ID) Stored() ID {
	if wellknown.IsEvent(id.GroupKind) {
		id.Group = ""
	}
	return id
}

// Compare orders by kind, group, namespace and name.
func (id ID) Compare(other ID) int {
	return cmp.Or(
		strings.Compare(id.Kind, other.Kind), strings.Compare(id.Group, other.Group),
		strings.Compare(id.Namespace, other.Namespace), strings.Compare(id.Name, other.Name))
}

// String gives the form that messages use, such as "Deployment default/web".
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind + " " + id.Name
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}
