package apiserver_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/internal/httpcases"
)

const configMapsPath = "/api/v1/namespaces/default/configmaps"

func configMapsOn(server *apiserver.Server) typedcorev1.ConfigMapInterface {
	return kubernetes.NewForConfigOrDie(server.Config()).CoreV1().ConfigMaps("default")
}

func createConfigMap(t *testing.T, client typedcorev1.ConfigMapInterface, name string) *corev1.ConfigMap {
	t.Helper()
	created, err := client.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return created
}

func httpClientFor(t *testing.T, config *rest.Config) *http.Client {
	t.Helper()
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// expectAnswers sends the cases in order.
func expectAnswers(t *testing.T, config *rest.Config, cases ...httpcases.Case) {
	t.Helper()
	client := httpClientFor(t, config)
	for _, c := range cases {
		if err := c.Check(client, config.Host); err != nil {
			t.Error(err)
		}
	}
}

// rewriteLarge gives the ConfigMap "large" half a megabyte of new data, without HTTP.
func rewriteLarge(t *testing.T, server *apiserver.Server, round int) {
	t.Helper()
	large := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "large"},
		"data": map[string]any{"text": strings.Repeat("x", 512<<10) + strconv.Itoa(round)},
	}}
	if _, err := server.Cluster().Update(t.Context(), large, metav1.UpdateOptions{}); err != nil {
		t.Fatal(err)
	}
}
