// Package fetch reads a real cluster over HTTP. Its transport lets nothing but GET through.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/internal/snapshot"
)

// Reader can read a cluster and cannot write to it.
type Reader struct {
	config *rest.Config
	http   *http.Client
	rest   *rest.RESTClient
}

// Unthrottled returns a copy of config without client-go's default of five requests a second, unless
// it sets a rate. The server's own fairness still applies.
func Unthrottled(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	if config.QPS == 0 {
		config.QPS = -1
	}
	return config
}

// New makes no request.
func New(config *rest.Config) (*Reader, error) {
	if config == nil {
		return nil, errors.New("the config is nil")
	}
	r := &Reader{config: dynamic.ConfigFor(Unthrottled(config))}
	r.config.ContentType, r.config.AcceptContentTypes = "application/json", "application/json"
	r.config.WarningHandlerWithContext = rest.NoWarnings{}
	r.config.Wrap(func(next http.RoundTripper) http.RoundTripper { return onlyGet{impatient{next, answerTimeout}} })
	var err error
	if r.http, err = rest.HTTPClientFor(r.config); err == nil {
		r.rest, err = rest.UnversionedRESTClientForConfigAndClient(r.config, r.http)
	}
	if err != nil {
		return nil, fmt.Errorf("setting up the connection to %s: %w", config.Host, err)
	}
	return r, nil
}

// Snapshot reads the cluster's overview. The snapshot reads the rest as it is asked, while ctx lasts.
// namespace is that of the kubeconfig's context, or empty.
func (r *Reader) Snapshot(ctx context.Context, namespace string) (*snapshot.Snapshot, error) {
	overview, err := r.Overview(ctx)
	if err != nil {
		return nil, err
	}
	overview.Namespace = namespace
	return snapshot.New(server{r, ctx}, overview), nil
}

var errNotGet = errors.New("only GET is sent to a cluster that is being read")

type onlyGet struct{ next http.RoundTripper }

func (t onlyGet) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet {
		return t.next.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close() // a transport must, and the refusal matters more
	}
	return nil, errNotGet
}

// answerTimeout is longer than the minute after which a server gives up by itself.
const answerTimeout = 70 * time.Second

// impatient limits the wait for an answer to begin. A config's Timeout would also count a login, and a long list.
type impatient struct {
	next  http.RoundTripper
	limit time.Duration
}

func (t impatient) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	timer := time.AfterFunc(t.limit, cancel)
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if !timer.Stop() && err != nil {
		err = fmt.Errorf("it took the connection, and gave no answer in %s", t.limit)
	}
	return response, err
}

// failure names the cause of a failed request in one line.
func (r *Reader) failure(what string, err error) error {
	var transport *url.Error
	switch {
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s does not accept the credentials, which may have expired; log in again: %w", r.config.Host, err)
	case errors.Is(err, context.Canceled):
		return fmt.Errorf("%s: %w", what, context.Canceled)
	case errors.As(err, &transport):
		return fmt.Errorf("cannot reach the cluster at %s: %w", r.config.Host, firstLine{transport.Err})
	default:
		return fmt.Errorf("%s: %w", what, err)
	}
}

// firstLine leaves out the paragraphs of advice that client-go adds about a missing credential plugin.
type firstLine struct{ error }

func (e firstLine) Unwrap() error { return e.error }

func (e firstLine) Error() string {
	line, _, _ := strings.Cut(e.error.Error(), "\n")
	return line
}
