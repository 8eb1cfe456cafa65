package inside

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
)

// Copying is the part of [Cluster] that makes it a copy of a real one.
type Copying interface {
	// ReadFrom makes a new cluster and its forks ask source for whatever a request is about to read and
	// they do not know yet. What they learn was always there, so it is not in the change log.
	ReadFrom(source Source)
	// Source returns that of ReadFrom, or nil.
	Source() Source
	// Learn asks at once for objects that requests will read, so that no fork has to.
	Learn(ids ...object.ID)
}

// Source is a real cluster, or what was saved of one. It is safe for concurrent use.
type Source interface {
	// Answer returns the objects that a question is about, which must not be changed. An object is
	// always the same pointer. With an Unread, there may be more than these.
	Answer(q Question) ([]*unstructured.Unstructured, *Unread)
	// Prefer says at which version a kind is best read. The first call for a kind counts.
	Prefer(gvk schema.GroupVersionKind)
	// Note records that a request had to do without something.
	Note(gap *Unread)
	// Objects returns all that has been read, in order.
	Objects() []*unstructured.Unstructured
	// Version returns the cluster's, as in v1.34.3-eks-1.
	Version() string
	// Document returns the cluster's OpenAPI v3 of an API version, or nil if it has none.
	Document(version schema.GroupVersion) ([]byte, error)
}

// Question asks for one object, or, without a name, for those of a kind in a namespace or in all.
// With a namespace alone it asks for all that is in it, and with Owner alone for the dependents of that UID.
type Question struct {
	object.ID
	// Labels is a selector that narrows a list.
	Labels string
	Owner  string
}

// Unread says why a question has no whole answer.
type Unread struct {
	// Verb is get or list, and Resources are spelled as in resourcequotas or deployments.apps.
	Verb      string   `json:"verb"`
	Resources []string `json:"resources"`
	// Namespace is empty for a right in all namespaces, or to a kind that has none.
	Namespace string `json:"namespace,omitempty"`
	// Search is set where many kinds were searched: for dependents, or for a namespace's contents.
	Search string `json:"search,omitempty"`
	// Problem is empty if all that is missing is a right.
	Problem string `json:"problem,omitempty"`
}

// The searches.
const (
	SearchDependents = "dependents"
	SearchContents   = "namespace-contents"
)

// Name is short, and lets a plan's gate accept the gap.
func (u *Unread) Name() string {
	if u.Search != "" {
		return u.Search
	}
	name := u.Verb + ":" + strings.Join(u.Resources, ",")
	if strings.HasSuffix(name, ".k8s.io") { // such a group is long, and its resources are known without it
		name, _, _ = strings.Cut(name, ".")
	}
	return name
}

func (u *Unread) Error() string {
	right := u.Verb + " " + strings.Join(u.Resources, ", ")
	if u.Namespace != "" {
		right += " in the namespace " + u.Namespace
	} else {
		right += " at the cluster scope"
	}
	if u.Problem != "" {
		return fmt.Sprintf("cannot %s: %s", right, u.Problem)
	}
	return "the user lacks the right to " + right
}

// Reason is Error, and what follows from it for a report.
func (u *Unread) Reason() string {
	switch {
	case u.Search != "":
		return u.Error() + "; a deletion may take more along than is listed"
	case u.Verb == "list":
		return u.Error() + "; the report is as if there were none"
	default:
		return u.Error() + "; what they would change or refuse is not in the report"
	}
}

// SavedGroup is the API group of the items in which a saved file keeps what is no object of the cluster.
const SavedGroup = "saved.kubeapply"

// IsSavedPart reports whether an item of a dump is one of those.
func IsSavedPart(obj *unstructured.Unstructured) bool {
	return obj != nil && obj.GroupVersionKind().Group == SavedGroup
}
