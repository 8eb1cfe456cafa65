package apiserver_test

import (
	"net/http"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/apiserver"
)

func TestATypedClientPostsToSubresources(t *testing.T) {
	for _, contentType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		t.Run(contentType, func(t *testing.T) {
			config := apiserver.Start(t, apiserver.Options{Stock: true}).Config()
			config.ContentType, config.APIPath = contentType, "/api"
			config.GroupVersion, config.NegotiatedSerializer = &corev1.SchemeGroupVersion, scheme.Codecs.WithoutConversion()
			client, err := rest.RESTClientFor(config)
			if err != nil {
				t.Fatal(err)
			}
			post := func(path string, body runtime.Object) (result rest.Result) {
				t.Helper()
				var code int
				if result = client.Post().Suffix("namespaces/default", path).Body(body).Do(t.Context()).StatusCode(&code); code != http.StatusCreated {
					t.Fatalf("POST %s: %d, %v", path, code, result.Error())
				}
				return result
			}
			named := metav1.ObjectMeta{Name: "web"}
			pod := &corev1.Pod{ObjectMeta: named, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}}}
			reread := func() error { return client.Get().Suffix("namespaces/default/pods/web").Do(t.Context()).Into(pod) }
			post("pods", pod)

			post("pods/web/binding", &corev1.Binding{ObjectMeta: named, Target: corev1.ObjectReference{Name: "node-1"}})
			if err := reread(); err != nil || pod.Spec.NodeName != "node-1" {
				t.Fatalf("after the binding: %v, %v", pod, err)
			}

			post("pods/web/eviction", &policyv1.Eviction{ObjectMeta: named, DeleteOptions: metav1.NewDeleteOptions(0)})
			if err := reread(); !apierrors.IsNotFound(err) {
				t.Fatalf("after the eviction: %v", err)
			}

			request := &authenticationv1.TokenRequest{}
			if err := post("serviceaccounts/default/token", request).Into(request); err != nil || request.Status.Token == "" {
				t.Fatalf("the token request: %v, %v", request, err)
			}
		})
	}
}
