package patch

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/schema"
)

func FuzzApply(f *testing.F) {
	kind := &schema.Kind{Root: mixedRoot(f)}
	for seed := range uint64(8) {
		in := newGenerator(seed, int(seed%3)).inputs()
		data, _ := upstreamDiff(kind.Root, in, true)
		f.Add([]byte(marshal(in.Live)), data)
	}
	f.Add([]byte(`{"a":[null,{"b":1}]}`), []byte(`[{"op":"test","path":"/a/0"},{"op":"copy","from":"/a","path":"/a/-"},{"op":"move","from":"/a/1","path":"/c"}]`))
	f.Fuzz(func(t *testing.T, document, data []byte) {
		live, failure := parse(document, "")
		if failure != nil {
			return
		}
		before := marshal(live)
		for _, patchType := range []types.PatchType{types.StrategicMergePatchType, types.MergePatchType, types.JSONPatchType} {
			_, err := Apply(kind, live, patchType, data)
			if failOnPanic(t, err); marshal(live) != before {
				t.Fatalf("a patch of type %s changed its input", patchType)
			}
		}
		patch, _ := parse(data, "")
		if merged, ok := fastMerge(kind.Root, live, patch); ok {
			if want := upstreamMerge(kind.Root, live, patch); marshal(merged) != string(want) {
				t.Fatalf("the fast path gives %s, and strategicpatch %s", marshal(merged), want)
			}
		}
	})
}

func FuzzDiff(f *testing.F) {
	kind := &schema.Kind{Root: mixedRoot(f)}
	for seed := range uint64(8) {
		in := newGenerator(seed, int(seed%3)).inputs()
		f.Add([]byte(marshal(in.Original)), []byte(marshal(in.Live)), []byte(marshal(in.Desired)))
	}
	f.Fuzz(func(t *testing.T, original, live, desired []byte) {
		read := func(data []byte) map[string]any {
			content, failure := parse(data, "")
			if failure != nil {
				t.Skip()
			}
			return content
		}
		in := Inputs{read(original), read(live), read(desired)}
		got, err := Strategic(kind, in, true)
		failOnPanic(t, err)
		if _, ok := fastThreeWay(kind.Root, in.Original, in.Live, in.Desired); ok {
			if want, _ := upstreamDiff(kind.Root, in, true); string(got) != string(want) {
				t.Fatalf("the fast path gives %s, and strategicpatch %s", got, want)
			}
		}
		_, err = Strategic(kind, in, false)
		failOnPanic(t, err)
		_, err = Merge(in)
		failOnPanic(t, err)
	})
}
