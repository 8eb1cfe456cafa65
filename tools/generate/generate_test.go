package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/schema/table"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

var dataDir = filepath.Join("..", "..", "openapi", "data")

func embeddedTable(t *testing.T, release string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dataDir, release+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func mustTable(t *testing.T, r *release) string {
	t.Helper()
	text, err := r.table()
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// diffBelowHeader leaves out the two lines that say where a table came from.
func diffBelowHeader(want, got string) string {
	return cmp.Diff(strings.Split(want, "\n")[2:], strings.Split(got, "\n")[2:])
}

func TestAgainstServer(t *testing.T) {
	served, err := fromServer(t.Context(), controlplane.ForTest(t).Config())
	if err != nil {
		t.Fatal(err)
	}
	want := mustTable(t, served)

	t.Run("the embedded table is the server's", func(t *testing.T) {
		if diff := diffBelowHeader(want, embeddedTable(t, served.header.Release)); diff != "" {
			t.Errorf("-server +embedded:\n%s", diff)
		}
	})

	t.Run("the module route gives the server's table", func(t *testing.T) {
		releases := openapi.Releases()
		at := slices.Index(releases, served.header.Release)
		if at < 1 || testing.Short() {
			t.Skip("the route starts from an earlier release, and builds k8s.io/api")
		}
		earlier := table.Read(embeddedTable(t, releases[at-1])).Resources
		generated, err := fromModules(t.Context(), strings.Replace(served.header.Source, "v1.", "v0.", 1), earlier)
		if err != nil {
			t.Fatal(err)
		}
		// The route's one known gap: nothing but a server knows the short names and categories of a
		// new kind, and the priority of a new group.
		for i, r := range served.resources {
			if !slices.ContainsFunc(earlier, func(e schema.Resource) bool { return e.GVK == r.GVK }) {
				served.resources[i].ShortNames, served.resources[i].Categories = nil, nil
			}
			if !slices.ContainsFunc(earlier, func(e schema.Resource) bool { return e.GVK.Group == r.GVK.Group }) {
				served.resources[i].Priority = 0
			}
		}
		if diff := diffBelowHeader(mustTable(t, served), mustTable(t, generated)); diff != "" {
			t.Errorf("-server +modules:\n%s", diff)
		}
	})
}

func TestEmbeddedTablesAreGenerated(t *testing.T) {
	if os.Getenv(controlplane.AssetsVariable) == "" || testing.Short() {
		t.Skipf("it downloads and builds three releases of k8s.io/api, so it runs with the other slow tests: set %s", controlplane.AssetsVariable)
	}
	newest, err := newestVerified(dataDir)
	if err != nil {
		t.Fatal(err)
	}
	for _, version := range moduleVersions {
		t.Run(version, func(t *testing.T) {
			generated, err := fromModules(t.Context(), version, newest.Resources)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(mustTable(t, generated), embeddedTable(t, generated.header.Release)); diff != "" {
				t.Errorf("-generated +embedded:\n%s", diff)
			}
		})
	}
}
