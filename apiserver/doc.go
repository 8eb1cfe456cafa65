// Package apiserver serves a [cluster.Cluster] over HTTP, as kube-apiserver would, in the process of
// a test. Code that takes a *rest.Config runs on it unchanged: client-go, a controller-runtime Manager,
// and, through a kubeconfig, kubectl and Helm.
//
//	func TestReconcile(t *testing.T) {
//		server := apiserver.Start(t, apiserver.Options{CRDPaths: []string{"../config/crd/bases"}})
//		manager, err := ctrl.NewManager(server.Config(), ctrl.Options{})
//		...
//	}
//
// A server is cheap, so give each test its own, or a [Server.Fork] of one that is prepared.
//
// It listens on loopback only, with TLS and a random token. What it does not serve, such as logs, exec,
// authorization and conversion webhooks, is refused with a Status that says so. docs/apiserver.md has more.
package apiserver
