package manifest

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAppendedOutputsReadAsSeparateOnes(t *testing.T) {
	outputs := []string{
		"apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: ConfigMap\n  metadata:\n    name: a\nkind: List\nmetadata:\n  resourceVersion: \"\"\n",
		"apiVersion: v1\nitems: []\nkind: List\nmetadata:\n  resourceVersion: \"\"\n",
		"apiVersion: v1\ndata:\n  text: |\n    kind: Pod\n    {}\nkind: ConfigMap\nmetadata:\n  name: b\n",
		"aggregationRule: {}\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: c\nrules: []\n",
		byteOrderMark + "kind: Namespace\napiVersion: v1\nmetadata:\n  name: d\n",
		"{\n    \"apiVersion\": \"v1\",\n    \"items\": [{\"apiVersion\": \"v1\", \"kind\": \"Pod\", \"metadata\": {\"name\": \"e\"}}],\n    \"kind\": \"List\"\n}\n",
		"apiVersion: example.com/v1\nitems:\n- pear\nkind: AllowList\nmetadata:\n  name: f\n",
	}
	for _, first := range outputs {
		for _, second := range outputs {
			for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
				want := slices.Concat(read(t, first, Options{Dump: true}).Unstructured(), read(t, second, Options{Dump: true}).Unstructured())
				got := read(t, strings.ReplaceAll(first+second, "\n", lineEnd), Options{Dump: true})
				if diff := cmp.Diff(want, slices.Concat(got.Unstructured())); diff != "" || got.Err() != nil || first != second && len(got.Warnings) > 0 {
					t.Errorf("%s%s\ngave %v, %v\n%s", first, second, got.Err(), got.Warnings, diff)
				}
			}
		}
	}
	var places []string
	for _, obj := range read(t, strings.Join(outputs, ""), Options{Dump: true}).Objects {
		places = append(places, obj.GetName()+strings.TrimPrefix(obj.Position.String(), obj.Position.File))
	}
	if want := []string{"a:3", "b:15", "c:23", "d:29", "e:35", "f:38"}; !slices.Equal(places, want) {
		t.Errorf("got %v, want %v", places, want)
	}
}

func TestAChartsCRDsAreSetApart(t *testing.T) {
	var text string
	for _, document := range [][2]string{
		{"shop/crds/all.yaml", "a"}, {"", "b"}, {"shop/charts/db/crds/db.yaml", "c"},
		{"shop/templates/crds/own.yaml", "d"}, {"", "e"}, {"shop/charts/crds/templates/all.yaml", "f"},
	} {
		if text += "---\n"; document[0] != "" {
			text += sourceComment + document[0] + "\n"
		}
		text += "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + document[1] + "}}\n"
	}
	set := read(t, text, Options{Helm: true})
	var names string
	for _, objects := range [][]Object{set.CRDs, set.Objects} {
		for _, obj := range objects {
			names += obj.GetName()
		}
		names += " "
	}
	if names != "abc def " {
		t.Errorf("got %q, want abc apart from def", names)
	}
}
