package snapshot

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Server is the requests that a snapshot makes. A refusal is an API status error.
type Server interface {
	// Get returns nil for an object that does not exist.
	Get(resource Resource, key types.NamespacedName) (*unstructured.Unstructured, error)
	List(resource Resource, query Query) (Listed, error)
	// Document returns the OpenAPI v3 of an API version.
	Document(version runtimeschema.GroupVersion) ([]byte, error)
}

// ErrVanished says that a kind which discovery showed is not served.
var ErrVanished = errors.New("the cluster stopped serving the kind while it was being read; try again")

// Query narrows a list.
type Query struct {
	Namespace, Labels string
	MetadataOnly      bool
	// Most, if set, ends a list after its first page if it has more objects than that.
	Most int
}

// Listed is the answer to a list.
type Listed struct {
	Objects []*unstructured.Unstructured
	// Left is how many objects were not read because of [Query.Most], or a guess at that.
	Left int
}

// Overview is a server's version and its discovery.
type Overview struct {
	Version string `json:"version"`
	// Namespace is that of the kubeconfig's context, if there was one.
	Namespace string `json:"namespace,omitempty"`
	// Context and Kubeconfig are set if flags chose the cluster.
	Context    string `json:"context,omitempty"`
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// Resources have the preferred version of a group first.
	Resources []Resource `json:"resources"`
	// Unavailable are the API versions whose discovery failed, as when an aggregated server is down.
	Unavailable []string `json:"unavailable,omitempty"`
}

// Resource is a kind at one version.
type Resource struct {
	APIVersion   string   `json:"apiVersion"`
	Kind         string   `json:"kind"`
	Plural       string   `json:"plural"`
	Singular     string   `json:"singular,omitempty"`
	ShortNames   []string `json:"shortNames,omitempty"`
	Categories   []string `json:"categories,omitempty"`
	Subresources []string `json:"subresources,omitempty"`
	Namespaced   bool     `json:"namespaced,omitempty"`
	Verbs        []string `json:"verbs"`
}

// GVK returns the group, the version and the kind.
func (r Resource) GVK() runtimeschema.GroupVersionKind {
	return runtimeschema.FromAPIVersionAndKind(r.APIVersion, r.Kind)
}

// String spells the resource as RBAC's messages do, and is the name of its definition if it has one.
func (r Resource) String() string {
	return runtimeschema.GroupResource{Group: r.GVK().Group, Resource: r.Plural}.String()
}

func (r Resource) takes(verb string) bool { return slices.Contains(r.Verbs, verb) }

func (o Overview) byKind() map[runtimeschema.GroupKind][]Resource {
	kinds := map[runtimeschema.GroupKind][]Resource{}
	for _, r := range o.Resources {
		kinds[r.GVK().GroupKind()] = append(kinds[r.GVK().GroupKind()], r)
	}
	return kinds
}

// Resources returns what discovery showed. It must not be changed.
func (s *Snapshot) Resources() []Resource { return s.overview.Resources }

// Namespace returns that of the kubeconfig's context, or "".
func (s *Snapshot) Namespace() string { return s.overview.Namespace }

// ChosenBy records how the user named the cluster. Call it before the snapshot is used.
func (s *Snapshot) ChosenBy(kubeconfig, context string) {
	s.overview.Kubeconfig, s.overview.Context = kubeconfig, context
}

// KubectlFlags lead kubectl to the cluster that was read, where that may not be the current context's. s may be nil.
func (s *Snapshot) KubectlFlags() (flags []string) {
	if s != nil && s.overview.Kubeconfig != "" {
		flags = append(flags, "--kubeconfig="+s.overview.Kubeconfig)
	}
	if s != nil && s.overview.Context != "" {
		flags = append(flags, "--context="+s.overview.Context)
	}
	return flags
}

// CheckAvailable fails for an API version of which it is not known what it serves.
func (s *Snapshot) CheckAvailable(version runtimeschema.GroupVersion) error {
	if slices.Contains(s.overview.Unavailable, version.String()) {
		return errUnavailable(version.String())
	}
	return nil
}

func errUnavailable(apiVersion string) error {
	return fmt.Errorf("the cluster's API %s is unavailable, so its objects cannot be read (see kubectl get apiservices)", apiVersion)
}

// Resource returns a kind at a version, if that is served.
func (s *Snapshot) Resource(gvk runtimeschema.GroupVersionKind) (Resource, bool) {
	versions := s.resources[gvk.GroupKind()]
	if at := slices.IndexFunc(versions, func(r Resource) bool { return r.GVK() == gvk }); at >= 0 {
		return versions[at], true
	}
	return Resource{}, false
}

// resourceOf returns the version at which a served kind is read.
func (s *Snapshot) resourceOf(kind runtimeschema.GroupKind) Resource {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r, found := s.Resource(kind.WithVersion(s.preferred[kind])); found {
		return r
	}
	return s.resources[kind][0]
}
