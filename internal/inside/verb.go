package inside

import "slices"

// Verb is what a request asked for. It need not be what happened: an apply may create an object,
// and a patch may delete one by taking its last finalizer.
type Verb string

// The verbs. A change has none of those that read, and a collection's deletion is a Delete of each object.
const (
	Get              Verb = "get"
	List             Verb = "list"
	Watch            Verb = "watch"
	Create           Verb = "create"
	Update           Verb = "update"
	Patch            Verb = "patch"
	Apply            Verb = "apply"
	Delete           Verb = "delete"
	DeleteCollection Verb = "deletecollection"
	// Load is no request: it stores an object of a dump.
	Load Verb = "load"
)

// Writes reports whether a request asks for a change.
func (v Verb) Writes() bool {
	return slices.Contains([]Verb{Create, Update, Patch, Apply, Delete, DeleteCollection}, v)
}

// InDiscovery spells the verb as discovery lists it, which knows an apply as a patch.
func (v Verb) InDiscovery() string {
	if v == Apply {
		return string(Patch)
	}
	return string(v)
}
