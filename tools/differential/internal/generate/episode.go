package generate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/object"
)

// Governed is the name under which episodes are chosen and counted.
const Governed = "governed"

const triesToConfigure = 3

// episode is a namespace of its own, the objects that configure admission there, and cases whose
// writes meet them. themes.yaml says what goes together.
type episode struct {
	g         *Generator
	namespace string
	themes    []object.Map
	// settings are the cases of the objects that configure, the Namespace first. Those from
	// configured on are still to be created.
	settings   []*Case
	configured int
	// uncounted is a quota whose status is to be written next.
	uncounted *Case
	subject   *Case
	turns     int
}

func (g *Generator) newEpisode() *episode {
	e := &episode{g: g, namespace: fmt.Sprint("episode-", g.cases), turns: 45 + g.random.IntN(30)}
	for _, name := range sortedKeys(g.themes) {
		if theme := g.themes.Map(name); g.stock || !theme.Bool("stock") {
			e.themes = append(e.themes, theme)
		}
	}
	g.random.Shuffle(len(e.themes), func(a, b int) { e.themes[a], e.themes[b] = e.themes[b], e.themes[a] })
	e.themes = e.themes[:pick(g.random, []int{1, 2, 2, 3, 3, 4})]

	e.settings = []*Case{e.newCase("Namespace", e.namespace)}
	for _, theme := range e.themes {
		for _, setting := range theme.Strings("settings") {
			if kind, name, _ := strings.Cut(setting, "/"); name == "alpha" || g.chance(50) {
				e.settings = append(e.settings, e.newCase(kind, name))
			}
		}
	}
	return e
}

// newCase gives an object of a kind the traits that the episode's themes have for it.
func (e *episode) newCase(kindName, name string) *Case {
	g := e.g
	usual := g.all[slices.IndexFunc(g.all, func(f *family) bool { return f.versions != nil && f.versions[0].name == kindName })]
	k := *usual.versions[0]
	k.base = object.CopyMap(k.base)
	isSetting := !strings.HasPrefix(name, "subject")
	if !isSetting && len(usual.grown) > 0 && g.chance(25) {
		grown := pick(g.random, usual.grown)
		k = *grown.kind
		k.base = object.CopyMap(grown.content)
	}
	k.base.Ensure("metadata")["name"] = name
	if k.namespaced {
		k.base.Ensure("metadata")["namespace"] = e.namespace
	}
	for _, theme := range e.themes {
		traits := traitsOf(theme, kindName)
		k.traits = append(k.traits, traits...)
		for i, trait := range traits {
			if i == 0 && g.chance(85) || isSetting && i == 0 || g.chance(100/(1+len(traits))) {
				g.addTrait(k.base, trait)
			}
		}
	}
	return g.newCase(&family{name: usual.name, versions: []*kind{&k}}, pick(g.random, []int{1, 1, 1, 2, 3, 5, 8}))
}

// traitsOf gives a Deployment a Pod's traits too, in its template.
func traitsOf(theme object.Map, kind string) []any {
	traits := slices.Clone(theme.List("traits", kind))
	if kind == "Deployment" {
		for _, trait := range theme.List("traits", "Pod") {
			traits = append(traits, content{"spec": content{"template": trait}})
		}
	}
	return traits
}

// Next gives nil when the episode is over.
func (e *episode) Next(read Reader) (*Turn, error) {
	if e.turns == 0 {
		return nil, nil
	}
	e.turns--
	if quota := e.uncounted; quota != nil {
		e.uncounted = nil
		if stored, err := read(quota.family.versions[0].target()); err != nil || stored != nil {
			return e.count(quota, stored), err
		}
	}
	for ; e.configured < len(e.settings); e.configured++ {
		// Nothing can be done without the Namespace.
		if c := e.settings[e.configured]; c.whole.kind == nil && (c.refused < triesToConfigure || e.configured == 0) {
			return e.configure(c, read)
		}
	}
	if e.g.chance(12) {
		return e.configure(pick(e.g.random, e.settings), read)
	}
	for {
		if e.subject != nil && e.subject.refused < maxRefusedInARow {
			if turn, err := e.subject.Next(read); turn != nil || err != nil {
				return turn, err
			}
		}
		kind := pick(e.g.random, pick(e.g.random, e.themes).Strings("subjects"))
		e.subject = e.newCase(kind, fmt.Sprint("subject-", e.turns))
	}
}

// configure takes a turn on a setting. The Namespace is not deleted, since that would end the episode.
func (e *episode) configure(c *Case, read Reader) (*Turn, error) {
	c.refused++
	turn, err := c.next(read)
	for err == nil && c == e.settings[0] && turn.Step.Op == fixtures.Delete {
		turn, err = c.next(read)
	}
	if err != nil {
		return nil, err
	}
	if c.Kind == "ResourceQuota" && (c.whole.kind == nil || e.g.chance(70)) {
		e.uncounted = c
	}
	return then(turn, func() { c.refused = 0 }), nil
}

// count writes a quota's status as its controller would, but with usage that is made up.
func (e *episode) count(c *Case, quota object.Map) *Turn {
	used := content{}
	for _, name := range sortedKeys(quota.Map("spec", "hard")) {
		if e.g.chance(98) {
			used[name] = e.g.oneOf("0", "0", "0", "0", "0", "0", "0", "1")
		}
	}
	status := content{"hard": quota.Get("spec", "hard"), "used": used}
	return &Turn{Accepted: func() {}, Step: fixtures.Step{
		Op: fixtures.Patch, Target: c.family.versions[0].target(), Manager: "controller", Subresource: "status",
		PatchType: "json", Patch: jsonText([]any{content{"op": "add", "path": "/status", "value": status}}),
	}}
}
