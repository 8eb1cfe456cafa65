package openapi

import (
	_ "embed" // the tables
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/schema/table"
)

var (
	//go:embed data/1.33.txt
	table33 string
	//go:embed data/1.34.txt
	table34 string
	//go:embed data/1.35.txt
	table35 string
	//go:embed data/1.36.txt
	table36 string
	//go:embed data/1.37.txt
	table37 string
)

// defaultMinor is the newest release that was checked against a real server.
const defaultMinor = 34

// embedded is oldest first. Nothing of a release is read until it is used.
var embedded = [...]*release{
	{minor: 33, text: table33},
	{minor: 34, text: table34},
	{minor: 35, text: table35},
	{minor: 36, text: table36},
	{minor: 37, text: table37},
}

type release struct {
	minor int
	text  string

	once   sync.Once
	loaded *Catalog
	table  *table.Table
}

// releaseOf returns the embedded release nearest to 1.minor.
func releaseOf(minor int) *release {
	return embedded[min(max(minor-embedded[0].minor, 0), len(embedded)-1)]
}

func (r *release) name() string { return "1." + strconv.Itoa(r.minor) }

func (r *release) catalog() *Catalog {
	r.once.Do(func() {
		r.table = table.Read(r.text)
		r.loaded = &Catalog{door: newDoor(false), release: r, verified: r.table.Verified, builtin: index{}}
		for _, resource := range r.table.Resources {
			r.loaded.builtin.add(newEntry(resource, func() *schema.Kind {
				return resource.Kind(r.table.Type(resource.TypeName), r.minor)
			}))
		}
	})
	return r.loaded
}

// typeNamed returns nil where the release has no such type.
func (r *release) typeNamed(name string) *schema.Type {
	r.catalog()
	return r.table.Type(name)
}

// Builtin returns the built-in kinds of the default release: the newest one that was checked
// against a real server, now 1.34.
func Builtin() *Catalog { return releaseOf(defaultMinor).catalog() }

// Releases returns the names of the embedded Kubernetes releases, oldest first.
func Releases() []string {
	names := make([]string, len(embedded))
	for i, r := range embedded {
		names[i] = r.name()
	}
	return names
}

// Release returns the kinds that a Kubernetes release serves by default. The name is as in "1.35";
// a server's version, such as "v1.35.2-eks-4f1c2", will do too.
func Release(name string) (*Catalog, error) {
	for _, r := range embedded {
		rest, found := strings.CutPrefix(strings.TrimPrefix(name, "v"), r.name())
		if found && (rest == "" || rest[0] == '.' || rest[0] == '+') {
			return r.catalog(), nil
		}
	}
	return nil, fmt.Errorf("no schema of Kubernetes %q is embedded: choose one of %s, or load the cluster's own OpenAPI v3 documents",
		name, strings.Join(Releases(), ", "))
}
