package remote_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/remote"
)

// lab is a server in memory behind a proxy, which notes requests and can answer in the server's place.
// It fails the test at any request but GET.
type lab struct {
	t       *testing.T
	cluster *cluster.Cluster
	client  *remote.Client

	mu       sync.Mutex
	requests []string
	// intercept reports whether it has answered.
	intercept func(w http.ResponseWriter, r *http.Request) bool
}

func newLab(t *testing.T, documents ...string) *lab {
	t.Helper()
	server := apiserver.Start(t, apiserver.Options{Stock: true})
	l := &lab{t: t, cluster: server.Cluster()}
	target, _ := url.Parse(server.Config().Host)
	forward := httputil.NewSingleHostReverseProxy(target)
	var err error
	if forward.Transport, err = rest.TransportFor(server.Config()); err != nil {
		t.Fatal(err)
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			t.Errorf("a plan sent %s %s", r.Method, r.URL)
		}
		if !l.answers(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	if l.client, err = remote.New(&rest.Config{Host: proxy.URL}); err != nil {
		t.Fatal(err)
	}
	if len(documents) > 0 {
		l.apply(applyset.Options{}, documents...)
	}
	return l
}

func (l *lab) answers(w http.ResponseWriter, r *http.Request) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests = append(l.requests, r.URL.RequestURI())
	return l.intercept != nil && l.intercept(w, r)
}

func (l *lab) on(intercept func(w http.ResponseWriter, r *http.Request) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.intercept = intercept
}

// refuse answers each request with one of the texts in its URL by a status.
func (l *lab) refuse(code int, reason metav1.StatusReason, texts ...string) {
	l.on(func(w http.ResponseWriter, r *http.Request) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(r.URL.RequestURI(), text) }) && status(w, code, reason)
	})
}

func (l *lab) forbid(texts ...string) {
	l.refuse(http.StatusForbidden, metav1.StatusReasonForbidden, texts...)
}

func status(w http.ResponseWriter, code int, reason metav1.StatusReason) bool {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	return json.NewEncoder(w).Encode(metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reason, Message: http.StatusText(code),
	}) == nil
}

// sent returns the requests of the last plan that have a text in their URL.
func (l *lab) sent(text string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.requests), func(uri string) bool { return !strings.Contains(uri, text) })
}

func setOf(t *testing.T, documents ...string) *manifest.Set {
	t.Helper()
	set, err := manifest.Read("app.yaml", strings.NewReader("# YAML\n"+strings.Join(documents, "\n---\n")), manifest.Options{})
	if err != nil || set.Err() != nil {
		t.Fatal(err, set.Err())
	}
	return set
}

func (l *lab) apply(options applyset.Options, documents ...string) {
	l.t.Helper()
	options.DependenciesFirst = true
	if _, err := applyset.Apply(l.t.Context(), l.cluster, setOf(l.t, documents...), options); err != nil {
		l.t.Fatal(err)
	}
}

func (l *lab) try(options applyset.Options, documents ...string) (*explain.Report, error) {
	l.t.Helper()
	l.mu.Lock()
	l.requests = nil
	l.mu.Unlock()
	return remote.Plan(l.t.Context(), l.client, setOf(l.t, documents...), explain.Options{Kubectl: options})
}

func (l *lab) plan(documents ...string) *explain.Report {
	l.t.Helper()
	report, err := l.try(applyset.Options{}, documents...)
	if err != nil {
		l.t.Fatal(err)
	}
	return report
}

// summary has each object's outcome, and the names of what is unchecked.
func summary(report *explain.Report) string {
	var words []string
	for _, o := range report.Objects {
		words = append(words, o.Ref.Name+" "+string(o.Outcome))
	}
	for _, item := range report.Unchecked {
		words = append(words, "unchecked "+item.Name)
	}
	return strings.Join(words, ", ")
}

func configMap(name, value string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `}, data: {key: ` + value + `}}`
}

func numbered(count int, document func(name string) string) (documents []string) {
	for i := range count {
		documents = append(documents, document(fmt.Sprint("n", i)))
	}
	return documents
}
