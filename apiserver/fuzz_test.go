package apiserver_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/internal/httpcases"
	"github.com/kubeapply/kubeapply/internal/patch"
)

// hangingUp is a client that leaves a watch once something has been sent.
type hangingUp struct {
	*httptest.ResponseRecorder
	hangUp context.CancelFunc
}

func (h hangingUp) Flush() { h.hangUp() }

// FuzzHandler sends any request to a cluster that holds some objects. A refusal must be a Status, and
// must leave the objects alone.
func FuzzHandler(f *testing.F) {
	cases, err := httpcases.All()
	if err != nil {
		f.Fatal(err)
	}
	prepared := apiserver.Start(f, apiserver.Options{Stock: true, CRDPaths: []string{"testdata/crds"}})
	cases = append(cases,
		protobufPost(configMapsPath, "v1", "ConfigMap", wireField(1, wireField(1, "p"))+wireField(2, wireField(1, "k")+wireField(2, "v"))),
		httpcases.Case{Send: "POST " + widgetsPath, Body: `{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}}`},
		httpcases.Case{Send: "GET /api/v1/configmaps?watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true"},
		httpcases.Case{Send: "GET /apis/apps/v1/deployments?includeObject=Object", Headers: map[string]string{"Accept": "application/json;as=Table;g=meta.k8s.io;v=v1"}},
		httpcases.Case{Send: "GET /apis", Headers: map[string]string{"Accept": "application/json;as=APIGroupDiscoveryList;g=apidiscovery.k8s.io;v=v2"}},
		httpcases.Case{Send: "GET /openapi/v3/apis/example.com/v1?hash=0"},
		httpcases.Case{Send: "POST /api/v1/namespaces/default/serviceaccounts/default/token", Body: `{"spec": {}}`},
	)
	for _, c := range cases {
		request, err := c.Request("")
		if err != nil {
			f.Fatal(err)
		}
		f.Add(request.Method, request.URL.Path, request.URL.RawQuery, request.Header.Get("Content-Type"), request.Header.Get("Accept"), []byte(c.Body))
		if request.Method == http.MethodPost || request.Method == http.MethodPatch {
			apiserver.Handler(prepared.Cluster()).ServeHTTP(httptest.NewRecorder(), request)
		}
	}
	before := prepared.Cluster().Objects()

	f.Fuzz(func(t *testing.T, method, path, query, contentType, accept string, body []byte) {
		ctx, hangUp := context.WithCancel(t.Context())
		defer hangUp()
		request := httptest.NewRequestWithContext(ctx, http.MethodGet, "/", bytes.NewReader(body))
		request.Method, request.URL.Path, request.URL.RawQuery = method, path, query
		request.Header = http.Header{"Content-Type": {contentType}, "Accept": {accept}}
		c, answer := prepared.Cluster().Fork(), httptest.NewRecorder()
		apiserver.Handler(c).ServeHTTP(hangingUp{answer, hangUp}, request)
		if answer.Code < http.StatusBadRequest {
			return
		}
		var status metav1.Status
		if err := json.Unmarshal(answer.Body.Bytes(), &status); err != nil || status.Kind != "Status" || int(status.Code) != answer.Code ||
			status.Message == "" || strings.Contains(status.Message, patch.Panicked) {
			t.Fatalf("not a refusal: %d %s", answer.Code, answer.Body)
		}
		if method == http.MethodDelete { // that of a collection keeps what it did before the refusal
			return
		}
		if after := c.Objects(); !reflect.DeepEqual(before, after) { // cmp would take most of the time
			t.Fatalf("%s changed the store:\n%s", status.Message, cmp.Diff(before, after))
		}
	})
}
