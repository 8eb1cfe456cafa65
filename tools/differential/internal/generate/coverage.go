package generate

import (
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
)

// maxTries ends the pursuit of a field that the server will not take.
const maxTries = 25

// coverage tracks which fields of the built-in types were in a step that the server accepted.
type coverage struct {
	hints   hints
	routes  map[*kind][]route
	reached map[string]bool
	tries   map[string]int
}

func newCoverage(h hints, kinds []*kind) *coverage {
	c := &coverage{hints: h, routes: map[*kind][]route{}, reached: map[string]bool{}, tries: map[string]int{}}
	for _, k := range kinds {
		c.explore(k, k.root, nil)
	}
	return c
}

// explore ends because no built-in kind but the CRD has a type that contains itself.
func (c *coverage) explore(k *kind, n *node, from route) {
	for _, at := range c.hints.placesIn(n) {
		to := append(slices.Clone(from), at)
		c.routes[k] = append(c.routes[k], to)
		c.explore(k, n.fields[at.field].leaf(), to)
	}
}

func (r route) end() string { return r[len(r)-1].String() }

func (c *coverage) missing(k *kind, where part) []route {
	var missing []route
	for _, to := range c.routes[k] {
		if end := to.end(); k.holds(where, to[0].field) && !c.reached[end] && c.tries[k.name+end] < maxTries {
			missing = append(missing, to)
		}
	}
	return missing
}

func (c *coverage) tried(k *kind, to route) { c.tries[k.name+to.end()]++ }

func (c *coverage) note(k *kind, where part, content object.Map) {
	for field, value := range content {
		if at := (place{k.root, field}); k.holds(where, field) {
			c.reached[at.String()] = true
			c.hints.walk(value, k.root.child(field), at, func(s spot) {
				if !object.IsEmpty(s.holder[s.key]) || s.schema != nil && len(s.schema.fields) == 0 {
					c.reached[s.at.String()] = true
				}
			})
		}
	}
}

// Coverage counts the settable fields of the chosen built-in kinds' types, each once however many
// kinds have it, and names those that no accepted step has had.
func (g *Generator) Coverage() (total int, missing []string) {
	var all []string
	for _, routes := range g.coverage.routes {
		for _, to := range routes {
			all = append(all, to.end())
		}
	}
	slices.Sort(all)
	all = slices.Compact(all)
	return len(all), slices.DeleteFunc(slices.Clone(all), func(field string) bool { return g.coverage.reached[field] })
}
