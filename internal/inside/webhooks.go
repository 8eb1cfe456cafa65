package inside

import "context"

// WebhookDialer takes a cluster's reviews to admission webhooks. It is used concurrently.
type WebhookDialer interface {
	// Reaches reports whether Post would dial a URL.
	Reaches(url string) bool
	// Post returns the body of a successful answer. Without a caBundle it trusts the system's authorities.
	Post(ctx context.Context, url string, caBundle, review []byte) ([]byte, error)
}
