package apiserver_test

import (
	"net/http"
	"testing"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/internal/httpcases"
)

func TestAClientThatDeletesInARowIsAheadOfTheControllers(t *testing.T) {
	const shop, maps = "/api/v1/namespaces/shop", "/api/v1/namespaces/shop/configmaps"
	expect := func(code int, send string) httpcases.Case { return httpcases.Case{Send: send, Code: code} }
	create := func(path, name string) httpcases.Case {
		return httpcases.Case{Send: "POST " + path, Body: `{"metadata": {"name": "` + name + `"}}`, Code: http.StatusCreated}
	}
	apply := func(code int, name string) httpcases.Case {
		return httpcases.Case{
			Send: "PATCH " + maps + "/" + name + "?fieldManager=a", Headers: map[string]string{"Content-Type": "application/apply-patch+yaml"},
			Body: "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}", Code: code,
		}
	}
	const ok, missing = http.StatusOK, http.StatusNotFound
	for reason, cases := range map[string][]httpcases.Case{
		"as kubectl delete -f does":        {expect(ok, "DELETE "+maps+"/a"), expect(ok, "DELETE "+maps+"/b"), expect(missing, "GET "+maps+"/b")},
		"an ApplySet then writes its home": {expect(ok, "DELETE "+maps+"/a"), apply(ok, "b"), expect(missing, "GET "+maps+"/b")},
		"an object goes only once":         {expect(ok, "DELETE "+maps+"/a"), expect(missing, "DELETE "+maps+"/a")},
		"what never was is not found":      {expect(missing, "DELETE "+maps+"/c"), apply(missing, "c"), expect(missing, "DELETE "+shop)},
		"a read ends it":                   {expect(missing, "GET "+maps+"/a"), expect(missing, "DELETE "+maps+"/b")},
		"another client is not ahead": {
			{Send: "DELETE " + maps + "/a", Headers: map[string]string{"User-Agent": "other"}, Code: missing}, expect(ok, "DELETE "+maps+"/a"),
		},
	} {
		t.Run(reason, func(t *testing.T) {
			config := apiserver.Start(t, apiserver.Options{Stock: true}).Config()
			expectAnswers(t, config, create("/api/v1/namespaces", "shop"), create(maps, "a"), create(maps, "b"), expect(ok, "DELETE "+shop))
			expectAnswers(t, config, cases...)
		})
	}
}

// A real server deletes them itself, before it answers.
func TestNoClientIsAheadOfAServicesEndpoints(t *testing.T) {
	const root, web = "/api/v1/namespaces/default/", `{"metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}}`
	expectAnswers(t, apiserver.Start(t, apiserver.Options{Stock: true}).Config(),
		httpcases.Case{Send: "POST " + root + "services", Body: web, Code: http.StatusCreated},
		httpcases.Case{Send: "POST " + root + "endpoints", Body: web, Code: http.StatusCreated},
		httpcases.Case{Send: "DELETE " + root + "services/web", Code: http.StatusOK},
		httpcases.Case{Send: "DELETE " + root + "endpoints/web", Code: http.StatusNotFound})
}
