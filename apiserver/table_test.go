package apiserver_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"

	"github.com/kubeapply/kubeapply/apiserver"
)

// The cells of each kind are compared with a real server's in tools/discovery.
const (
	asTable       = "application/json;as=Table;v=v1;g=meta.k8s.io,application/json"
	allNamespaces = "/api/v1/namespaces"
)

func TestATableIsPagedAsItsList(t *testing.T) {
	server := apiserver.Start(t, apiserver.Options{})
	var rows []string
	for next, pages := "", 0; next != "" || pages == 0; pages++ {
		page := fetch(t, server, allNamespaces+"?limit=3&continue="+next, "Accept", asTable).json(t)
		if len(page.Maps("columnDefinitions")) != 3 || page.String("metadata", "resourceVersion") == "" {
			t.Fatalf("page %d is %v", pages, page)
		}
		for _, row := range page.Maps("rows") {
			rows = append(rows, fmt.Sprint(pages, row.List("cells")[:2]))
		}
		next = page.String("metadata", "continue")
	}
	if got, want := fmt.Sprint(rows), "[0 [default Active] 0 [kube-node-lease Active] 0 [kube-public Active] 1 [kube-system Active]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARowHasAsMuchOfItsObjectAsWasAskedFor(t *testing.T) {
	server := apiserver.Start(t, apiserver.Options{})
	for include, want := range map[string]string{"": "PartialObjectMetadata", "Metadata": "PartialObjectMetadata", "Object": "Namespace", "None": ""} {
		rows := fetch(t, server, allNamespaces+"/default?includeObject="+include, "Accept", asTable).json(t).Maps("rows")
		if len(rows) != 1 || rows[0].String("object", "kind") != want {
			t.Errorf("includeObject=%s gives %v", include, rows)
		}
	}
	if got := fetch(t, server, allNamespaces+"?includeObject=All", "Accept", asTable); got.code != http.StatusBadRequest {
		t.Errorf("an unknown policy gives %d %s", got.code, got.body)
	}
}

func TestAWatchOfTablesNamesItsColumnsOnce(t *testing.T) {
	client := discovery.NewDiscoveryClientForConfigOrDie(apiserver.Start(t, apiserver.Options{}).Config()).RESTClient()
	stream, err := client.Get().AbsPath(allNamespaces).Param("watch", "true").SetHeader("Accept", asTable).Stream(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	events := json.NewDecoder(stream)
	for i, columns := range []int{3, 0, 0, 0} {
		var event struct{ Object metav1.Table }
		if err := events.Decode(&event); err != nil {
			t.Fatal(err)
		}
		if got := event.Object; len(got.ColumnDefinitions) != columns || len(got.Rows) != 1 || len(got.Rows[0].Cells) != 3 || got.ResourceVersion == "" {
			t.Errorf("event %d is %+v", i, got)
		}
	}
}

func TestADefinitionChoosesItsColumns(t *testing.T) {
	server := apiserver.Start(t, apiserver.Options{CRDPaths: []string{widgetDefinition}})
	titles := func() (names []string) {
		for _, column := range fetch(t, server, "/apis/example.com/v1/widgets", "Accept", asTable).json(t).Maps("columnDefinitions") {
			names = append(names, column.String("name"))
		}
		return names
	}
	if got := fmt.Sprint(titles()); got != "[Name Age]" {
		t.Errorf("without printer columns, got %s", got)
	}
	patchWidgetDefinition(t, server, `[{"op": "add", "path": "/spec/versions/2/additionalPrinterColumns", "value": [{"name": "Size", "type": "integer", "jsonPath": ".spec.size"}]}]`)
	if got := fmt.Sprint(titles()); got != "[Name Size]" {
		t.Errorf("with one, got %s", got)
	}
}
