package snapshot_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/snapshot"
)

// The sample is frozen: every later release must read it. It was saved from a real server by a user of
// one namespace, and then cut to a few API groups and given the keys of the format that it lacked.
func sample(t *testing.T, name string, replacements ...string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.NewReplacer(replacements...).Replace(string(text))
}

func read(t *testing.T, text string, options manifest.Options) *manifest.Set {
	t.Helper()
	set, err := manifest.Read("file", strings.NewReader(text), options)
	if err != nil || set.Err() != nil {
		t.Fatal(err, set.Err())
	}
	return set
}

func dump(t *testing.T, text string) []*unstructured.Unstructured {
	return read(t, text, manifest.Options{Dump: true}).Unstructured()
}

func TestTheFrozenSampleGivesItsPlan(t *testing.T) {
	report, err := explain.Plan(t.Context(), dump(t, sample(t, "v1.json")), read(t, sample(t, "manifests.yaml"), manifest.Options{}), explain.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, o := range report.Objects {
		got = append(got, o.Ref.String()+" "+string(o.Outcome))
	}
	for _, item := range report.Unchecked {
		if strings.Contains(item.Reason, "lacks the right") {
			got = append(got, item.Name)
		}
	}
	want := []string{
		"Widget shop/one configured", "ConfigMap shop/absent created", "Pod shop/lost refused",
		"get:customresourcedefinitions", "get:secrets", "list:mutatingwebhookconfigurations", "list:priorityclasses",
		"list:validatingadmissionpolicybindings", "list:validatingwebhookconfigurations",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSavingLosesNothing(t *testing.T) {
	text := sample(t, "v1.json")
	s, _, err := snapshot.Saved(dump(t, text))
	if err != nil {
		t.Fatal(err)
	}
	var saved bytes.Buffer
	if err := s.Save(&saved); err != nil {
		t.Fatal(err)
	}
	var want, got any
	if json.Unmarshal([]byte(text), &want) != nil || json.Unmarshal(saved.Bytes(), &got) != nil {
		t.Fatal("no JSON")
	}
	if diff := cmp.Diff(want, got); diff != "" || len(s.Added()) != 1 {
		t.Errorf("with %d objects of another cluster:\n%s", len(s.Added()), diff)
	}
}

func TestAFileThatDoesNotFit(t *testing.T) {
	whole, manifests := dump(t, sample(t, "v1.json")), sample(t, "manifests.yaml")
	for _, c := range []struct {
		live            []*unstructured.Unstructured
		manifests, says string
	}{
		{dump(t, sample(t, "v1.json", "saved.kubeapply/v1", "saved.kubeapply/v2")), manifests, "use a newer one"},
		{dump(t, sample(t, "v1.json", `"namespaced":true`, `"namespaced":"yes"`)), manifests, "Overview part-0"},
		{whole[1:], manifests, "the Overview, is missing"},
		{append(whole[:1:1], whole...), manifests, "give only one"},
		{whole, sample(t, "manifests.yaml", "{name: absent}", "{name: other}"), "needs ConfigMap shop/other"},
	} {
		_, err := explain.Plan(t.Context(), c.live, read(t, c.manifests, manifest.Options{}), explain.Options{})
		if err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("want %q, got %v", c.says, err)
		}
	}
}
