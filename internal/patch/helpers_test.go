package patch

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

func kindOf(t testing.TB, name string) *schema.Kind {
	t.Helper()
	kind, err := openapi.Builtin().Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return schema.Of(kind)
}

func jsonOf(t testing.TB, text string) []byte {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func contentOf(t testing.TB, text string) map[string]any {
	t.Helper()
	content, failure := parse(jsonOf(t, text), "the test's text")
	if failure != nil {
		t.Fatal(failure.problem)
	}
	return content
}

func marshal(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// container is a Pod with one container, web, that has these fields.
func container(fields string) string { return `{spec: {containers: [{name: web, ` + fields + `}]}}` }

func failOnPanic(t testing.TB, err error, inputs ...any) {
	t.Helper()
	if err != nil && strings.Contains(err.Error(), Panicked) {
		t.Fatalf("%v\ninputs: %s", err, marshal(inputs))
	}
}

// survives runs a call into strategicpatch or json-patch, and reports whether it neither failed nor panicked.
func survives(call func() error) (ok bool) {
	defer func() { ok = recover() == nil && ok }()
	return call() == nil
}

// generator makes small objects that often agree with each other. It covers each way of merging:
// lists by a string and by a number, sets, atomic lists, retainKeys and replace.
type generator struct {
	*rand.Rand
	// wildness is the chance in 100 that a value is of the wrong sort.
	wildness int
}

func newGenerator(seed uint64, wildness int) generator {
	return generator{rand.New(rand.NewPCG(seed, 1)), wildness}
}

// root has the fields of several real kinds side by side.
func mixedRoot(t testing.TB) *schema.Type {
	pod := kindOf(t, "pod").Root
	return &schema.Type{Shape: schema.Struct, Fields: map[string]*schema.Field{
		"metadata": pod.Fields["metadata"],
		"spec":     pod.Fields["spec"],
		"strategy": kindOf(t, "deployment").Root.Child("spec").Fields["strategy"],
		"selector": kindOf(t, "pdb").Root.Child("spec").Fields["selector"],
	}}
}

func (g generator) object() map[string]any {
	text := func() any { return g.pick("1", "2") }
	labels := func() any { return g.some(fields{"a": text, "b": text}) }
	texts := func() any { return g.items(3, func(i int) any { return fmt.Sprint("t", i) }) }
	keyed := func(key string, size int, rest fields) func() any {
		return func() any {
			return g.items(size, func(i int) any {
				item := g.some(rest)
				if item[key] = fmt.Sprint("k", i); key == "containerPort" {
					item[key] = []int64{80, 443, 9, 1000}[i]
				}
				return item
			})
		}
	}
	nested := func(inner fields) func() any { return func() any { return g.some(inner) } }
	return g.some(fields{
		"metadata": nested(fields{"labels": labels, "finalizers": func() any { return g.items(5, func(i int) any { return fmt.Sprint("f", i) }) }}),
		"strategy": nested(fields{"type": text, "rollingUpdate": nested(fields{"maxSurge": text, "maxUnavailable": text})}),
		"selector": nested(fields{"matchLabels": labels}),
		"spec": nested(fields{
			"volumes":     keyed("name", 3, fields{"emptyDir": nested(fields{"medium": text}), "secret": nested(fields{"secretName": text})}),
			"tolerations": keyed("key", 2, fields{"value": text}),
			"containers": keyed("name", 2, fields{
				"args":  texts,
				"env":   keyed("name", 6, fields{"value": text, "valueFrom": nested(fields{"fieldRef": nested(fields{"fieldPath": text})})}),
				"ports": keyed("containerPort", 4, fields{"name": text}),
			}),
		}),
	})
}

type fields map[string]func() any

func (g generator) pick(values ...any) any { return values[g.IntN(len(values))] }

func (g generator) some(choices fields) map[string]any {
	m := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(choices)) {
		switch roll := g.IntN(20); {
		case roll == 0:
			m[key] = nil
		case roll > 3:
			m[key] = choices[key]()
		}
	}
	return m
}

func (g generator) items(size int, item func(int) any) any {
	list := []any{}
	for _, i := range g.Perm(size) {
		if g.IntN(3) > 0 {
			list = append(list, item(i))
		}
	}
	return list
}

// spoil returns a copy with wrong values, repeated items and stray directives here and there.
func (g generator) spoil(value any) any {
	if g.IntN(100) < g.wildness {
		return g.junk()
	}
	switch value := value.(type) {
	case map[string]any:
		return g.spoilMap(value)
	case []any:
		list := []any{}
		for _, item := range value {
			if list = append(list, g.spoil(item)); g.IntN(100) < g.wildness {
				list = append(list, g.spoil(value[0]))
			}
		}
		return list
	}
	return value
}

func (g generator) spoilMap(value map[string]any) map[string]any {
	m := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(value)) {
		if m[key] = g.spoil(value[key]); g.IntN(100) < g.wildness {
			directive := g.pick(directiveKey, retainKeysKey, orderPrefix+"/"+key, removePrefix+"/"+key).(string)
			m[directive] = g.pick(g.junk(), object.Copy(value[key]))
		}
	}
	return m
}

func (g generator) junk() any {
	return g.pick(nil, "delete", "replace", int64(80), 1.5, true, map[string]any{}, []any{}, []any{nil}, []any{"t1", "t1"},
		[]any{map[string]any{}}, []any{[]any{}}, map[string]any{"name": []any{}}, []any{map[string]any{"name": map[string]any{}}})
}

func (g generator) inputs() Inputs {
	return Inputs{g.spoilMap(g.object()), g.spoilMap(g.object()), g.spoilMap(g.object())}
}
