package reference

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeapply/kubeapply/managedfields"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/ssa"
	"github.com/kubeapply/kubeapply/threeway"
)

// A typed client returns Go values whose TypeMeta is empty.
func TestPurePackagesTakeTypedObjects(t *testing.T) {
	kind := must(openapi.Builtin().Find("deployment"))
	untyped := func(d *appsv1.Deployment) *unstructured.Unstructured {
		d.TypeMeta = metav1.TypeMeta{}
		return &unstructured.Unstructured{Object: must(runtime.DefaultUnstructuredConverter.ToUnstructured(d))}
	}
	manifest := func(image string) *unstructured.Unstructured {
		d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
		d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "web", Image: image}}
		return untyped(d)
	}
	typed := func(obj *unstructured.Unstructured) *appsv1.Deployment {
		d := &appsv1.Deployment{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, d); err != nil {
			t.Fatal(err)
		}
		return d
	}
	live := untyped(typed(must(ssa.Apply(kind, nil, manifest("web:1"), ssa.Options{Manager: "a"}))))
	extracted := must(managedfields.Extract(kind, live, managedfields.ExtractOptions{Manager: "a"}))
	if got := typed(extracted); got.Kind != "Deployment" || got.Spec.Template.Spec.Containers[0].Image != "web:1" {
		t.Errorf("Extract gave %v", extracted)
	}
	for name, result := range map[string]*unstructured.Unstructured{
		"ssa.Apply":  must(ssa.Apply(kind, live, manifest("web:2"), ssa.Options{Manager: "a"})),
		"ssa.Update": must(ssa.Update(kind, live, manifest("web:2"), ssa.Options{})),
		"threeway":   must(threeway.Apply(kind, live, must(threeway.Diff(kind, live, manifest("web:2"), threeway.Options{})))),
	} {
		if got := typed(result); got.Kind != "Deployment" || got.Spec.Template.Spec.Containers[0].Image != "web:2" {
			t.Errorf("%s gave %v", name, result)
		}
	}
}
