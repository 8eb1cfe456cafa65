package apiserver

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/patch"
)

const (
	// maxAnswerBytes has room for the largest patch, in base64.
	maxAnswerBytes = 2 * patch.MaxBytes
	// maxQuotedBytes bounds what an error repeats of a webhook's answer.
	maxQuotedBytes = 2048
)

// loopbackDialer is the inside.WebhookDialer of [Options.CallWebhooks]. Whoever can store a webhook
// configuration chooses its URL, so it uses no proxy, follows no redirect and looks up no name.
type loopbackDialer struct {
	// dial is given nothing but a loopback address with its port.
	dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// loopbackAddresses returns what a host stands for, or nothing if it is not plainly on loopback.
func loopbackAddresses(host string) []netip.Addr {
	if strings.EqualFold(host, "localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	if address, err := netip.ParseAddr(host); err == nil && address.IsLoopback() && address.Zone() == "" {
		return []netip.Addr{address}
	}
	return nil
}

func (loopbackDialer) Reaches(rawURL string) bool {
	parsed, err := url.Parse(rawURL)
	return err == nil && parsed.Scheme == "https" && parsed.User == nil && len(loopbackAddresses(parsed.Hostname())) > 0
}

func (d loopbackDialer) connect(ctx context.Context, network, hostPort string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	failure := fmt.Errorf("%s is not on loopback", host)
	for i, address := range loopbackAddresses(host) {
		conn, err := d.dial(ctx, network, net.JoinHostPort(address.String(), port))
		if err == nil {
			return conn, nil
		}
		if i == 0 {
			failure = err
		}
	}
	return nil, failure
}

func (d loopbackDialer) Post(ctx context.Context, rawURL string, caBundle, review []byte) ([]byte, error) {
	// A connection lasts for one call, so none outlives the server.
	transport := &http.Transport{DialContext: d.connect, DisableKeepAlives: true, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12}}
	defer transport.CloseIdleConnections() // this ends a handshake that the call has given up on
	if len(caBundle) > 0 {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(caBundle) {
			return nil, errors.New("unable to load root certificates: the caBundle has no certificate in PEM")
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, rawURL, bytes.NewReader(review))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {jsonType}, "Accept": {jsonType + ", */*"}, "User-Agent": {"kube-apiserver-admission"}}
	client := http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes+1))
	switch code := response.StatusCode; {
	case err != nil:
		return nil, fmt.Errorf("reading the answer: %w", err)
	case code >= http.StatusMultipleChoices && code < http.StatusBadRequest:
		return nil, fmt.Errorf("it answers %s, and kubeapply follows no redirect", response.Status)
	case code > http.StatusPartialContent:
		text := strings.TrimSpace(string(answer[:min(len(answer), maxQuotedBytes)]))
		return nil, apierrors.NewGenericServerResponse(code, http.MethodPost, runtimeschema.GroupResource{}, "", text, 0, true)
	case len(answer) > maxAnswerBytes:
		return nil, fmt.Errorf("the answer has more than %d bytes", maxAnswerBytes)
	default:
		return answer, nil
	}
}
