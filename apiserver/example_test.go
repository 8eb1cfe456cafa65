package apiserver_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/cluster"
)

// An operator's custom resource gets its default, and its dependent goes when it does. In a test,
// apiserver.Start(t, options) replaces New and Close.
func Example() {
	ctx := context.Background()
	server, err := apiserver.New(ctx, apiserver.Options{CRDPaths: []string{"testdata/crds"}, Stock: true})
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	widgets := dynamic.NewForConfigOrDie(server.Config()).
		Resource(schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}).Namespace("default")
	configMaps := kubernetes.NewForConfigOrDie(server.Config()).CoreV1().ConfigMaps("default")

	widget, err := widgets.Create(ctx, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": "blue"}, "spec": map[string]any{},
	}}, metav1.CreateOptions{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(widget.Object["spec"])

	owner := metav1.NewControllerRef(widget, widget.GroupVersionKind())
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "settings", OwnerReferences: []metav1.OwnerReference{*owner}}}
	if _, err := configMaps.Create(ctx, settings, metav1.CreateOptions{}); err != nil {
		log.Panic(err)
	}
	if err := widgets.Delete(ctx, "blue", metav1.DeleteOptions{}); err != nil {
		log.Panic(err)
	}
	_, err = configMaps.Get(ctx, "settings", metav1.GetOptions{})
	fmt.Println(err)
	// Output:
	// map[size:1]
	// configmaps "settings" not found
}

// The handler alone needs no socket.
func ExampleHandler() {
	handler := apiserver.Handler(cluster.New(cluster.Options{}))
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/api/v1/namespaces/default", nil))
	fmt.Println(answer.Code, answer.Header().Get("Content-Type"))
	// Output: 200 application/json
}
