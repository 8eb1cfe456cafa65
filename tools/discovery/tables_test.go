package discovery

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

const recordedRows = "testdata/rows.txt"

var (
	update = flag.Bool("update", false, "write "+recordedRows+" from the real server")
	// now matches what moves with the clock: a timestamp, and an age of seconds, minutes or years.
	now = regexp.MustCompile(`"\d{4}-[\d-]+T[\d:]+Z"|"\d+s"|"[2-9]m\d*s?"|\b\d+y(\d+d)?\b`)
)

// rows prints each object's table, with the type of every column and cell.
func rows(t *testing.T, s filled) string {
	t.Helper()
	var text strings.Builder
	for _, path := range append(s.paths,
		"/apis/apps/v1/namespaces/shop/deployments/web/scale", "/apis/example.com/v1/namespaces/shop/gadgets/full/scale",
		"/apis/example.com/v1beta1/namespaces/shop/gadgets", "/apis/events.k8s.io/v1/namespaces/shop/events",
		"/apis/autoscaling/v1/namespaces/shop/horizontalpodautoscalers/cpu",
	) {
		table := s.get(t, path, server.JSON+";as=Table;g=meta.k8s.io;v=v1")
		fmt.Fprintln(&text, path)
		for _, row := range table.Maps("rows") {
			for i, column := range table.Maps("columnDefinitions") {
				cell := now.ReplaceAllString(fmt.Sprintf("%#v", row.List("cells")[i]), "TIME")
				fmt.Fprintf(&text, "\t%s (%s): %s\n", column["name"], strings.Join(strings.Fields(fmt.Sprintln(column["type"], column["format"], column["priority"])), " "), cell)
			}
		}
	}
	return text.String()
}

func compareTables(t *testing.T, theirs, ours filled) {
	want := rows(t, theirs)
	if diff := cmp.Diff(want, rows(t, ours)); diff != "" {
		t.Errorf("-real +ours\n%s", diff)
	}
	if *update {
		if err := os.WriteFile(recordedRows, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTablesAreTheRecordedOnes(t *testing.T) {
	got := rows(t, fill(t, apiserver.Start(t, apiserver.Options{}).Config()))
	if diff := cmp.Diff(string(must(os.ReadFile(recordedRows))), got); diff != "" {
		t.Errorf("-recorded +ours\n%s", diff)
	}
}
