package schema

// Served is a resource that a real cluster's discovery shows.
type Served struct {
	Resource
	// Read returns the kind when it is first used. It is nil for one that the embedded release describes.
	Read func() (*Kind, error)
}

// Door lets this module make a C, which is always *openapi.Catalog, from a cluster's discovery, and
// list one. That package imports this one, and embeds the door.
type Door[C any] struct {
	// Only the functions below can reach these.
	discover   func(minor int, served []Served) C
	list       func(C) []*Resource
	discovered bool
}

// NewDoor returns the door of a catalog, which may itself be a discovered one.
func NewDoor[C any](discover func(minor int, served []Served) C, list func(C) []*Resource, discovered bool) Door[C] {
	return Door[C]{discover, list, discovered}
}

func (d Door[C]) open() Door[C] { return d } //nolint:unused // it is called through a type parameter

// Opener is a type that embeds a [Door].
type Opener[C any] interface{ open() Door[C] }

// Discover returns a catalog of just these resources, on the embedded release nearest to 1.minor.
// builtin is openapi.Builtin().
func Discover[C Opener[C]](builtin C, minor int, served []Served) C {
	return builtin.open().discover(minor, served)
}

// Listings returns all that a catalog serves, and reads no schema. A resource must not be changed, and
// is the same pointer in a derived catalog unless it was redefined. builtin is openapi.Builtin().
func Listings[C Opener[C]](builtin, catalog C) []*Resource { return builtin.open().list(catalog) }

// IsDiscovered reports whether a catalog is a real cluster's, so that what it lacks is not served.
func IsDiscovered[C Opener[C]](catalog C) bool { return catalog.open().discovered }
