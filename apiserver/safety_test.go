package apiserver_test

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/httpcases"
	"github.com/kubeapply/kubeapply/internal/patch"
)

// The host is the listener's own address, so one on every interface would show here.
func TestItListensOnLoopbackOnly(t *testing.T) {
	t.Parallel()
	host := apiserver.Start(t, apiserver.Options{}).Config().Host
	if address, err := netip.ParseAddrPort(strings.TrimPrefix(host, "https://")); err != nil || !address.Addr().IsLoopback() {
		t.Errorf("it listens at %s (%v)", host, err)
	}
}

func TestItSpeaksOnlyTLS(t *testing.T) {
	t.Parallel()
	server := apiserver.Start(t, apiserver.Options{})
	plain := server.Config()
	plain.Host = strings.Replace(plain.Host, "https://", "http://", 1)
	ready := httpcases.Case{Send: "GET /readyz", Code: http.StatusOK}
	if ready.Check(httpClientFor(t, plain), plain.Host) == nil {
		t.Error("it answered without TLS")
	}

	trustsAnother := server.Config()
	trustsAnother.CAData = server.Fork(t).Config().CAData
	var untrusted *tls.CertificateVerificationError
	if err := ready.Check(httpClientFor(t, trustsAnother), trustsAnother.Host); !errors.As(err, &untrusted) {
		t.Errorf("got %v; each server should have its own certificate", err)
	}
}

func TestEveryRequestNeedsTheServersOwnToken(t *testing.T) {
	t.Parallel()
	server := apiserver.Start(t, apiserver.Options{})
	right := server.Config().BearerToken
	if len(right) < 26 { // 128 bits in base 32
		t.Errorf("the token %q is short", right)
	}
	for _, token := range []string{"", right[:len(right)-1], right + "x", server.Fork(t).Config().BearerToken} {
		config := server.Config()
		config.BearerToken = token
		for _, request := range []string{"GET /api/v1/secrets", "GET /api/v1/secrets?watch=1", "POST " + configMapsPath, "GET /openapi/v3", "GET /readyz"} {
			expectAnswers(t, config, httpcases.Case{Send: request, Code: http.StatusUnauthorized, Has: map[string]any{"reason": "Unauthorized"}})
		}
	}
}

