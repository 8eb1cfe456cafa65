package apiserver

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/kubeapply/kubeapply/apiserver/internal/openapidoc"
	"github.com/kubeapply/kubeapply/apiserver/internal/table"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/warning"
)

// Handler returns the Kubernetes API of a cluster. It asks for no credentials, so whoever can reach
// it can read every Secret; [Start] and [New] put it behind TLS and a token.
func Handler(c *cluster.Cluster) http.Handler { return newHandler(c) }

type handler struct {
	cluster     *cluster.Cluster
	kinds       kindFinder
	headStart   headStart
	publisher   openapidoc.Publisher
	interceptor atomic.Pointer[inside.Interceptor]
}

func newHandler(c *cluster.Cluster) *handler {
	h := &handler{cluster: c}
	h.interceptor.Store(&inside.Interceptor{})
	return h
}

// request is one HTTP request, with all that is known of it so far.
type request struct {
	inside.Request
	ctx     context.Context
	http    *http.Request
	w       http.ResponseWriter
	cluster *cluster.Cluster
	// kind is the one that the URL leads to.
	kind      *schema.Kind
	format    format
	printer   *table.Printer // nil unless the format is a Table
	exchange  inside.Exchange
	headStart *headStart
	// undecodable is why the body gave no Object or options. It waits until the URL is known to lead somewhere.
	undecodable error
}

func (h *handler) ServeHTTP(w http.ResponseWriter, httpRequest *http.Request) {
	r := &request{http: httpRequest, w: w, cluster: h.cluster}
	r.ctx = warning.WithListener(httpRequest.Context(), r.hear)
	w.Header().Set("Cache-Control", "no-cache, private")

	interceptor, unreadable := h.interceptor.Load(), h.read(r)
	serve := func() error {
		if unreadable != nil {
			return unreadable
		}
		return h.serve(r, interceptor)
	}
	var err error
	if interceptor.Around != nil {
		err = interceptor.Around(httpRequest.Context(), &r.Request, serve)
	} else {
		err = serve()
	}
	if err != nil {
		writeError(w, err)
	}
}

// serve writes the answer, unless it returns an error.
func (h *handler) serve(r *request, interceptor *inside.Interceptor) error {
	if err := r.refuseImpersonation(); err != nil {
		return err
	}
	if r.Resource.Empty() {
		return h.serveOther(r)
	}
	if err := h.findKind(r); err != nil {
		return err
	}
	if err := r.checkServed(interceptor.OneShape); err != nil {
		return err
	}
	return h.headStart.serve(r)
}

// read takes in the URL and the body.
func (h *handler) read(r *request) error {
	if r.readURL(); r.Resource.Empty() {
		return nil
	}
	_ = h.findKind(r) // serve refuses a kind that is not found
	return r.readBody()
}

// serveOther answers a request that is not for a resource.
func (h *handler) serveOther(r *request) error {
	if r.http.Method != http.MethodGet && r.http.Method != http.MethodHead {
		return errMethod()
	}
	switch first, _, _ := strings.Cut(strings.TrimPrefix(r.Path, "/"), "/"); first {
	case "readyz", "healthz", "livez":
		r.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(r.w, "ok")
		return nil
	case "version", "api", "apis":
		return r.serveDiscovery()
	case "openapi":
		return r.serveOpenAPI(&h.publisher)
	case "metrics": // a 404, so that who looks for them does not try again
		return failure(http.StatusNotFound, metav1.StatusReasonNotFound, "kubeapply: /metrics is not served")
	case "logs", "debug", "openid", ".well-known":
		return notServed("/%s is not served", first)
	default:
		return errNoSuchPath()
	}
}

func (r *request) serveResource() (err error) {
	if r.format, err = negotiate(r.http.Header.Get("Accept"), r.Verb); err != nil {
		return err
	}
	if r.format.as == table.Kind {
		if r.printer, err = table.New(r.kind, r.Subresource, r.format.apiVersion, r.http.URL.Query().Get("includeObject")); err != nil {
			return err
		}
	}
	switch r.Verb {
	case inside.Get:
		return r.get()
	case inside.List:
		return r.list()
	case inside.Watch:
		return r.watch()
	case inside.Create:
		return r.create()
	case inside.Update:
		return r.update()
	case inside.Patch, inside.Apply:
		return r.patch()
	case inside.Delete:
		return r.delete()
	case inside.DeleteCollection:
		return r.deleteCollection()
	default:
		return errMethod()
	}
}

// Clients bound what they will read of an answer's headers.
const (
	maxWarningBytes     = 4 << 10
	maxAllWarningsBytes = 64 << 10
)

func (r *request) hear(heard warning.Warning) {
	if r.http.Method != http.MethodGet {
		r.Warnings = append(r.Warnings, heard)
	}
	r.warn(heard.Text)
}

func (r *request) warn(text string) {
	if len(text) > maxWarningBytes {
		text = strings.ToValidUTF8(text[:maxWarningBytes], "") + "..."
	}
	header, size := r.w.Header(), len(text)
	for _, earlier := range header["Warning"] {
		size += len(earlier)
	}
	value, err := utilnet.NewWarningHeader(299, "-", display.Text(text))
	if err == nil && size <= maxAllWarningsBytes && !slices.Contains(header["Warning"], value) {
		header.Add("Warning", value)
	}
}
