package managedfields_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/fieldmanager/managertest"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/managedfields"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/ssa"
)

const widget = `
apiVersion: example.com/v1
kind: Widget
metadata:
  name: x
  labels: {example.com/zone: a}
  managedFields:
  - {manager: a, operation: Apply, apiVersion: example.com/v1, fieldsType: FieldsV1, time: "2001-01-01T00:00:00Z", fieldsV1: {
      "f:metadata": {"f:labels": {"f:example.com/zone": {}}},
      "f:spec": {"f:selector": {}, "f:args": {}, "f:limits": {},
        "f:routes": {'k:{"port":80,"protocol":"TCP"}': {".": {}, "f:port": {}}}}}}
  - {manager: u, operation: Update, apiVersion: example.com/v1, fieldsType: FieldsV1, fieldsV1: {
      "f:spec": {"f:limits": {"f:low": {}}, "f:ratio": {}, "f:routes": {'k:{"port":80,"protocol":"TCP"}': {"f:weight": {}}}}}}
spec:
  selector: {k: v}
  args: [a]
  limits: {low: 1, high: 2}
  routes: [{port: 80, protocol: TCP, weight: 5}]
  free: {a.b: 1, a: {b: 2}}
`

const route = `.spec.routes[port=80,protocol="TCP"]`

func setUp(t testing.TB) (*openapi.Kind, *unstructured.Unstructured) {
	return managertest.Kind(t, "widgets.v1.example.com"), managertest.Parse(t, widget)
}

func names(owners []managedfields.Owner) string {
	var managers []string
	for _, owner := range owners {
		managers = append(managers, owner.Manager)
	}
	return strings.Join(managers, " ")
}

func TestOwners(t *testing.T) {
	kind, obj := setUp(t)
	for _, test := range []struct{ reason, path, want, wantErr string }{
		{reason: "dots in a key", path: ".metadata.labels.example.com/zone", want: "a"},
		{reason: "inside an atomic map", path: "spec.selector.k", want: "a"},
		{reason: "inside an atomic list", path: "spec.args[0]", want: "a"},
		{reason: "an empty struct that was applied does not cover its fields", path: ".spec.limits.high"},
		{reason: "an item has the owners of its parts", path: route, want: "a u"},
		{reason: "an item by index", path: "spec.routes[0].weight", want: "u"},
		{reason: "an item by one key", path: "spec.routes[port=80].weight", want: "u"},
		{reason: "a default", path: route + ".protocol"},
		{reason: "owned and not stored", path: ".spec.ratio", want: "u"},
		{reason: "two fields have one spelling", path: ".spec.free.a.b", wantErr: "ambiguous"},
		{reason: "a typo is no unowned field", path: ".spec.sise", wantErr: "no such field under .spec"},
	} {
		for _, kind := range []*openapi.Kind{kind, nil} {
			owners, err := managedfields.Owners(kind, obj, test.path)
			if names(owners) != test.want || (err == nil) != (test.wantErr == "") || !strings.Contains(fmt.Sprint(err), test.wantErr) {
				t.Errorf("%s (with a kind: %t): got %q and %v", test.reason, kind != nil, names(owners), err)
			}
		}
	}
}

func TestFields(t *testing.T) {
	kind, obj := setUp(t)
	want := []string{
		".metadata.labels.example.com/zone a", ".spec.args a", ".spec.free.a.b ", ".spec.free.a.b ", ".spec.limits a", ".spec.limits.high ",
		".spec.limits.low u", ".spec.ratio u", route + ".port a", route + ".protocol ", route + ".weight u", ".spec.selector a",
	}
	for _, kind := range []*openapi.Kind{kind, nil} {
		fields, err := managedfields.Fields(kind, obj, "")
		var got []string
		for _, field := range fields {
			got = append(got, field.Path+" "+names(field.Owners))
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("with a kind: %t: error %v, -want +got:\n%s", kind != nil, err, diff)
		}
	}
}

