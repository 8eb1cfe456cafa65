package manifest

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

var rounds = flag.Int("rounds", 600, "how many generated files TestGeneratedFiles reads")

// A generator makes lists as programs print them, and damages them as people do.
type generator struct{ *rand.Rand }

func (g generator) piece() string {
	pieces := []string{
		"a", "b", "web", "some more words", " ", "  ", "\n", "\n\n", "\n  ", "\n- ", ":", ": ", "-", "- ", "#", " #", "'", `"`, `\`,
		"é", "1", "0", ".", "e", "_", "on", "null", "|", "|-", ">", "{", "}", "[", "]", ",", "?", "!", "! ", "&a ", "*a", "<<", "<<: *a\n",
		"\t", "\r", "---", "\n---\n", "\n...\n", "%", "\ufeff", "\u2028", `k:{"name":"x"}`, "items:\n",
	}
	if g.IntN(2) == 0 {
		pieces = pieces[:5]
	}
	return pieces[g.IntN(len(pieces))]
}

func (g generator) text(most int) string {
	var text strings.Builder
	for range 1 + g.IntN(most) {
		text.WriteString(g.piece())
	}
	return text.String()
}

func (g generator) value(depth int) any {
	switch choice := g.IntN(4 + 2*depth); {
	case choice < 2:
		return g.text(3)
	case choice == 2:
		return strings.Repeat("long words ", g.IntN(12)) + g.text(4)
	case choice == 3:
		return []any{nil, true, 5, 1.5}[g.IntN(4)]
	case choice%2 == 0:
		m := map[string]any{}
		for range g.IntN(4) {
			m[g.text(2)] = g.value(depth - 1)
		}
		return m
	default:
		list := []any{}
		for range g.IntN(3) {
			list = append(list, g.value(depth-1))
		}
		return list
	}
}

func (g generator) file() []byte {
	var items []any
	for range 1 + g.IntN(2) {
		items = append(items, map[string]any{"apiVersion": "v1", "kind": "A", "spec": g.value(3)})
	}
	list := map[string]any{"apiVersion": "v1", "kind": "List", "items": items}
	data, err := yaml.Marshal(list)
	if err != nil || g.IntN(8) == 0 {
		data, _ = json.MarshalIndent(list, "", " ")
	}
	for range g.IntN(3) {
		at := g.IntN(len(data))
		data = slices.Replace(data, at, at+g.IntN(2), []byte(g.piece())...)
	}
	return data
}

func TestGeneratedFiles(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 2))}
	for range *rounds {
		data := g.file()
		t.Run("", func(t *testing.T) {
			checkAgainstKubectl(t, data)
			checkListInParts(t, data)
		})
	}
}
