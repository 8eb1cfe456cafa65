// Package inside is what a cluster.Cluster offers to this module's other packages, and not to users.
package inside

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/object"
)

// Cluster is the inside of a C, which is always *cluster.Cluster. That package imports this one.
type Cluster[C any] interface {
	Copying

	// ForgetDefaultAccounts drops those that a stock cluster starts with. Beside a dump they are then
	// taken to exist, and no write is compared with a made-up one.
	ForgetDefaultAccounts()
	// LoadBorrowed is Load without a copy of the objects. They must not change while the cluster or
	// a fork of it is in use. It leaves out the objects that Load would fail on, and returns them.
	LoadBorrowed(ctx context.Context, objects ...*unstructured.Unstructured) ([]Odd, error)
	// KnowAbsent says that the cluster behind a dump lacks these objects, which would otherwise be
	// taken to exist. An ID without a name says that the dump has all of a kind: in its namespace or,
	// without one, everywhere.
	KnowAbsent(ids ...object.ID)
	// AssumeNamespace adds a namespace that a dump lacks, without admission, and with labels that
	// count as unknown. It returns false if there is one, or if no namespace can have the name.
	AssumeNamespace(name string) bool
	// CreditQuotas makes this cluster and its later forks do as the quota controller does: what a
	// write deletes or shrinks is taken off the status of the quotas that counted it.
	CreditQuotas()
	// MakeReady has the stand-in of Options.ReadyWorkloads look at these objects, as if each had just
	// been written. It passes over the kinds that it has nothing to do with.
	MakeReady(ctx context.Context, ids ...object.ID)

	// LogEnd is the position of the next change.
	LogEnd() Position
	// Changes returns the log from a position on. The log is bounded, so a reader that falls too
	// far behind gets false, and must look at the objects themselves.
	Changes(from Position) (changes []Change, complete bool)
	// Past returns what the log still has of one object, at the version asked for.
	Past(ctx context.Context, gvk schema.GroupVersionKind, key types.NamespacedName) (*Past, error)
	// WatchShared is Watch without a copy of each object for each watcher.
	WatchShared(ctx context.Context, gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) (*SharedWatch, error)

	// Draft returns a fork, for one goroutine, that notes all that its requests read and write.
	// adopt makes those writes on this cluster, provided that every read would have the same answer
	// here. If not, it changes nothing and returns false. The draft must not be used afterwards.
	// Call CollectGaps first, since no draft knows whether it is the first to meet a gap.
	Draft() (draft C, adopt func() bool)
	// ForkAsReal returns a fork that stands for a real cluster, whatever this one is: it is a stock
	// one, and what it lacks may exist.
	ForkAsReal() C
	// Rehearsing returns a second handle on this very cluster, whose calls have the stand-in for
	// workloads and the real clock.
	Rehearsing() C
	// CallsOut reports whether requests run hooks, webhooks or NewUID, whose own state no draft can note.
	CallsOut() bool
	// Telling returns a second handle on this very cluster, whose calls tell the listener what they
	// do before they return. A fork of the handle tells nobody.
	Telling(listener Listener) C
	// CallingWebhooks returns a second handle on this very cluster, whose requests call the admission
	// webhooks that dialer reaches. So do those of its forks.
	CallingWebhooks(dialer WebhookDialer) C
	// Exchanging returns a second handle on this very cluster, for one call that came by HTTP. The
	// call fills in the exchange, and is refused in the server's own phrases.
	Exchanging(exchange *Exchange) C

	// CollectGaps keeps the warnings about what is not modelled from the requests of this cluster
	// and its later forks. collected returns those of this cluster since then, sorted.
	CollectGaps() (collected func() []string)
}

// Odd is an object of a dump that cannot be loaded, and why.
type Odd struct {
	Object *unstructured.Unstructured
	Err    error
}

// Position counts the changes in a cluster's log. It is no revision, since a load takes none.
type Position uint64

// Change is what one write did to one object.
type Change struct {
	ID object.ID
	// Old is nil for a new object, and New for a deleted one. Both are the store's own content, at
	// the version that it is stored at, and must not be changed.
	Old, New object.Map
	// Revision is the cluster's after the change.
	Revision uint64
	Writer
}

// Past is the remembered writes to one object. Its contents must not be changed.
type Past struct {
	// Before is the object before the first of them, or nil.
	Before object.Map
	// Changes have no Old.
	Changes []Change
	// Forgotten says that the log may no longer have the write that made the object.
	Forgotten bool
}

// Writer is the request behind a change.
type Writer struct {
	Verb                 Verb
	Manager, Subresource string
	// Cause is zero for a client's request. For a write that the cluster makes by itself, it is the
	// object that the write follows from: an owner that goes or is absent, the Namespace, or the
	// CustomResourceDefinition. Where a deleted object is at last let go, it is that object itself.
	Cause object.ID
	// StandIn marks a write that Options.ReadyWorkloads made up. Its Cause is the workload.
	StandIn bool
}

// Listener hears what the answer to a call does not tell. Either function may be nil.
type Listener struct {
	// Caused gets each change that has a Cause and is no StandIn, in order. Unlike the log, it misses none.
	Caused func(Change)
	// Refused gets each object that validation or admission refuses, merged and defaulted as it was
	// judged. A refusal's paths and indices are about that object.
	Refused func(judged object.Map)
	// Borrows promises to change nothing below the root and the metadata of what Get and Patch return,
	// which then shares memory with the store.
	Borrows bool
}

// Door leads to the inside of the cluster that embeds it. Its method is unexported, so only [Of]
// can open it.
type Door[C any] struct{ inside Cluster[C] }

// NewDoor returns a door to inside.
func NewDoor[C any](inside Cluster[C]) Door[C] { return Door[C]{inside} }

func (d Door[C]) open() Cluster[C] { return d.inside } //nolint:unused // Of calls it through a type parameter

// Opener is a type that embeds a [Door].
type Opener[C any] interface{ open() Cluster[C] }

// Of returns the inside of a cluster, or nil for one that cluster.New did not make.
func Of[C Opener[C]](cluster C) Cluster[C] { return cluster.open() }