func TestValuesAtAPattern(t *testing.T) {
	kind, obj := setUp(t)
	for pattern, want := range map[string]string{
		".spec.routes[*].weight": route + ".weight=5",
		"spec.routes[].weight":   route + ".weight=5",
		".spec.routes.weight":    route + ".weight=5",
		".spec.limits[*]":        ".spec.limits.high=2 .spec.limits.low=1",
		".spec.args[*]":          ".spec.args=[a]",
	} {
		for _, kind := range []*openapi.Kind{kind, nil} {
			values, err := managedfields.Values(kind, obj, pattern)
			var got []string
			for _, value := range values {
				got = append(got, fmt.Sprint(value.Path, "=", value.Value))
			}
			if err != nil || strings.Join(got, " ") != want {
				t.Errorf("%s, with a kind: %t: got %q and %v, want %s", pattern, kind != nil, got, err, want)
			}
		}
	}
	if _, err := managedfields.Values(kind, obj, ".spec.routes[*].wieght"); !strings.Contains(fmt.Sprint(err), "weight") {
		t.Errorf("a typo after a wildcard: got %v", err)
	}
}

func TestExtract(t *testing.T) {
	kind, obj := setUp(t)
	for _, test := range []struct{ reason, manager, want string }{
		{"defaults and others' fields stay out", "a", `{metadata: {name: x, labels: {example.com/zone: a}}, spec: {selector: {k: v}, args: [a], limits: {}, routes: [{port: 80}]}}`},
		{"part of an item gets its keys", "u", `{metadata: {name: x}, spec: {limits: {low: 1}, routes: [{port: 80, protocol: TCP, weight: 5}]}}`},
		{"a stranger gets the name alone", "nobody", `{metadata: {name: x}}`},
	} {
		want := managertest.Parse(t, test.want)
		want.SetGroupVersionKind(obj.GroupVersionKind())
		got, err := managedfields.Extract(kind, obj, managedfields.ExtractOptions{Manager: test.manager})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: error %v, -want +got:\n%s", test.reason, err, diff)
		}
	}
	object.Map(obj.Object).Maps("metadata", "managedFields")[0]["apiVersion"] = "example.com/v2"
	if _, err := managedfields.Extract(kind, obj, managedfields.ExtractOptions{Manager: "a"}); !strings.Contains(fmt.Sprint(err), "at that version") {
		t.Errorf("an entry at another version: got %v", err)
	}
}

func TestApplyingWhatWasExtractedChangesNoValue(t *testing.T) {
	kind, _ := setUp(t)
	for seed := uint64(0); seed < 48; seed += 3 { // the games without nulls and duplicates
		game := managertest.NewGame(seed)
		var live *unstructured.Unstructured
		for range 12 {
			turn := game.Next(schema.Of(kind), nil)
			if !turn.Apply {
				continue
			}
			var err error
			if live, err = ssa.Apply(kind, live, &unstructured.Unstructured{Object: turn.Content}, ssa.Options{Manager: turn.Manager, ForceConflicts: true}); err != nil {
				t.Fatal(err)
			}
			manifest, err := managedfields.Extract(kind, live, managedfields.ExtractOptions{Manager: "a"})
			if err != nil {
				t.Fatal(err)
			}
			again, err := ssa.Apply(kind, live, manifest, ssa.Options{Manager: "a"})
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			if diff := cmp.Diff(fieldset.WithEntries(live.Object, nil), fieldset.WithEntries(again.Object, nil)); diff != "" {
				t.Fatalf("seed %d: %s", seed, diff)
			}
		}
	}
}

