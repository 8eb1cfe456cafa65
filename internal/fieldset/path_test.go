package fieldset_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/internal/fieldmanager/managertest"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

const widget = `
metadata: {labels: {example.com/zone: z, "a[0]": b}}
spec:
  args: [p, q]
  tags: [p, 'say "]"']
  numbers: [1000000]
  parts: [{name: "a,b=c]", color: red}]
  routes: [{port: 1, weight: 10}, {port: 1, host: h, weight: 20}, {port: 2, protocol: UDP, weight: 30}]
  free: {a.b: 1, a: {b: 2}}
`

func setUp(t testing.TB) (*schema.Type, map[string]any) {
	return schema.Of(managertest.Kind(t, "widgets.v1.example.com")).Root, managertest.Parse(t, widget).Object
}

var paths = []struct {
	reason, text, want, wantErr string
	value                       any
}{
	{reason: "dots in a key", text: ".metadata.labels.example.com/zone", value: "z"},
	{reason: "brackets in a key", text: ".metadata.labels.a[0]", value: "b"},
	{reason: "a key as validation spells it", text: "metadata.labels[example.com/zone]", want: ".metadata.labels.example.com/zone", value: "z"},
	{reason: "an atomic list", text: ".spec.args[1]", value: "q"},
	{reason: "a set", text: `.spec.tags[="say \"]\""]`, value: `say "]"`},
	{reason: "a number as the server prints it", text: ".spec.numbers[=1e+06]", want: ".spec.numbers[=1000000]", value: int64(1000000)},
	{reason: "punctuation in a key's value", text: `.spec.parts[name="a,b=c]"].color`, value: "red"},
	{reason: "a default key counts, and an absent one does not", text: `.spec.routes[port=1,protocol="TCP"].weight`, value: int64(10)},
	{reason: "an index becomes keys", text: "spec.routes[2].weight", want: `.spec.routes[port=2,protocol="UDP"].weight`, value: int64(30)},
	{reason: "one key, its quotes eaten by a shell", text: "spec.routes[host=h].weight", want: `.spec.routes[host="h",port=1,protocol="TCP"].weight`, value: int64(20)},
	{reason: "too few keys", text: ".spec.routes[port=1]", want: `.spec.routes[host="h",port=1,protocol="TCP"]`, wantErr: "ambiguous"},
	{reason: "two fields with one spelling", text: ".spec.free.a.b", want: ".spec.free.a.b", wantErr: `write ["spec"]["free"]["a"]["b"] or ["spec"]["free"]["a.b"]`},
	{reason: "brackets settle it", text: `.spec.free["a.b"]`, want: ".spec.free.a.b", value: int64(1)},
	{reason: "the part that exists comes with the error", text: ".spec.args[2]", want: ".spec.args", wantErr: "no such field"},
	{reason: "an open bracket", text: `.spec.parts[name="a`, want: ".spec.parts", wantErr: "no such field"},
}

func TestParse(t *testing.T) {
	root, content := setUp(t)
	for _, test := range paths {
		if test.want == "" {
			test.want = test.text
		}
		path, err := fieldset.Parse(test.text, root, content)
		if path.String() != test.want || (err == nil) != (test.wantErr == "") || !strings.Contains(fmt.Sprint(err), test.wantErr) {
			t.Errorf("%s: got %s and %v", test.reason, path, err)
		}
		if value, _ := path.Value(root, content); err == nil && value != test.value {
			t.Errorf("%s: got the value %v, want %v", test.reason, value, test.value)
		}
	}
}

// FuzzParse holds that a path that parses leads to a value, and that its spelling leads back to it.
func FuzzParse(f *testing.F) {
	root, content := setUp(f)
	for _, test := range paths {
		f.Add(test.text, "")
	}
	f.Add(".a..b", `{"a":{"":{"b":[1]}}}`)
	f.Fuzz(func(t *testing.T, text, document string) {
		var value any = content
		if parsed, err := object.ParseJSON([]byte(document)); err == nil {
			value = parsed
		}
		path, err := fieldset.Parse(text, root, value)
		if _, found := path.Value(root, value); !found {
			t.Fatalf("%q leads to %s, which is not there", text, path)
		}
		if err != nil || path.String() == "." {
			return
		}
		if again, err := fieldset.Parse(path.String(), root, value); !slices.Equal(path, again) && !strings.Contains(fmt.Sprint(err), "ambiguous") {
			t.Errorf("%q parses to %q, and that to %q and %v", text, path, again, err)
		}
	})
}
