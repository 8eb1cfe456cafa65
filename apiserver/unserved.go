package apiserver

import (
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeapply/kubeapply/apiserver/internal/discovery"
	"github.com/kubeapply/kubeapply/internal/inside"
)

// checkServed refuses what a real server answers from something other than its store.
func (r *request) checkServed(oneShape bool) error {
	subresource, _, _ := strings.Cut(r.Subresource, "/")
	switch custom := r.kind.Custom; {
	case subresource != "" && !r.kind.HasSubresource(subresource):
		return r.noSuchSubresource()
	case subresource == "log":
		return notServed("logs are not served: no container runs")
	case subresource == "exec" || subresource == "attach" || subresource == "portforward" || subresource == "proxy":
		return notServed("%s is not served: no container runs, and there is no node", subresource)
	case custom == nil && r.Kind.Group == "authorization.k8s.io":
		return notServed("authorization is not served: the server's one token may do everything, so it cannot say what RBAC would allow")
	case custom == nil && r.Kind.Group == "authentication.k8s.io":
		return notServed("authentication is not served: the server has one token, and no users")
	case custom != nil && custom.HasWebhook && r.Kind.Version != custom.StorageVersion && !oneShape:
		return notServed("conversion webhooks are not served: %s is stored at %s and needs its webhook for %s; ask for %[2]s",
			r.Resource.GroupResource(), custom.StorageVersion, r.Kind.Version)
	case r.Verb == inside.Watch && r.http.Header.Get("Upgrade") != "":
		return notServed("a watch over a WebSocket is not served; ask without the Upgrade header")
	case r.Subresource != subresource:
		return errNoSuchPath()
	case subresource == "" && !slices.Contains(discovery.Verbs(&r.kind.Listing), r.Verb.InDiscovery()):
		return errMethod()
	default:
		return nil
	}
}

// noSuchSubresource follows the server, whose handler of custom resources blames the object.
func (r *request) noSuchSubresource() error {
	if r.kind.Custom == nil {
		return errNoSuchPath()
	}
	status := apierrors.NewNotFound(r.Resource.GroupResource(), r.Name)
	status.ErrStatus.Message += fmt.Sprintf(": its CustomResourceDefinition has no subresource %.80q", r.Subresource)
	return status
}

// refuseImpersonation keeps a test of RBAC from passing because everything is allowed.
func (r *request) refuseImpersonation() error {
	if r.http.Header.Get("Impersonate-User") != "" {
		return notServed("authorization is not served, so no user can be impersonated")
	}
	return nil
}
