package writes

import (
	"cmp"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/internal/object"
)

// hook is a webhook of the test. An object chooses it with a label of its name.
type hook struct {
	name string
	// settings are YAML, and replace the usual fields of the webhook.
	settings string
	// response is YAML, and replaces fields of one that allows the request. patch is a JSON patch in YAML.
	response, patch string
	// serve answers in place of those.
	serve http.HandlerFunc
}

// webhookServer serves the hooks at /mutate/NAME and /validate/NAME, and notes what they are asked.
type webhookServer struct {
	*httptest.Server
	mux *http.ServeMux

	mu    sync.Mutex
	calls []object.Map
}

func startWebhooks(t *testing.T) *webhookServer {
	s := &webhookServer{mux: http.NewServeMux()}
	s.Server = httptest.NewUnstartedServer(s.mux)
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // some handshakes are meant to fail
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

func parse(text string) object.Map {
	return object.AsMap(must(object.ParseJSON(must(yaml.YAMLToJSON([]byte("{" + text + "}"))))))
}

// configuration serves some hooks, and returns the configuration that leads to them.
func (s *webhookServer) configuration(stage, name string, hooks ...hook) string {
	var webhooks []any
	for _, h := range hooks {
		path := "/" + stage + "/" + h.name
		s.mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) { s.answer(h, w, r) })
		webhook := parse(fmt.Sprintf(`name: %s.example.com, sideEffects: None, admissionReviewVersions: [v1], timeoutSeconds: 30,
			objectSelector: {matchExpressions: [{key: %[1]s, operator: Exists}]},
			rules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"]}]`, h.name))
		for field, value := range parse(h.settings) {
			webhook[field] = value
		}
		client := webhook.Ensure("clientConfig")
		client["url"] = s.URL + "/" + path + "/" // a server drops the spare slashes
		if !client.Has("caBundle") {
			client["caBundle"] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
		}
		webhooks = append(webhooks, webhook)
	}
	return toJSON(object.Map{"metadata": object.Map{"name": name}, "webhooks": webhooks})
}

func (s *webhookServer) answer(h hook, w http.ResponseWriter, r *http.Request) {
	review := object.AsMap(must(object.ParseJSON(must(io.ReadAll(r.Body)))))
	request := review.Map("request")
	response := object.Map{"uid": request["uid"], "allowed": true}
	s.note(r, review)
	if h.serve != nil {
		h.serve(w, r)
		return
	}
	if h.patch != "" {
		response["patchType"], response["patch"] = "JSONPatch", must(yaml.YAMLToJSON([]byte(h.patch)))
	}
	for field, value := range parse(h.response) {
		response[field] = value
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, toJSON(object.Map{"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}))
}

func (s *webhookServer) note(r *http.Request, review object.Map) {
	request := review.Map("request")
	request["uid"] = request.String("uid") != ""
	request.Remove("userInfo", "extra") // it has a hash of the real server's credential
	if prefix := request.String("object", "metadata", "generateName"); prefix != "" && strings.HasPrefix(request.String("name"), prefix) {
		request["name"] = prefix + "*"
	}
	for _, name := range []string{"object", "oldObject"} {
		if obj := request.Map(name); obj != nil {
			request[name+" has a resourceVersion"], request[name] = obj.Has("metadata", "resourceVersion"), normal(obj)
		}
	}
	review["url"], review["contentType"] = r.URL.String(), r.Header.Get("Content-Type")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, review)
}

// takeCalls returns the reviews since the last time. Validating ones come at once, so they are sorted.
func (s *webhookServer) takeCalls() []object.Map {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls := s.calls
	s.calls = nil
	if i := slices.IndexFunc(calls, func(call object.Map) bool { return strings.HasPrefix(call.String("url"), "/validate/") }); i >= 0 {
		slices.SortStableFunc(calls[i:], func(a, b object.Map) int { return cmp.Compare(a.String("url"), b.String("url")) })
	}
	return calls
}
