package cluster_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/patch"
)

// FuzzWrites sends any two objects through every verb. The first may define the kind of the second.
func FuzzWrites(f *testing.F) {
	const (
		service = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: NodePort, ports: [{port: 80}]}}`
		job     = `{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}`
		scaler  = `{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {maxReplicas: 3, scaleTargetRef: {kind: Deployment, name: web}}}`
	)
	for _, pair := range [][2]string{{settings, settings}, {web, web}, {dumped, web}, {widgets, widget}, {service, service}, {job, job}, {scaler, scaler}} {
		first, _ := json.Marshal(parse(pair[0]))
		second, _ := json.Marshal(parse(pair[1]))
		f.Add(first, second)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		h := start(t, cluster.Options{})
		for _, data := range [][]byte{first, second} {
			content, _ := object.ParseJSON(data)
			obj := &unstructured.Unstructured{Object: object.AsMap(content)}
			for _, write := range []func() error{
				func() error { return errorOf(h.Create(h.ctx, obj, metav1.CreateOptions{})) },
				func() error { return errorOf(h.Apply(h.ctx, obj, metav1.ApplyOptions{FieldManager: "fuzz"})) },
				func() error { return errorOf(h.Apply(h.ctx, obj, metav1.ApplyOptions{FieldManager: "fuzz"}, "status")) },
				func() error { return errorOf(h.Update(h.ctx, obj, metav1.UpdateOptions{})) },
				func() error { return h.Load(h.ctx, obj) },
				func() error { return errorOf(h.merge(obj, string(second))) },
				func() error { return errorOf(h.merge(obj, `{"spec":{"replicas":2}}`, "scale")) },
			} {
				before := h.Objects()
				err := write()
				if err == nil {
					continue
				}
				if codeOf(err) == 0 || strings.Contains(err.Error(), patch.Panicked) {
					t.Fatalf("not a refusal: %v", err)
				}
				if diff := cmp.Diff(before, h.Objects()); diff != "" {
					t.Fatalf("%v changed the store:\n%s", err, diff)
				}
			}
		}
	})
}

func errorOf(_ *unstructured.Unstructured, err error) error { return err }
