package patch

import (
	"encoding/json"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

const rounds = 600

func upstreamDiff(root *schema.Type, in Inputs, overwrite bool) (data []byte, ok bool) {
	ok = survives(func() (err error) {
		data, err = strategicpatch.CreateThreeWayMergePatch([]byte(marshal(in.Original)), []byte(marshal(in.Desired)), []byte(marshal(in.Live)), patchMeta{root}, overwrite)
		return err
	})
	return data, ok
}

// upstreamMerge gives nil where strategicpatch fails.
func upstreamMerge(root *schema.Type, live, patch map[string]any) (data []byte) {
	survives(func() (err error) {
		data, err = strategicpatch.StrategicMergePatchUsingLookupPatchMeta([]byte(marshal(live)), []byte(marshal(patch)), patchMeta{root})
		return err
	})
	return data
}

func TestFastDiffEqualsStrategicpatch(t *testing.T) {
	root := mixedRoot(t)
	for _, wildness := range []int{0, 1} {
		taken := 0
		for seed := range uint64(rounds) {
			in := newGenerator(seed, wildness).inputs()
			before := marshal(in)
			patch, ok := fastThreeWay(root, in.Original, in.Live, in.Desired)
			if marshal(in) != before {
				t.Fatalf("seed %d: the inputs were changed", seed)
			}
			if !ok {
				continue
			}
			taken++
			got, _ := encode(patch)
			if want, _ := upstreamDiff(root, in, true); string(got[0]) != string(want) {
				t.Fatalf("seed %d, wildness %d:\n got %s\nwant %s\nfrom %s", seed, wildness, got[0], want, before)
			}
		}
		if wildness == 0 && taken < rounds || taken < rounds/4 {
			t.Errorf("wildness %d: the fast path took only %d of %d", wildness, taken, rounds)
		}
	}
}

func TestFastMergeEqualsStrategicpatch(t *testing.T) {
	root := mixedRoot(t)
	patches := map[string]func(generator, Inputs) map[string]any{
		"a whole object": func(_ generator, in Inputs) map[string]any { return in.Desired },
		"kubectl's patch": func(_ generator, in Inputs) map[string]any {
			data, _ := upstreamDiff(root, in, true)
			patch, _ := parse(data, "")
			return patch
		},
		"kubectl's patch for another object, spoilt": func(g generator, _ Inputs) map[string]any {
			data, _ := upstreamDiff(root, Inputs{g.object(), g.object(), g.object()}, true)
			patch, _ := parse(data, "")
			return generator{g.Rand, 1}.spoilMap(patch)
		},
	}
	for name, makePatch := range patches {
		taken := 0
		for seed := range uint64(rounds) {
			g := newGenerator(seed, 0)
			in := g.inputs()
			patch := makePatch(g, in)
			before := marshal([]any{in.Live, patch})
			merged, ok := fastMerge(root, in.Live, patch)
			if marshal([]any{in.Live, patch}) != before {
				t.Fatalf("%s, seed %d: the inputs were changed", name, seed)
			}
			if !ok {
				continue
			}
			taken++
			if want := upstreamMerge(root, in.Live, patch); marshal(merged) != string(want) {
				t.Fatalf("%s, seed %d:\n got %s\nwant %s\nfrom %s", name, seed, marshal(merged), want, before)
			}
		}
		if t.Logf("%s: the fast path took %d of %d", name, taken, rounds); taken < rounds/4 {
			t.Errorf("%s: too few to show anything", name)
		}
	}
}

// With overwrite off, strategicpatch's verdict stands, and a refusal names a field.
func TestOverwriteOffEqualsStrategicpatch(t *testing.T) {
	kind := &schema.Kind{Root: mixedRoot(t)}
	accepted := 0
	for seed := range uint64(rounds) {
		g := newGenerator(seed, 0)
		in := g.inputs()
		// Drift in one part only, or nearly every round would be refused.
		part := g.pick("metadata", "strategy", "selector", "spec").(string)
		drifted := in.Live[part]
		in.Live = object.CopyMap(in.Original)
		in.Live[part] = drifted
		want, ok := upstreamDiff(kind.Root, in, false)
		got, err := Strategic(kind, in, false)
		if ok != (err == nil) || string(got) != string(want) {
			t.Fatalf("seed %d:\n got %s, %v\nwant %s\nfrom %s", seed, got, err, want, marshal(in))
		}
		if ok {
			accepted++
		} else if field, _ := err.(*object.FieldError); field.Path == "" { //nolint:errorlint // Strategic does not wrap it
			t.Fatalf("seed %d: %v names no field", seed, err)
		}
	}
	if accepted < rounds/10 || accepted > rounds*9/10 {
		t.Errorf("%d of %d were accepted: too one-sided to show anything", accepted, rounds)
	}
}

func TestSpoiltInputNeverPanics(t *testing.T) {
	kind := &schema.Kind{Root: mixedRoot(t)}
	for seed := range uint64(2 * rounds) {
		in := newGenerator(seed, 1+int(seed%6)).inputs()
		for _, overwrite := range []bool{true, false} {
			_, err := Strategic(kind, in, overwrite)
			failOnPanic(t, err, in)
		}
		_, err := Merge(in)
		failOnPanic(t, err, in)
		data, _ := json.Marshal(in.Desired)
		for _, patchType := range []types.PatchType{types.StrategicMergePatchType, types.MergePatchType} {
			_, err := Apply(kind, in.Live, patchType, data)
			failOnPanic(t, err, in.Live, in.Desired)
		}
	}
}
