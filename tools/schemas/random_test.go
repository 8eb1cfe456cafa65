package schemas

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/kubeapply/kubeapply/internal/schema"
)

// generator makes content that leans on what a trip through Go changes: zeros, empties, nulls,
// unknown fields and other spellings.
type generator struct {
	*rand.Rand
	// spoil puts one value of a random sort in the place of a right one, at about every spoil-th value.
	spoil int
}

func (g generator) pick(values ...any) any { return values[g.IntN(len(values))] }

func (g generator) object(kind *schema.Kind) map[string]any {
	content := g.fields(kind.Root, 0)
	content["apiVersion"], content["kind"] = kind.GVK.ToAPIVersionAndKind()
	return content
}

func (g generator) fields(t *schema.Type, depth int) map[string]any {
	out := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(t.Fields)) {
		if g.IntN(len(t.Fields)+depth) < 4 && depth < 12 {
			out[name] = g.value(t.Fields[name].Type, depth+1)
		}
	}
	if g.IntN(30) == 0 {
		out["Name"] = "the case of a field's name matters"
	}
	return out
}

func (g generator) value(t *schema.Type, depth int) any {
	if g.IntN(15) == 0 {
		return nil
	}
	if g.spoil > 0 && g.IntN(g.spoil) == 0 {
		return g.pick("text", "", "5", "1Gb", "1\n", true, int64(7), int64(1)<<31, 1.5, 1e30, []any{}, []any{int64(1)}, []any{"a"}, map[string]any{})
	}
	switch t.Shape {
	case schema.Struct:
		return g.fields(t, depth)
	case schema.Map:
		out := map[string]any{}
		for _, key := range []string{"a", "example.com/b"}[:g.IntN(3)] {
			out[key] = g.value(t.Elem, depth+1)
		}
		return out
	case schema.List:
		out := make([]any, g.IntN(3))
		for i := range out {
			out[i] = g.value(t.Elem, depth+1)
		}
		return out
	case schema.Any:
		if t.Variant != nil && g.IntN(3) > 0 {
			return g.fields(t.Variant, depth)
		}
		return g.pick(map[string]any{}, map[string]any{"f:a": map[string]any{}, "b": nil, "c": []any{}})
	default:
		return g.scalar(t)
	}
}

func (g generator) scalar(t *schema.Type) any {
	switch t.Shape {
	case schema.Integer:
		return g.pick(int64(0), int64(-3), int64(1)<<31-1)
	case schema.Number:
		return g.pick(int64(0), 0.25, int64(4))
	case schema.Boolean:
		return g.pick(true, false)
	case schema.IntOrString:
		return g.pick(int64(0), int64(80), "", "80", "25%")
	case schema.Quantity:
		return g.pick("0", "0.5", "1000m", "1024Mi", "1.5Gi", " 2 ", "1e3", "12e-1", "0.0000000001", "+1", "100Ei", int64(0), int64(2000), 0.1, 1e21)
	case schema.Time:
		return g.pick("2024-05-06T07:08:09Z", "2024-05-06T07:08:09.75+02:00", "0001-01-01T00:00:00Z")
	case schema.MicroTime:
		return g.pick("2024-05-06T07:08:09.000000Z", "2024-05-06T07:08:09.123456-01:00", "0001-01-01T00:00:00.000000Z")
	case schema.Bytes:
		return g.pick("", "YQ==", "YR==", "YWJj\nZGVm\n")
	default:
		return g.pick("", "text", "<&>")
	}
}
