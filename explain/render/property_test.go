package render_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/explain/render"
)

// tokens makes values whose every leaf and every line has a word that occurs nowhere else.
type tokens struct {
	*rand.Rand
	made int
	// most bounds the length of a text or a list.
	most int
}

var token = regexp.MustCompile(`tok\d+z`)

func (g *tokens) word() string {
	g.made++
	return fmt.Sprintf("tok%dz", g.made)
}

func (g *tokens) text(separator string) string {
	words := make([]string, 1+g.IntN(g.most))
	for i := range words {
		words[i] = "key = " + g.word()
	}
	return strings.Join(words, separator)
}

func (g *tokens) value(depth int) any {
	switch kind := g.IntN(6); {
	case kind == 0:
		return g.text("\n")
	case kind == 1:
		return g.text(", ")
	case kind == 2 && depth > 0:
		list := make([]any, 1+g.IntN(5))
		for i := range list {
			list[i] = g.value(depth - 1)
		}
		return list
	case kind >= 3 && depth > 0:
		fields := map[string]any{}
		for range 1 + g.IntN(4) {
			fields[[]string{"a", "b", "c", "d"}[g.IntN(4)]] = g.value(depth - 1)
		}
		if g.IntN(3) == 0 {
			fields["name"] = g.word()
		}
		return fields
	default:
		return g.word()
	}
}

// edited returns a value in which some parts are changed, added, dropped or moved.
func (g *tokens) edited(value any) any {
	if g.IntN(25) == 0 {
		return g.value(1)
	}
	switch value := value.(type) {
	case map[string]any:
		fields := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if g.IntN(10) > 0 {
				fields[key] = g.edited(value[key])
			}
		}
		if g.IntN(5) == 0 {
			fields["new"] = g.value(1)
		}
		return fields
	case []any:
		var list []any
		for _, item := range value {
			if g.IntN(6) > 0 {
				list = append(list, g.edited(item))
			}
		}
		return slices.Insert(list, g.IntN(len(list)+1), g.value(1))
	default:
		return token.ReplaceAllStringFunc(value.(string), func(word string) string {
			return []string{word, word, word, word, word, word, g.word(), word + "\n" + g.word(), ""}[g.IntN(9)]
		})
	}
}

const widgets = `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "widgets.example.com"},
"spec": {"group": "example.com", "scope": "Cluster", "names": {"kind": "Widget", "plural": "widgets"}, "versions": [{"name": "v1",
"served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`

func decoded(t *testing.T, text []byte) *unstructured.Unstructured {
	t.Helper()
	var obj unstructured.Unstructured
	if err := obj.UnmarshalJSON(text); err != nil {
		t.Fatal(err)
	}
	return &obj
}

// planWidget plans the change of a custom resource's spec, which was last applied as it is.
func planWidget(t *testing.T, from, to any) *explain.Report {
	t.Helper()
	widget := func(spec any) *unstructured.Unstructured {
		text, _ := json.Marshal(spec)
		return decoded(t, fmt.Appendf(nil, `{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": %s}`, text))
	}
	live := widget(from)
	last, _ := live.MarshalJSON()
	live.SetAnnotations(map[string]string{"kubectl.kubernetes.io/last-applied-configuration": string(last)})
	report, err := explain.Plan(t.Context(), []*unstructured.Unstructured{live}, manifest.FromObjects(widget(to)),
		explain.Options{CRDs: []*unstructured.Unstructured{decoded(t, []byte(widgets))}, SkipRemedies: true})
	if err != nil || report.Refused() {
		t.Fatalf("%v: %+v", err, report)
	}
	return report
}

func wordsOf(value any) map[string]bool {
	words := map[string]bool{}
	for _, word := range token.FindAllString(fmt.Sprint(value), -1) {
		words[word] = true
	}
	return words
}

var counted = regexp.MustCompile(`and [1-9]\d* more [a-z ]+ \(--show-all\)`)

func TestEachChangeIsShownOrCounted(t *testing.T) {
	whole, cut := 0, 0
	for seed := range uint64(120) {
		g := &tokens{Rand: rand.New(rand.NewPCG(seed, 0)), most: []int{3, 12, 40, 400}[seed%4]}
		from := map[string]any{"a": g.value(3), "b": g.value(2), "c": []any{g.value(2)}}
		to := map[string]any{"a": g.edited(from["a"]), "b": g.edited(from["b"]), "c": g.edited(from["c"])}
		report, before, after := planWidget(t, from, to), wordsOf(from), wordsOf(to)
		missing := func(text string) (words []string) {
			shown := wordsOf(text)
			for _, side := range []map[string]bool{before, after} {
				for word := range side {
					if before[word] != after[word] && !shown[word] {
						words = append(words, word)
					}
				}
			}
			return words
		}
		text := rendered(t, render.Text, report, render.Options{})
		if !counted.MatchString(text) {
			whole++
		} else if cut++; g.most < 10 {
			t.Errorf("seed %d: a small change is cut:\n%s", seed, text)
		}
		for name, text := range map[string]string{
			"text": text, "Markdown": rendered(t, render.Markdown, report, render.Options{}),
		} {
			if lost := missing(text); len(lost) > 0 && !counted.MatchString(text) {
				t.Errorf("seed %d: the %s hides %v, and does not say so:\n%s", seed, name, lost, text)
			}
		}
		for name, text := range map[string]string{
			"text with ShowAll": rendered(t, render.Text, report, render.Options{ShowAll: true}), "diff": rendered(t, render.Diff, report, render.Options{}),
		} {
			if lost := missing(text); len(lost) > 0 || counted.MatchString(text) {
				t.Errorf("seed %d: the %s hides %v:\n%s", seed, name, lost, text)
			}
		}
	}
	if whole < 60 || cut < 5 {
		t.Errorf("%d reports were whole and %d cut: the seeds no longer try both", whole, cut)
	}
}

func TestTheCountOfLinesIsExact(t *testing.T) {
	var from, to []string
	for i := range 20_000 {
		from, to = append(from, fmt.Sprint("line ", i), "}"), append(to, fmt.Sprint("line ", i+i%10/9*100_000), "}")
	}
	a, _ := json.Marshal(strings.Join(from, "\n"))
	b, _ := json.Marshal(strings.Join(to, "\n"))
	text := rendered(t, render.Text, reportOf(object("a", explain.Configured, finding(explain.Declared, ".text", string(a), string(b)))), render.Options{})
	shown := len(regexp.MustCompile(`(?m)^ +[-+] line`).FindAllString(text, -1))
	if want := fmt.Sprintf("and %d more changed lines (--show-all)", 4000-shown); shown == 0 || !strings.Contains(text, want) {
		t.Errorf("want %q in:\n%s", want, text)
	}
}
