package apiserver_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"k8s.io/client-go/kubernetes"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/httpcases"
)

func TestItAnswersAsARealServerDoes(t *testing.T) {
	t.Parallel()
	cases, err := httpcases.All()
	if err != nil {
		t.Fatal(err)
	}
	expectAnswers(t, apiserver.Start(t, apiserver.Options{}).Config(), cases...)
}

// Each kind's rules get the emptiest bodies, which the fuzzer would take long to send to all of them.
func TestNoResourceFailsOnAnEmptyObject(t *testing.T) {
	t.Parallel()
	server := apiserver.Start(t, apiserver.Options{Stock: true, CRDPaths: []string{"testdata/crds"}})
	_, lists, err := kubernetes.NewForConfigOrDie(server.Config()).Discovery().ServerGroupsAndResources()
	if err != nil || len(lists) == 0 {
		t.Fatal(lists, err)
	}
	handler := apiserver.Handler(server.Cluster())
	for _, list := range lists {
		for _, resource := range list.APIResources {
			collection := "/apis/" + list.GroupVersion
			if list.GroupVersion == "v1" {
				collection = "/api/v1"
			}
			if resource.Namespaced {
				collection += "/namespaces/default"
			}
			plural, subresource, _ := strings.Cut(resource.Name, "/")
			for _, target := range []string{path.Join(collection, plural), path.Join(collection, plural, "a", subresource)} {
				for _, method := range []string{http.MethodPost, http.MethodGet, http.MethodPut, http.MethodDelete} {
					for _, body := range []string{"", "null", "{}", `{"metadata": {"name": "a"}, "spec": null}`} {
						answer := httptest.NewRecorder()
						if handler.ServeHTTP(answer, httptest.NewRequest(method, target, strings.NewReader(body))); strings.Contains(answer.Body.String(), `"InternalError"`) {
							t.Errorf("%s %s with %q: %s", method, target, body, answer.Body)
						}
					}
				}
			}
		}
	}
}

func TestWhatIsNotServedSaysSo(t *testing.T) {
	t.Parallel()
	const pod = "/api/v1/namespaces/default/pods/web"
	cases := []httpcases.Case{
		{Send: "GET " + pod + "/log", Says: "logs are not served"},
		{Send: "POST " + pod + "/exec?command=sh", Says: "exec is not served"},
		{Send: "GET " + pod + "/attach", Says: "attach is not served"},
		{Send: "GET " + pod + "/portforward", Says: "portforward is not served"},
		{Send: "GET /api/v1/namespaces/default/services/web/proxy/metrics", Says: "proxy is not served"},
		{Send: "POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews", Body: "{}", Says: "authorization is not served"},
		{Send: "POST /apis/authorization.k8s.io/v1/namespaces/default/localsubjectaccessreviews", Body: "{}", Says: "authorization is not served"},
		{Send: "POST /apis/authentication.k8s.io/v1/tokenreviews", Body: "{}", Says: "authentication is not served"},
		{Send: "GET " + pod, Headers: map[string]string{"Impersonate-User": "guest"}, Says: "no user can be impersonated"},
		{Send: "GET /openid/v1/jwks", Says: "/openid is not served"},
		{Send: "GET " + configMapsPath + "?watch=1", Headers: map[string]string{"Upgrade": "websocket"}, Says: "WebSocket is not served"},
	}
	for i := range cases {
		cases[i].Code, cases[i].Has = http.StatusNotImplemented, map[string]any{"kind": "Status", "status": "Failure"}
	}
	config := apiserver.Start(t, apiserver.Options{}).Config()
	config.NextProtos = []string{"http/1.1"} // HTTP/2 has no Upgrade
	expectAnswers(t, config, cases...)
}

func TestAVersionThatNeedsAWebhookIsRefused(t *testing.T) {
	t.Parallel()
	const anything = `schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
	expectAnswers(t, apiserver.Start(t, apiserver.Options{}).Config(),
		httpcases.Case{
			Send: "POST /apis/apiextensions.k8s.io/v1/customresourcedefinitions", Headers: map[string]string{"Content-Type": "application/yaml"},
			Body: `{metadata: {name: gears.example.com}, spec: {group: example.com, scope: Cluster, names: {kind: Gear, plural: gears},
			  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: default, name: hook}}}},
			  versions: [{name: v1, served: true, storage: true, ` + anything + `}, {name: v2, served: true, storage: false, ` + anything + `}]}}`,
			Code: http.StatusCreated,
		},
		httpcases.Case{Send: "GET /apis/example.com/v1/gears", Code: http.StatusOK},
		httpcases.Case{Send: "GET /apis/example.com/v2/gears", Code: http.StatusNotImplemented, Says: "conversion webhooks are not served"},
	)
}

func TestAHookReachesTheClient(t *testing.T) {
	t.Parallel()
	hook := func(_ context.Context, admission *cluster.Admission) error {
		if admission.Object.GetName() == "crash" {
			panic("out of range")
		}
		return errors.New("not on a Friday")
	}
	server := apiserver.Start(t, apiserver.Options{Cluster: cluster.New(cluster.Options{Validating: []cluster.Hook{hook}})})
	expectAnswers(t, server.Config(),
		httpcases.Case{Send: "POST " + configMapsPath, Body: `{"metadata": {"name": "crash"}}`, Code: http.StatusInternalServerError, Says: "out of range"},
		httpcases.Case{Send: "POST " + configMapsPath, Body: `{"metadata": {"name": "a"}}`, Code: http.StatusForbidden, Says: "not on a Friday"},
	)
}

func TestAWarningStaysOneHeader(t *testing.T) {
	t.Parallel()
	expectAnswers(t, apiserver.Start(t, apiserver.Options{}).Config(),
		httpcases.Case{
			Send: "POST " + configMapsPath, Body: `{"metadata": {"name": "a"}, "x\r\nSet-Cookie: y": 1}`,
			Code: http.StatusCreated, Warnings: []string{`unknown field "x\r\nSet-Cookie: y"`},
		},
		httpcases.Case{
			Why: "a client reads only so much of a header", Send: "POST " + configMapsPath, Body: `{"metadata": {"name": "b"}, "` + strings.Repeat("x", 1<<20) + `": 1}`,
			Code: http.StatusCreated, Warnings: []string{`unknown field "` + strings.Repeat("x", 4096-len(`unknown field "`)) + "..."},
		},
	)
}