func TestTheKubeconfigIsForItsOwnerAlone(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	for range 2 { // the second server's replaces the first's, which others can read by then
		server := apiserver.Start(t, apiserver.Options{})
		if err := server.WriteKubeconfig(path); err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Fatalf("got %v, %v", info, err)
		}
		if written, _ := os.ReadFile(path); string(written) != string(server.Kubeconfig()) {
			t.Errorf("the file has %s", written)
		}
		if err := os.Chmod(path, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 {
		t.Errorf("the folder has %v", files)
	}
}

func TestAnotherKubeconfigIsNotReplaced(t *testing.T) {
	t.Parallel()
	server := apiserver.Start(t, apiserver.Options{})
	for _, theirs := range []string{"clusters: [{name: production}]", "users: [{name: production}]", "contexts: [{name: production}]"} {
		path := fileHolding(t, theirs)[0]
		if err := server.WriteKubeconfig(path); err == nil || !strings.Contains(err.Error(), `"production"`) {
			t.Errorf("%s: got %v", theirs, err)
		}
		if kept, _ := os.ReadFile(path); string(kept) != theirs {
			t.Errorf("the file has %s", kept)
		}
	}
}

// endlessBody counts what is read of it.
type endlessBody struct{ read int }

func (b *endlessBody) Read(p []byte) (int, error) {
	b.read += len(p)
	return len(p), nil
}

func TestALargeBodyIsRefusedBeforeItIsReadWhole(t *testing.T) {
	t.Parallel()
	handler := apiserver.Handler(cluster.New(cluster.Options{}))
	const unknown = -1
	for length, mayRead := range map[int64]int{patch.MaxBytes + 1: 0, unknown: patch.MaxBytes + 1} {
		for method, name := range map[string]string{http.MethodPost: "", http.MethodPut: "/a", http.MethodPatch: "/a", http.MethodDelete: "/a"} {
			body, answer := &endlessBody{}, httptest.NewRecorder()
			request := httptest.NewRequest(method, configMapsPath+name, body)
			request.ContentLength = length
			if handler.ServeHTTP(answer, request); answer.Code != http.StatusRequestEntityTooLarge || body.read > mayRead {
				t.Errorf("%s with the length %d: read %d bytes, and answered %s", method, length, body.read, answer.Body)
			}
		}
	}
}

func TestAliasesDoNotGetABodyPastTheLimit(t *testing.T) {
	t.Parallel()
	body := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ntext: &a " + strings.Repeat("x", 1<<20) + "\ncopies: [" + strings.Repeat("*a, ", 50_000) + "]"
	expectAnswers(t, apiserver.Start(t, apiserver.Options{}).Config(),
		httpcases.Case{Send: "POST " + configMapsPath, Headers: map[string]string{"Content-Type": "application/yaml"}, Body: body, Code: http.StatusBadRequest, Says: "alias"},
		httpcases.Case{
			Send: "PATCH " + configMapsPath + "/a?fieldManager=test", Headers: map[string]string{"Content-Type": "application/apply-patch+yaml"},
			Body: body, Code: http.StatusBadRequest, Says: "alias",
		},
	)
}

// startLabelled also returns the stacks of the server's goroutines. They inherit a label, which tells
// them from those of other tests.
func startLabelled(t *testing.T) (server *apiserver.Server, stacks func() string) {
	t.Helper()
	pprof.Do(t.Context(), pprof.Labels("server", t.Name()), func(context.Context) { server = apiserver.Start(t, apiserver.Options{Stock: true}) })
	return server, func() string {
		var all, own strings.Builder
		if err := pprof.Lookup("goroutine").WriteTo(&all, 1); err != nil {
			t.Fatal(err)
		}
		for stack := range strings.SplitSeq(all.String(), "\n\n") {
			if strings.Contains(stack, `"server":"`+t.Name()+`"`) {
				own.WriteString(stack)
			}
		}
		return own.String()
	}
}

// stallWatch opens a watch whose body is never read.
func stallWatch(t *testing.T, server *apiserver.Server, protocol string) {
	t.Helper()
	config := server.Config()
	config.NextProtos = []string{protocol}
	response, err := httpClientFor(t, config).Get(config.Host + configMapsPath + "?watch=1")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
}

const watchFrame = "apiserver.(*request).watch"

func TestAWatcherThatDoesNotReadIsDropped(t *testing.T) {
	t.Parallel()
	server, stacks := startLabelled(t)
	createConfigMap(t, configMapsOn(server), "large")
	stallWatch(t, server, "h2")
	stallWatch(t, server, "http/1.1")
	if !strings.Contains(stacks(), watchFrame) {
		t.Fatalf("no watch is seen in %s", stacks())
	}
	for round := range 400 { // far more than all buffers hold, so a writer that waited would hang here
		rewriteLarge(t, server, round)
	}
	awaitNo(t, watchFrame, stacks)
	createConfigMap(t, configMapsOn(server), "afterwards")
}

func TestStoppingLeavesNoGoroutine(t *testing.T) {
	t.Parallel()
	server, stacks := startLabelled(t)
	config := server.Config()
	createConfigMap(t, configMapsOn(server), "large")
	silent, err := net.Dial("tcp", strings.TrimPrefix(config.Host, "https://"))
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	unfinished, sender := io.Pipe()
	defer sender.Close()
	go func() {
		if response, err := httpClientFor(t, config).Post(config.Host+configMapsPath, "application/json", unfinished); err == nil {
			response.Body.Close()
		}
	}()
	if _, err := io.WriteString(sender, "{"); err != nil {
		t.Fatal(err)
	}
	stallWatch(t, server, "h2")
	stallWatch(t, server, "http/1.1")
	for round := range 30 { // until the watches are stuck in a write
		rewriteLarge(t, server, round)
	}
	if !strings.Contains(stacks(), watchFrame) {
		t.Fatalf("no watch is seen in %s", stacks())
	}

	server.Close()
	if left := stacks(); strings.Contains(left, "apiserver.(*handler)") {
		t.Errorf("a request outlives Close: %s", left)
	}
	awaitNo(t, "labels", stacks) // net/http's own are past waiting for, and on their way out
}

func awaitNo(t *testing.T, text string, stacks func() string) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); strings.Contains(stacks(), text); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("these goroutines are left: %s", stacks())
		}
	}
}
