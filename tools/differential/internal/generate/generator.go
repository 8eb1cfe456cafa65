package generate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

// Custom is the name under which custom resources are chosen and counted.
const Custom = "custom"

// family is a kind at all its versions.
type family struct {
	name     string
	versions []*kind
	// grown holds manifests that the server has created, for later cases to start from.
	grown []declared
}

// Generator makes cases. The same seed gives the same ones, as long as the answers are the same.
type Generator struct {
	mutator
	// families are those of all that were chosen.
	all, families []*family
	themes        object.Map
	stock         bool
	// deck holds the families still to come in this round, so that a short run has them all.
	deck     []*family
	metadata *node
	cases    int
}

// New reads the server's kinds. only limits them to some, named as Deployment, Event.events.k8s.io,
// [Custom] or [Governed]. stock says which kind of plane the server is.
func New(ctx context.Context, client *server.Client, seed uint64, only []string, stock bool) (*Generator, error) {
	kinds, err := servedKinds(ctx, client)
	if err != nil {
		return nil, err
	}
	table, err := parseYAML("hints.yaml", hintsYAML)
	if err != nil {
		return nil, err
	}
	themes, err := parseYAML("themes.yaml", themesYAML)
	if err != nil {
		return nil, err
	}
	if err := giveBases(kinds); err != nil {
		return nil, err
	}
	g := &Generator{metadata: kinds[0].root.fields["metadata"], all: familiesOf(kinds), themes: themes.Map("themes"), stock: stock}
	g.maker = maker{random: rand.New(rand.NewPCG(seed, 0)), hints: hints{table}}
	if g.families, err = chosen(g.all, only); err != nil {
		return nil, err
	}
	var covered []*kind
	for _, f := range g.families {
		covered = append(covered, f.versions...)
	}
	g.coverage = newCoverage(g.hints, covered)
	return g, nil
}

func giveBases(kinds []*kind) error {
	bases, err := parseYAML("bases.yaml", basesYAML)
	if err != nil {
		return err
	}
	for _, k := range kinds {
		if k.base = bases.Map(k.apiVersion, k.name); k.base == nil {
			return fmt.Errorf("bases.yaml has no %s of %s, which the server stores", k.name, k.apiVersion)
		}
		k.completeBase()
	}
	return nil
}

func (k *kind) completeBase() {
	k.base["apiVersion"], k.base["kind"] = k.apiVersion, k.name
	if !k.base.Has("metadata", "name") {
		k.base.Ensure("metadata")["name"] = "subject"
	}
}

func familiesOf(kinds []*kind) []*family {
	families := []*family{{name: Custom}, {name: Governed}}
	for _, k := range kinds {
		name := strings.TrimSuffix(k.name+"."+k.group(), ".")
		if i := slices.IndexFunc(families, func(f *family) bool { return f.name == name }); i >= 0 {
			families[i].versions = append(families[i].versions, k)
		} else {
			families = append(families, &family{name: name, versions: []*kind{k}})
		}
	}
	slices.SortFunc(families, func(a, b *family) int { return strings.Compare(a.name, b.name) })
	return families
}

func chosen(families []*family, only []string) ([]*family, error) {
	if len(only) == 0 {
		return families, nil
	}
	var kept []*family
	for _, name := range only {
		before := len(kept)
		for _, f := range families {
			if short, _, _ := strings.Cut(f.name, "."); strings.EqualFold(name, short) || strings.EqualFold(name, f.name) {
				kept = append(kept, f)
			}
		}
		if len(kept) == before {
			return nil, fmt.Errorf("the server stores no kind %q", name)
		}
	}
	return kept, nil
}

// Next starts a case or an episode, and gives the name under which it is counted.
func (g *Generator) Next() (string, Script) {
	if len(g.deck) == 0 {
		g.deal()
	}
	f := g.deck[0]
	g.deck = g.deck[1:]
	g.cases++
	switch f.name {
	case Governed:
		return f.name, g.newEpisode()
	case Custom: // A CRD takes long to be served, so it gets more turns.
		return f.name, g.newCase(&family{name: Custom}, 40+g.random.IntN(30))
	default:
		return f.name, g.newCase(f, 3+g.random.IntN(10))
	}
}

func (g *Generator) newCase(f *family, turns int) *Case {
	return &Case{Kind: f.name, g: g, family: f, declared: map[string]declared{}, turns: turns}
}

// deal gives a kind with many fields more cases in a round.
func (g *Generator) deal() {
	const routesPerCase = 400
	extra := map[string]int{Custom: 1, Governed: 5}
	for _, f := range g.families {
		for range 1 + extra[f.name] + g.routeCount(f)/routesPerCase {
			g.deck = append(g.deck, f)
		}
	}
	g.random.Shuffle(len(g.deck), func(a, b int) { g.deck[a], g.deck[b] = g.deck[b], g.deck[a] })
}

func (g *Generator) routeCount(f *family) (count int) {
	for _, k := range f.versions {
		count += len(g.coverage.routes[k])
	}
	return count
}

// declared is a manifest at one version of a kind.
type declared struct {
	kind    *kind
	content object.Map
}

func (d declared) clone() declared { return declared{d.kind, object.CopyMap(d.content)} }
