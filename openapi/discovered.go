package openapi

import (
	"sync"

	"github.com/kubeapply/kubeapply/internal/schema"
)

// door is embedded under this name so that a Catalog gets no exported field.
type door = schema.Door[*Catalog]

// discover is [schema.Discover]. A cluster may have thousands of kinds, and a plan is about a few, so
// no schema is read before it is used.
func discover(minor int, served []schema.Served) *Catalog {
	nearest := releaseOf(minor)
	known := nearest.catalog()
	c := &Catalog{door: schema.NewDoor(discover, true), release: nearest, verified: minor == nearest.minor && known.verified, builtin: index{}, custom: index{}}
	groups := map[string]bool{}
	for gk := range known.builtin {
		groups[gk.Group] = true
	}
	for _, s := range served {
		e := known.lookup(s.GVK)
		if s.Read != nil {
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
		case groups[s.GVK.Group]:
			c.builtin.add(e)
		default:
			c.custom.add(e)
		}
	}
	return c
}
