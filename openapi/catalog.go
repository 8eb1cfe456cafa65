package openapi

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kubeapply/kubeapply/internal/schema"
)

// Catalog is the kinds that a cluster serves. It never changes. A nil or zero Catalog is [Builtin].
type Catalog struct {
	door
	release  *release // the embedded release that this is, or is nearest to
	verified bool
	// fromDocuments says that the built-in kinds are a cluster's own.
	fromDocuments bool

	builtin, custom index
}

// index holds the served versions of each kind, the preferred one first.
type index map[runtimeschema.GroupKind][]*entry

// entry is a kind that is compiled on first use. Catalogs derived from one another share it.
type entry struct {
	schema.Resource
	// kind can fail only where it reads a real cluster.
	kind func() (*Kind, error)
}

func newEntry(resource schema.Resource, compile func() *schema.Kind) *entry {
	return &entry{resource, sync.OnceValues(func() (*Kind, error) { return (*Kind)(schema.NewHandle(compile())), nil })}
}

func (x index) add(e *entry) {
	gk := e.GVK.GroupKind()
	at, _ := slices.BinarySearchFunc(x[gk], e, func(a, b *entry) int { return compareVersions(a.GVK.Version, b.GVK.Version) })
	x[gk] = slices.Insert(x[gk], at, e)
}

// compareVersions puts the preferred API version first: v2, v1, v1beta1.
func compareVersions(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) }

// sorted is in the order in which kubectl prefers kinds of one name: the core group is first.
func (x index) sorted() []*entry {
	var entries []*entry
	for _, gk := range slices.SortedFunc(maps.Keys(x), func(a, b runtimeschema.GroupKind) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
	}) {
		entries = append(entries, x[gk]...)
	}
	return entries
}

func (c *Catalog) orBuiltin() *Catalog {
	if c == nil || c.release == nil {
		return Builtin()
	}
	return c
}

func (c *Catalog) entries() []*entry { return append(c.builtin.sorted(), c.custom.sorted()...) }

// versions prefers a built-in kind, as a server does where a definition takes the same name.
func (c *Catalog) versions(gk runtimeschema.GroupKind) []*entry {
	if entries := c.builtin[gk]; entries != nil {
		return entries
	}
	return c.custom[gk]
}

func (c *Catalog) lookup(gvk runtimeschema.GroupVersionKind) *entry {
	for _, e := range c.versions(gvk.GroupKind()) {
		if e.GVK.Version == gvk.Version {
			return e
		}
	}
	return nil
}

// Kind returns a kind that the catalog serves. The error is an [*UnknownKindError], unless the
// catalog is from package remote and the kind's schema cannot be read.
func (c *Catalog) Kind(gvk runtimeschema.GroupVersionKind) (*Kind, error) {
	c = c.orBuiltin()
	if e := c.lookup(gvk); e != nil {
		return e.kind()
	}
	return nil, c.unknownKind(gvk)
}

// Versions returns the versions at which a kind is served, the preferred one first.
func (c *Catalog) Versions(gk runtimeschema.GroupKind) []string {
	var versions []string
	for _, e := range c.orBuiltin().versions(gk) {
		versions = append(versions, e.GVK.Version)
	}
	return versions
}

// Kinds returns every kind at every served version: the built-in ones and then the custom ones,
// each sorted by group and kind, with the preferred version first.
func (c *Catalog) Kinds() []runtimeschema.GroupVersionKind {
	var kinds []runtimeschema.GroupVersionKind
	for _, e := range c.orBuiltin().entries() {
		kinds = append(kinds, e.GVK)
	}
	return kinds
}

// Find returns a kind by a name that kubectl takes, in any case: "Deployment", "deployments",
// "deploy", "deployments.apps" or "hpa.v1.autoscaling". Where several fit, a full name beats a
// short one, and then the first of [Catalog.Kinds] wins. The error is an [*UnknownKindError].
func (c *Catalog) Find(name string) (*Kind, error) {
	c = c.orBuiltin()
	resource, qualifier, _ := strings.Cut(strings.ToLower(name), ".")
	var short *entry
	for _, e := range c.entries() {
		switch {
		case resource == "" || !e.within(qualifier):
		case resource == e.Plural || resource == e.Singular || strings.EqualFold(resource, e.GVK.Kind):
			return e.kind()
		case short == nil && slices.Contains(e.ShortNames, resource):
			short = e
		}
	}
	if short == nil {
		return nil, c.unknownName(name)
	}
	return short.kind()
}

// within reports whether what follows a resource's name is nothing, its group or its version and
// group. As with kubectl, the group may be cut short at a dot.
func (e *entry) within(qualifier string) bool {
	qualifier = strings.TrimSuffix(qualifier, ".") + "."
	return qualifier == "." || strings.HasPrefix(e.GVK.Group+".", qualifier) ||
		strings.HasPrefix(e.GVK.Version+"."+e.GVK.Group+".", qualifier)
}

// Release returns the Kubernetes release, as in "1.34". For a catalog made of a cluster's
// documents it is the embedded release that they are nearest to.
func (c *Catalog) Release() string { return c.orBuiltin().release.name() }

// Verified reports whether [Catalog.Release] was taken from a real server and checked against it.
// The other releases are generated from the module k8s.io/api. It is false too for documents from
// a release that is not embedded.
func (c *Catalog) Verified() bool { return c.orBuiltin().verified }