func TestEdits(t *testing.T) {
	kind, obj := setUp(t)
	type edit = func() (*unstructured.Unstructured, error)
	remove := func(manager string, paths ...string) edit {
		return func() (*unstructured.Unstructured, error) { return managedfields.Remove(kind, obj, manager, paths...) }
	}
	transfer := func(from, to string, paths ...string) edit {
		return func() (*unstructured.Unstructured, error) {
			return managedfields.Transfer(kind, obj, from, to, paths...)
		}
	}
	upgrade := func() (*unstructured.Unstructured, error) { return managedfields.Upgrade(obj, []string{"u"}, "b", "") }
	for _, test := range []struct {
		reason        string
		edit          edit
		want, wantErr string // each entry with its number of paths
	}{
		{reason: "a whole manager", edit: remove("u"), want: "a Apply 6;"},
		{reason: "an item with what is in it", edit: remove("a", route), want: "a Apply 4;u Update 3;"},
		{reason: "an item stays owned without its last field", edit: remove("a", route+".port"), want: "a Apply 5;u Update 3;"},
		{reason: "another's field", edit: remove("a", ".spec.ratio"), wantErr: `"a" does not own this field`},
		{reason: "part of an atomic map", edit: remove("a", ".spec.selector.k"), wantErr: "owned whole"},
		{reason: "into an applier's entry", edit: transfer("u", "a"), want: "a Apply 9;"},
		{reason: "into a new entry", edit: transfer("u", "b", ".spec.ratio", ".spec.limits"), want: "b Apply 2;a Apply 6;u Update 1;"},
		{reason: "to nobody", edit: transfer("u", ""), wantErr: "no name"},
		{reason: "an upgrade keeps the order", edit: upgrade, want: "a Apply 6;b Apply 3;"},
	} {
		edited, err := test.edit()
		if err != nil || test.wantErr != "" {
			if test.wantErr == "" || !strings.Contains(fmt.Sprint(err), test.wantErr) {
				t.Errorf("%s: got error %v, want %q", test.reason, err, test.wantErr)
			}
			continue
		}
		entries, err := managedfields.Decode(edited)
		got := ""
		for _, entry := range entries {
			got += fmt.Sprintf("%s %s %d;", entry.Manager, entry.Operation, len(entry.Paths()))
		}
		if err != nil || got != test.want {
			t.Errorf("%s: got %q and %v, want %q", test.reason, got, err, test.want)
		}
	}
	if diff := cmp.Diff(managertest.Parse(t, widget), obj); diff != "" {
		t.Errorf("the input was changed:\n%s", diff)
	}
}

func TestRemovingTheLastEntrySurvivesAnUpdate(t *testing.T) {
	kind, live := setUp(t)
	live.SetUID("1")
	edited, err := managedfields.Remove(kind, live, "a")
	if err == nil {
		edited, err = managedfields.Remove(kind, edited, "u")
	}
	if err == nil {
		edited, err = ssa.Update(kind, live, edited, ssa.Options{})
	}
	if err != nil || edited.GetManagedFields() != nil {
		t.Errorf("got %v and %v", edited, err)
	}
}

// FuzzEntries holds that what decodes also encodes to the same, and that all else is a typed error.
func FuzzEntries(f *testing.F) {
	kind, obj := setUp(f)
	text, _ := json.Marshal(obj)
	f.Add(text, route+".weight")
	f.Add([]byte(`{"metadata":{"managedFields":[{"operation":"Apply","apiVersion":"v1","fieldsType":"FieldsV1","fieldsV1":{"x:":1,"v:1e3":null,"i:7":{".":1}}}]}}`), "[7]")
	f.Add([]byte(`{"metadata":[]}`), "")
	f.Fuzz(func(t *testing.T, text []byte, path string) {
		content, _ := object.ParseJSON(text)
		obj := &unstructured.Unstructured{Object: object.AsMap(content)}
		typed := func(_ any, err error) {
			if fault := new(openapi.FieldError); err != nil && !errors.As(err, &fault) {
				t.Errorf("an untyped error: %v", err)
			}
		}
		for _, kind := range []*openapi.Kind{kind, nil} {
			typed(managedfields.Owners(kind, obj, path))
			typed(managedfields.Fields(kind, obj, path))
			typed(managedfields.Transfer(kind, obj, "u", "a", path))
		}
		typed(managedfields.Extract(kind, obj, managedfields.ExtractOptions{Manager: "a"}))
		typed(managedfields.Upgrade(obj, []string{"u"}, "a", ""))
		entries, err := managedfields.Decode(obj)
		if typed(nil, err); err != nil || len(entries) != 1 {
			return
		}
		encoded, err := managedfields.Encode(entries)
		if err != nil {
			t.Fatal(err)
		}
		obj.SetManagedFields(encoded)
		if again, err := managedfields.Decode(obj); err != nil || !cmp.Equal(entries[0].Paths(), again[0].Paths()) {
			t.Errorf("got %v and %v, want %v", again, err, entries)
		}
	})
}
