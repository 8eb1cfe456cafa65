// Package rules holds what the API server does to each built-in kind beyond merging: defaults,
// preparation and validation. Each API group has a file, or several, and one entry in groups.
//
// Every function here is given content that has been through the typed object, so each value has
// its schema's shape and zeros are already dropped or kept.
package rules

import (
	"time"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Write is one create or update on its way to the store.
type Write struct {
	Kind *schema.Kind
	// Object is what will be stored. Rules change it in place.
	Object object.Map
	// Old is what is stored now, at Object's version, and nil on create. Rules never change it.
	Old object.Map
	// Undecoded is Object as it was before its trip through the typed object, and may be nil. It
	// shows the empty lists and maps that a few of the server's comparisons tell from missing ones.
	Undecoded object.Map
	// HiddenState is what the server's storage holds of the object and no answer shows. Rules may
	// replace it. It is empty for an object that is new or was loaded.
	HiddenState string
	// Subresource is "status", a key of [Kind.Subresources], or empty. A scale arrives as an update of the object.
	Subresource string
	Now         time.Time
	DryRun      bool
	// HolderOf returns the other object that has a reservation, or zero; see [Kind.Reservations].
	HolderOf func(reservation string) object.ID
	// LearnServices has a copy of a real cluster read what HolderOf is about to be asked: the cluster's
	// ranges of addresses, or all of its Services.
	LearnServices func(all bool)
	// Warn tells the caller of something that is allowed but doubtful, or not modelled.
	Warn func(text string)
	// NotChecked tells the caller of a check that bears on this write and cannot be made here.
	NotChecked func(what string)
	// Unchecked is NotChecked with a whole message, and a short name by which a plan lists it.
	Unchecked func(name, text string)

	// droppedGated is for the rules that the server runs before it drops gated fields.
	droppedGated bool
}

func (w *Write) timestamp() string { return w.Now.UTC().Format(time.RFC3339) }

// Kind is the behaviour of one kind. Every field may be left zero.
//
// A write runs: defaults, Decoded, ownership tracking, mutating hooks, the split between status
// and the rest, gated fields, Prepare, Generation, Validate, the trip through storage, defaults.
type Kind struct {
	// Name validates metadata.name. Nil asks for a DNS subdomain.
	Name apivalidation.ValidateNameFunc
	// CreateOnUpdate lets an update create the object.
	CreateOnUpdate bool
	// NeedsResourceVersion refuses an update that has none.
	NeedsResourceVersion bool
	// OrphansByDefault makes a delete without a propagation policy add the orphan finalizer.
	OrphansByDefault bool
	// GracePeriod gives the seconds that an object stays after a delete. asked is the request's
	// gracePeriodSeconds. It is nil for a kind that goes at once.
	GracePeriod func(obj object.Map, asked *int64) int64

	// Decoded does what conversion to the server's internal form and back does, such as folding a
	// Secret's stringData. An update is tracked after it, and an apply before.
	Decoded func(obj object.Map)

	// PreparesStatus shows Prepare the status that a create sent, which it must then replace.
	PreparesStatus bool

	// Prepare fills in and clears what the server decides. It also runs for status.
	Prepare func(w *Write)
	// Generation reports whether an update raises metadata.generation, which then starts at 1.
	// It is nil for a kind that has none.
	Generation func(w *Write) bool
	// Validate checks all but the metadata that every kind has; obj is the root of w.Object.
	Validate func(w *Write, obj node)
	// ValidateStatus runs in place of Validate for a write to status.
	ValidateStatus func(w *Write, obj node)
	// Subresources has the rules of the other subresources that update the object.
	Subresources map[string]Subresource

	// AnyFinalizer lets a finalizer go without a domain.
	AnyFinalizer bool

	// Reservations lists what a stored object holds that no other may, such as an address. It also
	// lists facts that the object proves about the cluster, which any number of objects may share.
	Reservations func(obj object.Map) []string
	// Allocate fills in what the object will reserve. It runs before Prepare, and not for status. Its
	// error is an API status and the whole answer: validation does not run.
	Allocate func(w *Write) error
	// Served removes, in place, what is stored but left out of every answer.
	Served func(obj object.Map)
	// Convert changes obj, in place, into its form at another version of the kind.
	Convert func(obj object.Map, version string)
	// StorageVersion is the version that a kind with Convert is stored at.
	StorageVersion string
}

// Subresource has what runs in place of a kind's Prepare, which may be nil, and of its Validate.
type Subresource struct {
	Prepare  func(w *Write)
	Validate func(w *Write, obj node)
}

// group is one file's share of the tables. Types are keyed by [schema.Type.Name].
type group struct {
	kinds map[runtimeschema.GroupKind]*Kind
	// staticDefaults gives the value of each field that is unset, wherever the type appears.
	staticDefaults map[string]fields
	// derivedDefaults runs after a type's static defaults, and before those of the values inside it.
	derivedDefaults map[string]func(value object.Map)
	// laterDefaults holds the derived defaults that older releases lack.
	laterDefaults map[string]laterDefault
	// gateOpensIn gives, for a field behind a feature gate, the first minor release where that is on.
	gateOpensIn map[string]map[string]int
	// gateEnforcedIn gives the first minor release that drops a gated field, where earlier ones let it by.
	gateEnforcedIn map[gate]int
	// sameGateAs gives another field of the same gate, since the use of either lets both stay.
	sameGateAs map[gate]gate
}

// laterDefault is a derived default and the first minor release that has it.
type laterDefault struct {
	since  int
	derive func(value object.Map)
}

// fields maps a field's name to normal content.
type fields map[string]any

// For returns the rules of a kind, and false if none were written for it.
func For(kind runtimeschema.GroupKind) (*Kind, bool) {
	rules, found := tables().kinds[kind]
	if !found {
		return &Kind{}, false
	}
	return rules, true
}

// changed returns a Generation rule that counts a change at any of the paths.
func changed(paths ...[]string) func(*Write) bool {
	return func(w *Write) bool {
		for _, path := range paths {
			if !semanticEqual(typeAt(w.Kind.Root, path), w.Object.Get(path...), w.Old.Get(path...)) {
				return true
			}
		}
		return false
	}
}

// specChanged is the commonest Generation rule.
func specChanged(w *Write) bool { return changed([]string{"spec"})(w) }

func typeAt(t *schema.Type, path []string) *schema.Type {
	for _, key := range path {
		t = t.Child(key)
	}
	return t
}
