package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/kubeapply/kubeapply/internal/object"
)

// write is a request other than GET, with its answer.
type write struct {
	method, contentType string
	url                 *url.URL
	body                []byte
	code                int
	reply               object.Map
}

func (w write) dryRun() bool { return w.url.Query().Has("dryRun") }

// ofHelmItself tells a write to Helm's release records, which are no part of a transcript.
func (w write) ofHelmItself() bool {
	return bytes.Contains(w.body, []byte("helm.sh/release.v1")) || strings.Contains(w.url.Path, "/sh.helm.release.")
}

// tap is a transport that notes every write, and refuses those that would make the server dial out.
type tap struct {
	next   http.RoundTripper
	mutex  sync.Mutex
	writes []write
	// refused is set once a scenario has tried such a write.
	refused error
}

func (t *tap) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet {
		return t.next.RoundTrip(withShortWatch(request))
	}
	w := write{method: request.Method, url: request.URL, contentType: request.Header.Get("Content-Type")}
	request = request.Clone(request.Context())
	request.Header.Del("Accept-Encoding") // the reply must be readable here
	var err error
	if w.body, err = reread(&request.Body); err != nil {
		return nil, err
	}
	if w.dialsOut() {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.refused = errors.New("an APIService or a conversion webhook cannot be recorded: the server would call it")
		return nil, t.refused
	}
	response, err := t.next.RoundTrip(request)
	if err != nil || !strings.Contains(response.Header.Get("Content-Type"), "json") {
		return response, err
	}
	data, err := reread(&response.Body)
	if err != nil {
		return nil, err
	}
	reply, err := object.ParseJSON(data)
	if err != nil {
		return nil, err
	}
	w.code, w.reply = response.StatusCode, object.AsMap(reply)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.writes = append(t.writes, w)
	return response, nil
}

func (w write) dialsOut() bool {
	if strings.HasPrefix(w.url.Path, "/apis/apiregistration.k8s.io/") {
		return true
	}
	if !strings.HasPrefix(w.url.Path, "/apis/apiextensions.k8s.io/") {
		return false
	}
	var crd struct {
		Spec struct{ Conversion struct{ Strategy string } }
	}
	if json.Unmarshal(w.body, &crd) != nil { // a JSON patch, or YAML
		return bytes.Contains(w.body, []byte("Webhook"))
	}
	return crd.Spec.Conversion.Strategy == "Webhook"
}

// take returns the writes since the last call.
func (t *tap) take() ([]write, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	var writes []write
	for _, w := range t.writes {
		if !w.ofHelmItself() {
			writes = append(writes, w)
		}
	}
	t.writes = nil
	return writes, t.refused
}

// reread reads a body and puts an unread one in its place.
func reread(body *io.ReadCloser) ([]byte, error) {
	if *body == nil || *body == http.NoBody {
		return nil, nil
	}
	defer (*body).Close()
	data, err := io.ReadAll(*body)
	*body = io.NopCloser(bytes.NewReader(data))
	return data, err
}

// withShortWatch makes Helm list again soon, where it would wait for a controller that is not there.
func withShortWatch(request *http.Request) *http.Request {
	query := request.URL.Query()
	if query.Get("watch") != "true" {
		return request
	}
	query.Set("timeoutSeconds", "1")
	request = request.Clone(request.Context())
	request.URL.RawQuery = query.Encode()
	return request
}
