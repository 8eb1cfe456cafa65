package apiserver_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/httpcases"
)

const widgetsPath = "/apis/example.com/v1/namespaces/default/widgets"

func fileHolding(t *testing.T, text string) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "objects.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return []string{path}
}

func widgetsText(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("testdata/crds/widgets.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestOptions(t *testing.T) {
	t.Parallel()
	dump := fileHolding(t, `
apiVersion: v1
kind: List
items:
- apiVersion: example.com/v1
  kind: Widget
  metadata:
    name: old
    namespace: default
    uid: from-the-dump
    resourceVersion: "700"
    managedFields: [{manager: helm, operation: Update, apiVersion: example.com/v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {}}}]
  spec: {size: 2}
  status: {ready: true}
`)
	olderDefinition := strings.NewReplacer("default: 1", "default: 9", "metadata:", `metadata:
  managedFields: [{manager: helm, operation: Update, apiVersion: apiextensions.k8s.io/v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {}}}]`).Replace(widgetsText(t))
	const account = "GET /api/v1/namespaces/default/serviceaccounts/default"
	tests := map[string]struct {
		options apiserver.Options
		shows   httpcases.Case
	}{
		"bare":                     {apiserver.Options{}, httpcases.Case{Send: account, Code: http.StatusNotFound}},
		"stock":                    {apiserver.Options{Stock: true}, httpcases.Case{Send: account, Code: http.StatusOK}},
		"the server's own objects": {apiserver.Options{}, httpcases.Case{Send: "GET /api/v1/namespaces/default/services/kubernetes", Code: http.StatusOK}},
		"a release":                {apiserver.Options{Release: "1.33"}, httpcases.Case{Send: "GET /version", Code: http.StatusOK, Has: map[string]any{"minor": "33"}}},
		"a folder of CRDs, beside a kustomization": {
			apiserver.Options{CRDPaths: []string{"testdata/crds"}},
			httpcases.Case{
				Send: "POST " + widgetsPath, Body: `{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {}}`,
				Code: http.StatusCreated, Has: map[string]any{"spec": map[string]any{"size": 1.0}},
			},
		},
		"a CRD given twice": {
			apiserver.Options{CRDPaths: []string{"testdata/crds", "testdata/crds/widgets.yaml"}},
			httpcases.Case{Send: "GET " + widgetsPath, Code: http.StatusOK},
		},
		"a folder's CRD wins over a dump's": {
			apiserver.Options{DumpPaths: fileHolding(t, olderDefinition), CRDPaths: []string{"testdata/crds"}},
			httpcases.Case{
				Send: "POST " + widgetsPath, Body: `{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {}}`,
				Code: http.StatusCreated, Has: map[string]any{"spec": map[string]any{"size": 1.0}},
			},
		},
		"a dump whose CRD comes from a folder": {
			apiserver.Options{DumpPaths: dump, CRDPaths: []string{"testdata/crds"}},
			httpcases.Case{Send: "GET " + widgetsPath + "/old", Code: http.StatusOK, Has: map[string]any{
				"metadata": map[string]any{"uid": "from-the-dump", "resourceVersion": "700"}, "status": map[string]any{"ready": true},
			}},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var warnings []string
			server, err := apiserver.New(cluster.WithWarnings(t.Context(), func(text string) { warnings = append(warnings, text) }), test.options)
			if err != nil {
				t.Fatal(err)
			}
			defer server.Close()
			if len(warnings) > 0 {
				t.Errorf("warned of %q", warnings)
			}
			expectAnswers(t, server.Config(), test.shows)
		})
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	t.Parallel()
	misnamed := fileHolding(t, strings.Replace(widgetsText(t), "widgets.example.com", "widget", 1))
	tests := []struct {
		options apiserver.Options
		says    []string
	}{
		{apiserver.Options{Release: "1.2"}, []string{"1.2", "1.34"}},
		{apiserver.Options{CRDPaths: []string{"testdata/none"}}, []string{"CRDPaths", "testdata/none"}},
		{apiserver.Options{CRDPaths: []string{"testdata/crds/kustomization.yaml"}}, []string{"no CustomResourceDefinition"}},
		{apiserver.Options{CRDPaths: misnamed}, []string{"objects.yaml:1", "metadata.name"}},
		{apiserver.Options{CRDPaths: fileHolding(t, widgetsText(t)+"---\na: [")}, []string{"objects.yaml"}},
		{apiserver.Options{DumpPaths: fileHolding(t, "a: [")}, []string{"DumpPaths", "objects.yaml"}},
		{apiserver.Options{Cluster: cluster.New(cluster.Options{}), Stock: true}, []string{"cluster.New"}},
		{apiserver.Options{Cluster: &cluster.Cluster{}}, []string{"not made by cluster.New"}},
	}
	for _, test := range tests {
		_, err := apiserver.New(t.Context(), test.options)
		if err == nil || slices.ContainsFunc(test.says, func(words string) bool { return !strings.Contains(err.Error(), words) }) {
			t.Errorf("%+v: got %v, want an error with %q", test.options, err, test.says)
		}
	}
}

func TestForksSeeOnlyTheirOwnWrites(t *testing.T) {
	t.Parallel()
	prepared := apiserver.Start(t, apiserver.Options{CRDPaths: []string{"testdata/crds"}})
	createConfigMap(t, configMapsOn(prepared), "common")
	expectNames := func(t *testing.T, server *apiserver.Server, want ...string) {
		t.Helper()
		list, err := configMapsOn(server).List(t.Context(), metav1.ListOptions{})
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		for _, item := range list.Items {
			names = append(names, item.Name)
		}
		if !slices.Equal(names, want) {
			t.Errorf("got %q, want %q", names, want)
		}
	}
	t.Run("forks", func(t *testing.T) {
		for i := range 8 {
			own := fmt.Sprint("own-", i)
			t.Run(own, func(t *testing.T) {
				t.Parallel()
				fork := prepared.Fork(t)
				createConfigMap(t, configMapsOn(fork), own)
				expectNames(t, fork, "common", own)
				expectAnswers(t, fork.Config(), httpcases.Case{Send: "GET " + widgetsPath, Code: http.StatusOK})
			})
		}
	})
	expectNames(t, prepared, "common")
}

func TestTheKubeconfigLeadsToTheServer(t *testing.T) {
	t.Parallel()
	config, err := clientcmd.RESTConfigFromKubeConfig(apiserver.Start(t, apiserver.Options{}).Kubeconfig())
	if err != nil {
		t.Fatal(err)
	}
	expectAnswers(t, config, httpcases.Case{Send: "GET /readyz", Code: http.StatusOK, Says: "ok"})
}

func TestAServerStopsWithItsTest(t *testing.T) {
	t.Parallel()
	var server *apiserver.Server
	t.Run("the test", func(t *testing.T) {
		server = apiserver.Start(t, apiserver.Options{})
		createConfigMap(t, configMapsOn(server), "kept")
	})
	if _, err := configMapsOn(server).Get(t.Context(), "kept", metav1.GetOptions{}); err == nil {
		t.Error("the server still answers")
	}
	server.Close() // a second time
	expectAnswers(t, server.Fork(t).Config(), httpcases.Case{Why: "the cluster outlives it", Send: "GET " + configMapsPath + "/kept", Code: http.StatusOK})
}
