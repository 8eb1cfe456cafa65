package apiserver_test

import (
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protowire"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/internal/httpcases"
)

func TestProtobufStoresWhatJSONDoes(t *testing.T) {
	t.Parallel()
	labels := map[string]string{"app": "web"}
	sent := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.DeploymentSpec{
		Replicas: ptr.To[int32](0),
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			AutomountServiceAccountToken: ptr.To(false),
			Volumes:                      []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
			Containers: []corev1.Container{{
				Name: "web", Image: "web:1",
				Resources:      corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.MustParse("0.5")}},
				ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromString("http")}}},
			}},
		}},
	}}
	var stored []*appsv1.Deployment
	for _, format := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		config := apiserver.Start(t, apiserver.Options{}).Config()
		config.ContentType = format
		client := kubernetes.NewForConfigOrDie(config).AppsV1().Deployments("default")
		if _, err := client.Create(t.Context(), sent, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
		if err := client.Delete(t.Context(), "web", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}); err != nil {
			t.Fatal(err)
		}
		got, err := client.Get(t.Context(), "web", metav1.GetOptions{})
		if err != nil {
			t.Fatal(err)
		}
		got.CreationTimestamp, got.ManagedFields[0].Time = metav1.Time{}, nil
		stored = append(stored, got)
	}
	if diff := cmp.Diff(stored[0], stored[1]); diff != "" {
		t.Errorf("(-JSON +protobuf)\n%s", diff)
	}
}

// wireField encodes a field that holds text or a message.
func wireField(number protowire.Number, value string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value))
}

func protobufPost(path, apiVersion, kind, message string) httpcases.Case {
	return httpcases.Case{
		Send: "POST " + path, Headers: map[string]string{"Content-Type": runtime.ContentTypeProtobuf},
		Body: "k8s\x00" + wireField(1, wireField(1, apiVersion)+wireField(2, kind)) + wireField(2, message),
	}
}

func TestNoProtobufFieldIsDroppedInSilence(t *testing.T) {
	t.Parallel()
	const future = 999
	pod := func(inContainer string) httpcases.Case {
		container := wireField(1, "web") + wireField(2, "web:1") + inContainer
		return protobufPost("/api/v1/namespaces/default/pods?dryRun=All", "v1", "Pod", wireField(1, wireField(1, "web"))+wireField(2, wireField(2, container)))
	}
	number := func(value uint64) string {
		return string(protowire.AppendVarint(protowire.AppendTag(nil, future, protowire.VarintType), value))
	}
	deep := ""
	for range 2000 {
		deep = wireField(28, deep) // not
	}
	const lacks = "kubeapply: Pod.spec.containers has protobuf field 999, which this program's Go type lacks"
	empty := []string{lacks + "; it is empty, and is taken to be unset"}
	tests := []struct {
		why      string
		request  httpcases.Case
		code     int
		says     string
		warnings []string
	}{
		{"all is known", pod(""), http.StatusCreated, "", []string{}},
		{"unknown text", pod(wireField(future, "x")), http.StatusUnsupportedMediaType, lacks + "; send JSON", nil},
		{"an unknown number", pod(number(1)), http.StatusUnsupportedMediaType, lacks, nil},
		{"empty text", pod(wireField(future, "")), http.StatusCreated, "", empty},
		{"a zero", pod(number(0)), http.StatusCreated, "", empty},
		{"a message that is cut off", pod("\x0a\x7f"), http.StatusBadRequest, "not protobuf", nil},
		{"an unknown kind", protobufPost(configMapsPath, "v1", "Future", ""), http.StatusUnsupportedMediaType, "no Go type for v1 Future", nil},
		{"another kind", protobufPost(configMapsPath, "v1", "Secret", ""), http.StatusBadRequest, "cannot be handled as a ConfigMap", nil},
		{"a custom resource", protobufPost(widgetsPath, "example.com/v1", "Widget", ""), http.StatusUnsupportedMediaType, "cannot be sent as protobuf", nil},
		{
			"a schema that nests and nests",
			protobufPost("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", "apiextensions.k8s.io/v1", "CustomResourceDefinition",
				wireField(2, wireField(7, wireField(4, wireField(1, deep))))),
			http.StatusBadRequest, "levels deep", nil,
		},
	}
	config := apiserver.Start(t, apiserver.Options{CRDPaths: []string{"testdata/crds"}}).Config()
	for _, test := range tests {
		c := test.request
		c.Why, c.Code, c.Says, c.Warnings = test.why, test.code, test.says, test.warnings
		expectAnswers(t, config, c)
	}
}
