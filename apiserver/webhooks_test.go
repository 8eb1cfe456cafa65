package apiserver

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/cluster"
)

// The dialer of this test opens no socket, so a fault in the guard reaches nobody.
func TestOnlyLoopbackIsDialled(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:2")
	for host, want := range map[string][]string{
		"127.0.0.1:9443": {"127.0.0.1:9443"}, "127.8.9.10": {"127.8.9.10:443"}, "[::1]:9443": {"[::1]:9443"},
		"LocalHost:9443": {"127.0.0.1:9443", "[::1]:9443"},

		"192.0.2.1": nil, "[2001:db8::1]": nil, "[::ffff:192.0.2.1]": nil, "0.0.0.0:9443": nil, "[::]:9443": nil, ":9443": nil,
		"webhook.invalid": nil, "localhost.invalid": nil, "webhook.localhost": nil, "localhost.": nil, "127.0.0.1.invalid": nil,
		"127.1": nil, "2130706433": nil, "0177.0.0.1": nil, "[::1%25eth0]": nil, "127.0.0.1@webhook.invalid": nil, "webhook.invalid#@127.0.0.1": nil,
	} {
		var dialled []string
		dialer := loopbackDialer{func(_ context.Context, _, address string) (net.Conn, error) {
			dialled = append(dialled, address)
			return nil, errors.New("no socket")
		}}
		url := "https://" + host + "/review"
		_, err := dialer.Post(t.Context(), url, nil, nil) // even if a caller did not ask first
		if reaches := dialer.Reaches(url); err == nil || reaches != (want != nil) || !slices.Equal(dialled, want) {
			t.Errorf("%s: Reaches is %v and it dialled %q, want %q; %v", url, reaches, dialled, want, err)
		}
	}
	for _, url := range []string{"", "http://127.0.0.1/review", "https://user:password@127.0.0.1/review"} { // only a dump has these
		if (loopbackDialer{}).Reaches(url) {
			t.Errorf("%q would be called", url)
		}
	}
}

// installWebhook serves a validating webhook for ConfigMaps.
func installWebhook(t *testing.T, c *cluster.Cluster, handle http.HandlerFunc) {
	t.Helper()
	webhook := httptest.NewTLSServer(handle)
	t.Cleanup(webhook.Close)
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw}))
	configuration := &unstructured.Unstructured{}
	err := configuration.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": {"name": "check"},
		"webhooks": [{"name": "check.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"], "timeoutSeconds": 30, "clientConfig": {"url": %q, "caBundle": %q},
		"rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}]}]}`, webhook.URL, authority))
	if err == nil {
		_, err = c.Create(t.Context(), configuration, metav1.CreateOptions{})
	}
	if err != nil {
		t.Fatal(err)
	}
}

func createReviewed(ctx context.Context, c *cluster.Cluster) error {
	_, err := c.Create(ctx, &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "a"}}}, metav1.CreateOptions{})
	return err
}

func denyReview(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err == nil {
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Code: http.StatusForbidden}}
		_ = json.NewEncoder(w).Encode(review)
	}
}

func TestWebhooksAreCalledOnlyIfAsked(t *testing.T) {
	asked := Start(t, Options{CallWebhooks: true})
	installWebhook(t, asked.Cluster(), denyReview)
	for name, server := range map[string]*Server{"the server": asked, "its fork": asked.Fork(t)} {
		if err := createReviewed(t.Context(), server.Cluster()); !apierrors.IsForbidden(err) {
			t.Errorf("%s: %v", name, err)
		}
	}

	plain := Start(t, Options{}).Cluster()
	installWebhook(t, plain, func(http.ResponseWriter, *http.Request) { t.Error("it was called") })
	var warning string
	err := createReviewed(cluster.WithWarnings(t.Context(), func(text string) { warning = text }), plain)
	if err != nil || !strings.HasPrefix(warning, "not checked:") || !strings.Contains(warning, "check.example.com") {
		t.Errorf("got %v, with the warning %q", err, warning)
	}
}

func TestAWebhookThatMisbehavesFailsTheWrite(t *testing.T) {
	var redirected atomic.Bool
	for want, handle := range map[string]http.HandlerFunc{
		"follows no redirect": func(w http.ResponseWriter, r *http.Request) {
			redirected.Store(r.URL.Path == "/elsewhere")
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
		"the answer has more than": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, maxAnswerBytes+1)) },
		`an error on the server ("broken")`: func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "broken", http.StatusInternalServerError)
		},
	} {
		c := Start(t, Options{CallWebhooks: true}).Cluster()
		installWebhook(t, c, handle)
		if err := createReviewed(t.Context(), c); !apierrors.IsInternalError(err) || !strings.Contains(err.Error(), want) || redirected.Load() {
			t.Errorf("got %v, want %q; redirected: %v", err, want, redirected.Load())
		}
	}
}

func TestAWriteThatEndsHangsUpOnItsWebhook(t *testing.T) {
	c := Start(t, Options{CallWebhooks: true}).Cluster()
	ctx, cancel := context.WithCancel(t.Context())
	installWebhook(t, c, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done() // or else the test's cleanup hangs
	})
	if err := createReviewed(ctx, c); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
