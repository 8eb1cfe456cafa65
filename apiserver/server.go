package apiserver

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/kubeconfig"
)

const (
	// contextName names the context, the cluster and the user of a kubeconfig.
	contextName = "kubeapply"
	// headerTimeout ends a connection that is opened and then says nothing.
	headerTimeout = time.Minute
)

// door is embedded under this name so that a Server gets no exported field.
type door = inside.ServerDoor

// Server is an API server that listens on loopback. Make one with [Start] or [New]. It is safe for
// concurrent use.
type Server struct {
	door
	handler   *handler
	address   string
	token     string
	authority []byte

	http   *http.Server
	cancel context.CancelFunc
	// accepting is closed once no connection can be added.
	accepting   chan struct{}
	connections sync.WaitGroup
	// requests is held for reading by each request, and for writing once the server has stopped.
	requests sync.RWMutex
	stop     sync.Once
}

// Start starts a server that stops when the test ends. It fails the test if it cannot, and logs the
// warnings about the files of options.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	server, err := New(cluster.WithWarnings(context.Background(), func(text string) { t.Log("apiserver:", text) }), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server
}

// New starts a server where there is no test to end it, as in TestMain. Call [Server.Close] to stop it.
//
// ctx is for the start alone. Give it [cluster.WithWarnings] to hear of doubts about the files of options.
func New(ctx context.Context, options Options) (*Server, error) {
	c, err := options.cluster(ctx)
	if err != nil {
		return nil, fmt.Errorf("starting an API server: %w", err)
	}
	s := &Server{handler: newHandler(c), token: rand.Text(), accepting: make(chan struct{})}
	s.door = inside.NewServerDoor(func(interceptor inside.Interceptor) { s.handler.interceptor.Store(&interceptor) })
	if err := s.listen(); err != nil {
		return nil, fmt.Errorf("starting an API server: %w", err)
	}
	return s, nil
}

func (s *Server) listen() error {
	certificate, authority, err := newCertificate()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	running, cancel := context.WithCancel(context.Background())
	s.address, s.authority, s.cancel = listener.Addr().String(), authority, cancel
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.serve),
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12},
		BaseContext:       func(net.Listener) context.Context { return running },
		ConnState:         s.count,
		ReadHeaderTimeout: headerTimeout,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	go func() {
		defer close(s.accepting)
		_ = s.http.ServeTLS(listener, "", "") // it retries what can be retried, and ends with Close
	}()
	return nil
}

func (s *Server) count(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.connections.Add(1)
	case http.StateClosed:
		s.connections.Done()
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if !s.requests.TryRLock() {
		writeError(w, apierrors.NewServiceUnavailable("the server has stopped"))
		return
	}
	defer s.requests.RUnlock()
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
		writeError(w, apierrors.NewUnauthorized("Unauthorized"))
		return
	}
	defer func() { // net/http would hide a hook's panic behind a closed stream
		if cause := recover(); cause != nil {
			writeError(w, apierrors.NewInternalError(fmt.Errorf("panic: %v\n%s", cause, debug.Stack())))
		}
	}()
	s.handler.ServeHTTP(w, r)
}

// Close stops the server and ends its watches. It returns once every request has ended. The cluster
// stays usable. A second call does nothing.
func (s *Server) Close() {
	s.stop.Do(func() {
		s.cancel()
		_ = s.http.Close() // only the listener can fail to close, and it is of no more use
		<-s.accepting
		s.connections.Wait()
		s.requests.Lock() // HTTP/2 requests outlive their connection
	})
}

// Fork starts a second server, which stops when the test ends, with the objects and options that this
// one has now. Neither sees the other's later writes. The objects are shared, not copied.
func (s *Server) Fork(t testing.TB) *Server {
	t.Helper()
	return Start(t, Options{Cluster: s.Cluster().Fork()})
}

// Cluster returns the cluster that is served. What is written to it directly is seen by watches too.
func (s *Server) Cluster() *cluster.Cluster { return s.handler.cluster }

// Config returns a new config for a client of the server. It has no rate limit.
func (s *Server) Config() *rest.Config {
	return &rest.Config{
		Host:            "https://" + s.address,
		BearerToken:     s.token,
		TLSClientConfig: rest.TLSClientConfig{CAData: slices.Clone(s.authority)},
		QPS:             -1,
	}
}

// Kubeconfig returns the content of a kubeconfig whose one context leads to the server.
func (s *Server) Kubeconfig() []byte { return kubeconfig.For(s.Config(), contextName, "") }

// WriteKubeconfig puts [Server.Kubeconfig] in a file that only its owner can read. The file appears
// whole. It replaces one that is there, unless that is the kubeconfig of another cluster.
func (s *Server) WriteKubeconfig(path string) error { return kubeconfig.Write(path, s.Kubeconfig()) }
