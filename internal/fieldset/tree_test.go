package fieldset_test

import (
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/kubeapply/kubeapply/internal/fieldmanager/managertest"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
)

func randomPath(random *rand.Rand) fieldpath.Path {
	elements := fieldpath.MakePathOrDie("a", "b.<", 1, fieldpath.KeyByFields("name", "<\"é\n"), fieldpath.KeyByFields("z", 1.5, "a", "x"))
	path := make(fieldpath.Path, 1+random.IntN(3))
	for i := range path {
		path[i] = elements[random.IntN(len(elements))]
	}
	return path
}

func randomSet(random *rand.Rand) *fieldpath.Set {
	set := fieldpath.NewSet()
	for range 1 + random.IntN(12) {
		set.Insert(randomPath(random))
	}
	return set
}

func TestTreesAgreeWithStructuredMergeDiff(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		a, b, path := randomSet(random), randomSet(random), randomPath(random)
		treeA, treeB, steps := fieldset.FromSet(a), fieldset.FromSet(b), fieldset.FromPath(path)
		without := a.RecursiveDifference(fieldpath.NewSet(path))
		for _, test := range []struct {
			name string
			got  fieldset.Tree
			want *fieldpath.Set
		}{
			{"Union", treeA.Union(treeB), a.Union(b)},
			{"Difference", treeA.Difference(treeB), a.Difference(b)},
			{"Without", treeA.Without(steps), without},
			{"Only", treeA.Only(steps), a.Difference(without)},
			{"Disown", treeA.Disown(steps), a.Difference(fieldpath.NewSet(path))},
			{"FromSet, after the others", treeA, a},
		} {
			text, _ := test.want.ToJSON()
			if want, _ := object.ParseJSON(text); !object.Equal(want, map[string]any(test.got)) {
				t.Fatalf("%s of %v with %v or %s: got %v, want %s", test.name, treeA, treeB, steps, test.got, text)
			}
		}
		if set, err := treeA.Set(nil); err != nil || !set.Equals(a) {
			t.Fatalf("Set of %v: got %v and %v", treeA, set, err)
		}
		if treeA.Has(steps) != a.Has(path) || treeA.Covers(treeB) != b.Difference(a).Empty() || !treeA.Union(treeB).Covers(treeB) {
			t.Fatalf("Has or Covers is wrong for %v with %v or %s", treeA, treeB, steps)
		}
	}
}

func TestEntriesTakeTheServersSpelling(t *testing.T) {
	for _, test := range []struct{ reason, given, want string }{
		{"keys are sorted and spaces dropped", `{'k:{"b": 1.0, "a":"x"}': {}}`, `{'k:{"a":"x","b":1}': {}}`},
		{"a lone dot is no dot", `{"f:a": {".": {}}}`, `{"f:a": {}}`},
		{"null is a member", `{"f:a": null}`, `{"f:a": {}}`},
		{"a step of a later release is dropped", `{"f:a": {"x:y": {}}}`, `{"f:a": {}}`},
	} {
		obj := managertest.Parse(t, `metadata: {managedFields: [{operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: `+test.given+`}]}`)
		entries, err := fieldset.Entries(obj.Object)
		if err != nil {
			t.Fatalf("%s: %v", test.reason, err)
		}
		if diff := cmp.Diff(managertest.Parse(t, test.want).Object, map[string]any(entries[0].Fields)); diff != "" {
			t.Errorf("%s: -want +got:\n%s", test.reason, diff)
		}
	}
}
