// Package managertest makes up the writes of several managers to one object, for property tests.
package managertest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Turn is one write.
type Turn struct {
	Manager      string
	Apply, Force bool
	Subresource  string
	// Content is the manifest of an apply, or the whole object after an update.
	Content map[string]any
}

// Game deals turns. Each game uses a few fields and values, so that the managers collide.
type Game struct {
	*rand.Rand
	// odd allows nulls, empty values and duplicates; wide, a list or a map of over a hundred entries.
	odd, wide bool
	updaters  int
	fields    map[*schema.Type][]string
	manifests map[string]map[string]any
	// budget bounds the size of one turn.
	budget int
}

// NewGame starts the game that belongs to a seed.
func NewGame(seed uint64) *Game {
	g := &Game{
		Rand: rand.New(rand.NewPCG(seed, 0)), odd: seed%3 != 0, wide: seed%16 == 5, updaters: 3,
		fields: map[*schema.Type][]string{}, manifests: map[string]map[string]any{},
	}
	if seed%7 == 6 {
		g.updaters = 40
	}
	return g
}

// Chance is true once in n times.
func (g *Game) Chance(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g *Game, from ...T) T { return from[g.IntN(len(from))] }

// Next deals a turn on live, which is nil before the first.
func (g *Game) Next(kind *schema.Kind, live map[string]any) Turn {
	g.budget = 150
	turn := Turn{Apply: g.IntN(g.updaters+6) < 6, Force: g.Chance(2)}
	if live != nil && kind.HasSubresource("status") && g.Chance(8) {
		turn.Subresource = "status"
	}
	if turn.Apply {
		turn.Manager = pick(g, "a", "a", "b", "c <&>", "kubectl")
		base := g.manifests[turn.Manager]
		if base == nil || g.Chance(6) {
			base = g.manifests[pick(g, "a", "b", "client-side")]
		}
		turn.Content = g.object(kind, base)
		g.manifests[turn.Manager] = turn.Content
		return turn
	}
	turn.Manager = pick(g, "a", fmt.Sprint("u", g.IntN(g.updaters)), fmt.Sprint("u", g.IntN(g.updaters)))
	turn.Content = g.object(kind, live)
	metadata := object.Map(turn.Content).Map("metadata")
	if g.Chance(4) {
		g.manifests["client-side"] = object.CopyMap(turn.Content)
		object.Map(g.manifests["client-side"]).Remove("metadata", "annotations", wellknown.LastAppliedAnnotation)
		text, _ := json.Marshal(g.manifests["client-side"]) // normal content always encodes
		metadata.Ensure("annotations")[wellknown.LastAppliedAnnotation] = string(text)
	}
	g.sendEntries(metadata, object.Map(live).List("metadata", "managedFields"))
	return turn
}

// sendEntries puts managedFields in an update: mostly live's or none, at times others.
func (g *Game) sendEntries(metadata object.Map, entries []any) {
	entries, _ = object.Copy(entries).([]any)
	switch n := g.IntN(80); {
	case len(entries) == 0 || n < 38:
		return
	case n == 38:
		entries = pick(g, []any{}, []any{map[string]any{}})
	case n == 39:
		object.AsMap(entries[0])["operation"] = "Merge"
	case n == 40:
		entries = entries[len(entries)/2:]
	case n == 41:
		object.AsMap(entries[0])["manager"] = "b"
	}
	metadata["managedFields"] = entries
}

func (g *Game) object(kind *schema.Kind, base object.Map) map[string]any {
	out := object.Map{"apiVersion": kind.GVK.GroupVersion().String(), "kind": kind.GVK.Kind}
	g.fill(out, kind.Root, base, 0, slices.DeleteFunc(slices.Sorted(maps.Keys(kind.Root.Fields)), func(name string) bool {
		return name == "apiVersion" || name == "kind" || name == "metadata"
	}))
	metadata := out.Ensure("metadata")
	metadata["name"] = "x"
	g.fill(metadata, kind.Root.Child("metadata"), base.Map("metadata"), 1, []string{"annotations", "finalizers", "labels"})
	return out
}

// fill gives out some of the named fields, most of them as base has them.
func (g *Game) fill(out object.Map, t *schema.Type, base object.Map, depth int, names []string) {
	for _, name := range names {
		old, had := base[name]
		switch {
		case had && g.Chance(6+len(names)):
		case had || g.budget > 0 && (len(base) == 0 && !g.Chance(3) || g.Chance(6)):
			out[name] = g.value(t.Child(name), old, depth+1)
		}
	}
}

