package writes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/transcript"
	"github.com/kubeapply/kubeapply/tools/controlplane"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sides are a real server and ours, of the same release.
type sides struct{ real, ours *server.Client }

func TestAgainstServer(t *testing.T) {
	connect := func(config *rest.Config) *server.Client { return must(server.New(config)) }
	var s sides
	// With its cache, the server may try a write on an older object first, and so ask a webhook twice.
	s.real = connect(controlplane.ForTest(t, controlplane.CallWebhooks, "--watch-cache=false").Config())
	s.ours = connect(apiserver.Start(t, apiserver.Options{Release: must(s.real.Version(t.Context())), CallWebhooks: true}).Config())
	t.Run("subresources", s.compareSubresources)
	t.Run("webhooks", s.compareWebhooks)
}

// compare plays a story on both sides, and wants the same notes.
func (s sides) compare(t *testing.T, name string, story func(*play)) {
	t.Run(name, func(t *testing.T) {
		theirs, ours := &play{t: t, Client: s.real}, &play{t: t, Client: s.ours}
		story(theirs)
		story(ours)
		if len(theirs.notes) == 0 || len(theirs.notes) != len(ours.notes) {
			t.Fatalf("the real server has %d notes, and ours has %d", len(theirs.notes), len(ours.notes))
		}
		for i, want := range theirs.notes {
			if diff := gocmp.Diff(want.answer, ours.notes[i].answer); diff != "" {
				t.Errorf("%s (-real +ours):\n%s\nreal: %s\nours: %s", want.about, diff, want.message, ours.notes[i].message)
			}
		}
	})
}

// play is one story on one side.
type play struct {
	t *testing.T
	*server.Client
	notes []note
}

type note struct {
	about  string
	answer object.Map
	// message is a refusal's. It is compared only if it is copied to the answer.
	message string
}

const (
	post   = http.MethodPost
	put    = http.MethodPut
	get    = http.MethodGet
	remove = http.MethodDelete
	merge  = "PATCH application/merge-patch+json"
	apply  = "PATCH application/apply-patch+yaml"

	core = "/api/v1/namespaces/default/"
)

// do sends a body that is written in YAML, and notes the answer. A method may be followed by a content type.
func (p *play) do(method, path, body string) *note {
	p.t.Helper()
	n := p.send(method, path, body)
	p.notes = append(p.notes, n)
	return &p.notes[len(p.notes)-1]
}

// prepare is do for a request that must succeed, and whose answer is not compared.
func (p *play) prepare(method, path, body string) {
	p.t.Helper()
	if n := p.send(method, path, body); n.answer.Int("code") >= http.StatusBadRequest {
		p.t.Fatalf("%s: %s", n.about, n.message)
	}
}

func (p *play) send(method, path, body string) note {
	n := note{about: fmt.Sprintf("%s %s %s", method, path, body)}
	method, contentType, _ := strings.Cut(method, " ")
	var data []byte
	if body != "" {
		data = must(yaml.YAMLToJSON([]byte(body)))
	}
	request := must(http.NewRequestWithContext(p.t.Context(), method, p.Host+path, bytes.NewReader(data)))
	request.Header.Set("Content-Type", cmp.Or(contentType, server.JSON))
	if query := request.URL.Query(); method != get && method != remove && !query.Has("fieldManager") {
		query.Set("fieldManager", "test")
		request.URL.RawQuery = query.Encode()
	}
	response := must(p.HTTP.Do(request)) //nolint:bodyclose // it is closed below, which the linter cannot see through must
	defer response.Body.Close()
	reply := object.AsMap(must(object.ParseJSON(must(io.ReadAll(response.Body)))))

	n.answer = object.Map{"code": int64(response.StatusCode), "warnings": response.Header.Values("Warning"), "retryAfter": response.Header.Get("Retry-After")}
	if reply.String("kind") != "Status" {
		n.answer["object"] = normal(reply)
		return n
	}
	var causes []string
	for _, cause := range reply.Maps("details", "causes") {
		causes = append(causes, cause.String("reason")+" "+cause.String("field"))
	}
	n.message, n.answer["status"], n.answer["reason"], n.answer["causes"] = reply.String("message"), reply["status"], reply["reason"], causes
	return n
}

// normal leaves out what differs between two runs.
func normal(obj object.Map) map[string]any {
	obj = transcript.Given("").Normal(obj)
	if prefix := obj.String("metadata", "generateName"); prefix != "" && strings.HasPrefix(obj.ID().Name, prefix) {
		obj.Map("metadata")["name"] = prefix + "*"
	}
	return obj
}

// inTheSameWords has the whole message compared.
func (n *note) inTheSameWords() { n.answer["message"] = n.message }

// saying wants the same from both messages, as to whether they have a phrase.
func (n *note) saying(phrase string) { n.answer["says "+phrase] = strings.Contains(n.message, phrase) }

func toJSON(value any) string { return string(must(json.Marshal(value))) }
