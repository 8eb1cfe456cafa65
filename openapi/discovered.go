package openapi

import (
	"sync"

	"github.com/kubeapply/kubeapply/internal/schema"
)

// door is embedded under this name so that a Catalog gets no exported field.
type door = schema.Door[*Catalog]

func newDoor(discovered bool) door { return schema.NewDoor(discover, (*Catalog).listings, discovered) }

// listings is [schema.Listings].
func (c *Catalog) listings() (resources []*schema.Resource) {
	c = c.orBuiltin()
	for _, e := range c.entries() {
		if c.lookup(e.GVK) == e { // a built-in kind hides a custom one of its name
			resources = append(resources, &e.Resource)
		}
	}
	return resources
}

// discover is [schema.Discover]. A cluster may have thousands of kinds, and a plan is about a few, so
// no schema is read before it is used.
func discover(minor int, served []schema.Served) *Catalog {
	nearest := releaseOf(minor)
	known := nearest.catalog()
	c := &Catalog{door: newDoor(true), release: nearest, verified: minor == nearest.minor && known.verified, builtin: index{}, custom: index{}}
	priorities := map[string]int{}
	for gk, versions := range known.builtin {
		priorities[gk.Group] = max(priorities[gk.Group], versions[0].Priority)
	}
	for _, s := range served {
		e := known.lookup(s.GVK)
		priority, isBuiltin := priorities[s.GVK.Group]
		if s.Read != nil {
			s.Remote, s.Priority = true, priority
			e = &entry{s.Resource, sync.OnceValues(func() (*Kind, error) {
				kind, err := s.Read()
				if err != nil {
					return nil, err
				}
				return (*Kind)(schema.NewHandle(kind)), nil
			})}
		}
		switch {
		case e == nil:
		case isBuiltin:
			c.builtin.add(e)
		default:
			c.custom.add(e)
		}
	}
	return c
}
