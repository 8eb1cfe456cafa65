package fetch

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

func TestNothingButGetLeavesTheTransport(t *testing.T) {
	var arrived []string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { arrived = append(arrived, r.Method) }))
	reader, err := New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodConnect, http.MethodGet} {
		err := reader.rest.Verb(method).AbsPath("/api/v1/namespaces/shop").Body([]byte("{}")).Do(t.Context()).Error()
		if errors.Is(err, errNotGet) == (method == http.MethodGet) {
			t.Errorf("%s: %v", method, err)
		}
	}
	if server.Close(); !slices.Equal(arrived, []string{http.MethodGet}) {
		t.Errorf("the server got %q", arrived)
	}
}

func TestAServerThatNeverAnswersIsGivenUp(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	reader, err := New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	reader.http = &http.Client{Transport: impatient{http.DefaultTransport, time.Millisecond}}
	if _, err := reader.Overview(t.Context()); err == nil || !strings.Contains(err.Error(), server.URL+": it took the connection, and gave no answer") {
		t.Errorf("got %v", err)
	}
}
