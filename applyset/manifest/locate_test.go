package manifest

import (
	"fmt"
	"strings"
	"testing"
)

func TestLocate(t *testing.T) {
	obj := read(t, `apiVersion: v1
kind: Pod
metadata:
  labels: &labels
    example.com/zone: a
    example: b
  finalizers:
  - one
  - two
spec:
  nodeSelector: *labels
  containers:
  - name: a,]
  - name: web
    ports:
    - {containerPort: 53, protocol: UDP}
    - containerPort: 53
    image: old
    image: new
`, Options{}).Objects[0]
	for _, test := range []struct {
		reason, path string
		want         int
	}{
		{"no path is the object", "", 1},
		{"a key with dots", ".metadata.labels.example.com/zone", 5},
		{"a key that starts another", ".metadata.labels.example", 6},
		{"the server's spelling of a key", "metadata.labels[example.com/zone]", 5},
		{"a member of a set", `.metadata.finalizers[="two"]`, 9},
		{"an alias leads to its anchor", ".spec.nodeSelector.example", 6},
		{"a key with punctuation", `.spec.containers[name="a,]"].name`, 13},
		{"the last of two equal keys", "spec.containers[1].image", 19},
		{"a key that is left to its default", `.spec.containers[name="web"].ports[containerPort=53,protocol="TCP"]`, 17},
		{"a missing field gives its parent", `.spec.containers[name="web"].env[name="A"]`, 14},
		{"an index out of range gives the list", "spec.containers[7]", 12},
	} {
		if got := obj.Locate(test.path); got != (Position{"f.yaml", test.want}) {
			t.Errorf("%s: got %v, want line %d", test.reason, got, test.want)
		}
	}
}

func TestLocateInALongList(t *testing.T) {
	const count = longListBytes / 40
	for reason, form := range map[string]struct{ start, item, separator, end string }{
		"YAML": {"apiVersion: v1\nitems:\n", "- kind: A\n  apiVersion: v1\n  metadata: {name: n%d}", "\n", "\nkind: List\n"},
		"JSON": {"{\"apiVersion\": \"v1\",\n\"items\": [\n", "{\"kind\": \"A\",\n\"apiVersion\": \"v1\",\n\"metadata\": {\"name\": \"n%d\"}}", ",\n", "], \"kind\": \"List\"}"},
	} {
		items := make([]string, count)
		for i := range items {
			items[i] = fmt.Sprintf(form.item, i)
		}
		set := read(t, form.start+strings.Join(items, form.separator)+form.end, Options{})
		if len(set.Objects) != count {
			t.Fatalf("%s: got %d objects, %v", reason, len(set.Objects), set.Err())
		}
		if got, want := set.Objects[count-1].Locate(".metadata.name").Line, 2+3*count; got != want {
			t.Errorf("%s: got line %d, want %d", reason, got, want)
		}
	}
}
