package admission

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// Operation is what a request does. A patch is an Update, and an apply is a Create or an Update.
type Operation string

// The operations.
const (
	Create Operation = "CREATE"
	Update Operation = "UPDATE"
	Delete Operation = "DELETE"
)

// Request is a write, as a plugin sees it.
type Request struct {
	Context   context.Context
	Operation Operation
	// Kind is the kind that the request addresses, at the request's version. For a scale, it is the
	// kind that is scaled.
	Kind        *schema.Kind
	ID          object.ID
	Subresource string
	// SentName is the name that expressions and webhooks are told. Unlike ID's, it is empty until a name
	// has been generated, and does not follow a webhook that renames a new object.
	SentName string
	// Object is what would be stored, or a body such as its Scale, and nil for a Delete. It has been
	// through the typed object. A mutating plugin changes or replaces it, and a validating one leaves it alone.
	Object object.Map
	// Undecoded is what was sent, and may be nil. It shows the empty maps that Object has lost.
	Undecoded object.Map
	// Old is what is stored, or its Scale, and nil for a Create. No plugin changes it.
	Old     object.Map
	Manager string
	DryRun  bool
	Now     time.Time
	// Stock turns on the plugins that a bare server lacks.
	Stock   bool
	Catalog *openapi.Catalog
	// Webhooks is nil where none is called.
	Webhooks inside.WebhookDialer
	Server
}

// Server is what a plugin may ask of the cluster. The write is stored only if every answer still holds.
type Server interface {
	// Get returns an object, at gvk's version if that is served. It is nil unless it is Present, and
	// must not be changed. The namespace is empty for a kind that has none.
	Get(gvk runtimeschema.GroupVersionKind, namespace, name string) (object.Map, Presence)
	// List returns the stored objects of a kind in order, as Get does. An empty namespace means all.
	List(gvk runtimeschema.GroupVersionKind, namespace string) []object.Map
	// HoldsAll reports whether List has all that the real cluster has, which a partial dump may not.
	HoldsAll(kind runtimeschema.GroupKind, namespace string) bool
	// KnowsAllKinds reports whether a kind that the catalog lacks is known not to be served.
	KnowsAllKinds() bool
	// HoldsDump reports whether the cluster stands for a real one, whose users are not known.
	HoldsDump() bool
	// Seen names that part of a real cluster in a message, as in "the dump".
	Seen() string
	// Registrations is List for policies, their bindings and webhook configurations.
	Registrations(gvk runtimeschema.GroupVersionKind) []*Registration

	// Convert returns an object of the request's kind at another version that shows it.
	Convert(obj object.Map, version runtimeschema.GroupVersion) (object.Map, error)
	// Decode takes what a webhook has made of before through the typed object and its defaults.
	Decode(before, patched object.Map) (object.Map, error)
	// CalledOut follows a webhook's call, during which the webhook may have written to the cluster.
	CalledOut()
	// Options returns the request's CreateOptions, UpdateOptions or DeleteOptions.
	Options(operation Operation) object.Map

	// Warn sends what the server would put in a Warning header.
	Warn(text string)
	// NotChecked says that the server's answer to this write depends on what cannot be known here.
	// text is a whole clause, and names the object. name is short, and lets a plan's gate accept it.
	NotChecked(name, text string)
	// Assumed is NotChecked for what an ordinary dump lacks, and is taken to be in order.
	Assumed(text string)
	// WarnOnce says what is not modelled, once for the cluster. text names no written object.
	WarnOnce(text string)
}

// Presence is the answer to a look-up.
type Presence int

const (
	// Present means that the object is stored.
	Present Presence = iota
	// Absent means that the cluster is known not to have it.
	Absent
	// Unknown means that the store is a partial dump, which lacks it. A plugin takes the object to
	// exist, and never refuses for want of it.
	Unknown
)

// Namespace returns the namespace of a request for a namespaced kind.
func (r *Request) Namespace() (object.Map, Presence) { return r.Get(namespaceKind, "", r.ID.Namespace) }

// GroupResource returns the resource that the request addresses.
func (r *Request) GroupResource() runtimeschema.GroupResource {
	return runtimeschema.GroupResource{Group: r.ID.Group, Resource: r.Kind.Resource}
}

// creates reports whether the request makes a new object of a kind.
func (r *Request) creates(kind runtimeschema.GroupVersionKind) bool {
	return r.Operation == Create && r.writes(kind)
}

// writes reports whether the request creates or updates an object of a kind, and no subresource.
func (r *Request) writes(kind runtimeschema.GroupVersionKind) bool {
	return r.Operation != Delete && r.Subresource == "" && r.ID.GroupKind == kind.GroupKind()
}

// resizes reports whether the request is for a Pod's resize subresource.
func (r *Request) resizes() bool { return r.Subresource == "resize" }

// addsEphemeralContainers reports whether the request is for that subresource of a Pod.
func (r *Request) addsEphemeralContainers() bool { return r.Subresource == "ephemeralcontainers" }

func (r *Request) forbidden(format string, args ...any) error {
	return apierrors.NewForbidden(r.GroupResource(), r.ID.Name, fmt.Errorf(format, args...))
}

func coreKind(kind string) runtimeschema.GroupVersionKind {
	return runtimeschema.GroupVersionKind{Version: "v1", Kind: kind}
}

var (
	namespaceKind = coreKind("Namespace")
	podKind       = coreKind("Pod")
	claimKind     = coreKind("PersistentVolumeClaim")
)