func (g *Game) value(t *schema.Type, base any, depth int) any {
	g.budget--
	if g.odd && g.Chance(60) {
		return nil
	}
	switch {
	case t == nil || t.Shape == schema.Any:
		if _, isMap := base.(map[string]any); depth < 6 && (isMap != g.Chance(5)) {
			return g.entries(t, object.AsMap(base), depth)
		}
		if base != nil && !g.Chance(5) {
			return object.Copy(base)
		}
		return pick[any](g, "p", int64(1), true, []any{"p"}, []any{})
	case t.Shape == schema.Struct && len(t.Fields) > 0:
		out := object.Map{}
		if depth < 10 {
			g.fill(out, t, object.AsMap(base), depth, g.fieldsOf(t))
		}
		return map[string]any(out)
	case t.Shape == schema.Struct || t.Shape == schema.Map:
		return g.entries(t, object.AsMap(base), depth)
	case t.Shape == schema.List:
		list, _ := base.([]any)
		return g.items(t, list, depth)
	case base != nil && !g.Chance(8):
		return base
	}
	return g.scalar(t, 3)
}

// fieldsOf chooses the fields of a struct that this game uses, with a bias to keyed lists.
func (g *Game) fieldsOf(t *schema.Type) []string {
	if g.fields[t] == nil {
		names := slices.Sorted(maps.Keys(t.Fields))
		g.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		for i, name := range names {
			leads := name == "spec" || name == "template" || name == "containers" || fieldset.Associative(t.Child(name)) && g.Chance(3)
			if (i < 4 || leads) && name != "managedFields" {
				g.fields[t] = append(g.fields[t], name)
			}
		}
	}
	return g.fields[t]
}

func (g *Game) width(depth int) int {
	if g.wide && depth < 7 && g.budget > 0 && g.Chance(4) {
		return 170
	}
	return 4
}

func (g *Game) entries(t *schema.Type, base object.Map, depth int) map[string]any {
	names := slices.Collect(maps.Keys(base))
	for i := range g.width(depth) {
		names = append(names, key(i))
	}
	slices.Sort(names)
	out := object.Map{}
	if len(names) > 100 {
		g.budget += 60
	}
	g.fill(out, t, base, depth, slices.Compact(names))
	return out
}

func (g *Game) items(t *schema.Type, base []any, depth int) any {
	width := g.width(depth)
	var items []any
	for _, item := range base {
		if !g.Chance(4 + len(base)) {
			items = append(items, g.item(t, item, depth, width))
		}
	}
	for n := g.IntN(width); n > 0 && (len(items) == 0 || width > 4 || g.Chance(4)); n-- {
		for range 1 + g.IntN(2) {
			items = slices.Insert(items, g.IntN(len(items)+1), g.item(t, nil, depth+width/100*9, width))
		}
	}
	if g.Chance(5) {
		g.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	}
	if len(items) == 0 && (!g.odd || !g.Chance(6)) {
		items = append(items, g.item(t, nil, depth, width))
	}
	seen, duplicates := map[fieldset.Step]bool{}, g.odd && g.Chance(25)
	out := []any{}
	for i, item := range items {
		if step := fieldset.Item(t, item, i); !seen[step] || duplicates {
			seen[step], out = true, append(out, item)
		}
	}
	return out
}

func (g *Game) item(list *schema.Type, base any, depth, width int) any {
	if list.Topology == schema.Set {
		if base != nil {
			return base
		}
		return g.scalar(list.Elem, 2*width)
	}
	item := g.value(list.Elem, base, depth+1)
	if list.Topology != schema.Keyed {
		return item
	}
	fields := object.Map{}
	maps.Copy(fields, object.AsMap(item))
	for i, name := range list.Keys {
		switch delete(fields, name); {
		case base != nil && object.AsMap(base)[name] == list.Elem.Fields[name].Default && g.Chance(2): // left to its default
		case base != nil:
			fields.Take(object.AsMap(base), name)
		case i == 0 && (list.Elem.Fields[name].Default == nil || !g.Chance(6)):
			fields[name] = g.scalar(list.Elem.Child(name), 2*width)
		case g.Chance(2):
			fields[name] = pick(g, g.scalar(list.Elem.Child(name), 2), list.Elem.Fields[name].Default)
		}
		if fields[name] == nil {
			delete(fields, name)
		}
	}
	return map[string]any(fields)
}

func (g *Game) scalar(t *schema.Type, choices int) any {
	n := g.IntN(choices)
	switch t.Shape {
	case schema.Boolean:
		return n%2 == 0
	case schema.Integer:
		return int64(n) * 600_000
	case schema.Number:
		return float64(n) + 0.5
	default:
		return key(n)
	}
}

// key is the nth string. Some need an escape in fieldsV1, or have dots.
func key(n int) string {
	if odd := [...]string{"p", "example.com/q", `<"é">`}; n < len(odd) {
		return odd[n]
	}
	return fmt.Sprint("k", n)
}
