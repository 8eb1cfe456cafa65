package applyset_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
)

const (
	namespace  = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}"
	widget     = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {id: 1}}"
	definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
)

func configMap(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\ndata:\n  mode: %s", name, value)
}

func service(ports ...string) string {
	return "apiVersion: v1\nkind: Service\nmetadata:\n  name: dns\nspec:\n  ports:\n  - " + strings.Join(ports, "\n  - ")
}

func read(t testing.TB, documents ...string) *manifest.Set {
	t.Helper()
	set, err := manifest.Read("app.yaml", strings.NewReader("# app\n"+strings.Join(documents, "\n---\n")+"\n"), manifest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// clusterWith returns a cluster to which the documents, if any, were applied.
func clusterWith(t testing.TB, options applyset.Options, documents ...string) *cluster.Cluster {
	t.Helper()
	c := cluster.New(cluster.Options{})
	if len(documents) > 0 {
		if _, err := applyset.Apply(t.Context(), c, read(t, documents...), options); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

// wantResults checks each result's name and action, as in "a created".
func wantResults(t *testing.T, report *applyset.Report, want ...string) {
	t.Helper()
	var got []string
	for _, result := range report.Results {
		got = append(got, result.Key.Name+" "+string(result.Action))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("results (-want +got):\n%s", diff)
	}
}
