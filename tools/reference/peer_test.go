package reference

import (
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubeapply/kubeapply/internal/fieldmanager/managertest"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

// The peer's schemas owe nothing to ours: client-go's for built-in kinds, and kube-openapi's reading
// of the definition for the custom one.

const metadataSchema = `{"type": "object", "properties": {
	"name": {"type": "string"}, "uid": {"type": "string"},
	"labels": {"type": "object", "additionalProperties": {"type": "string"}},
	"annotations": {"type": "object", "additionalProperties": {"type": "string"}},
	"finalizers": {"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "string"}},
	"managedFields": {"type": "array", "items": {"type": "object"}}
}}`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func typeConverter(t *testing.T, kind *openapi.Kind) managedfields.TypeConverter {
	if !kind.Custom() {
		return applyconfigurations.NewTypeConverter(scheme.Scheme)
	}
	models := map[string]*spec.Schema{}
	for _, version := range object.Map(managertest.Definition(t).Object).Maps("spec", "versions") {
		root := version.Map("schema", "openAPIV3Schema")
		properties := root.Map("properties")
		properties["apiVersion"], properties["kind"] = map[string]any{"type": "string"}, map[string]any{"type": "string"}
		properties["metadata"] = json.RawMessage(metadataSchema)
		root["x-kubernetes-group-version-kind"] = []any{map[string]any{"group": "example.com", "version": version["name"], "kind": "Widget"}}
		model := &spec.Schema{}
		if err := json.Unmarshal(must(json.Marshal(root)), model); err != nil {
			t.Fatal(err)
		}
		models[version.String("name")] = model
	}
	return must(managedfields.NewTypeConverter(models, false))
}

// newPeer sets up a FieldManager as the server does for a kind or its status.
func newPeer(types managedfields.TypeConverter, kind *openapi.Kind, subresource string) *managedfields.FieldManager {
	gvk, reset := kind.GroupVersionKind(), fieldpath.NewSet()
	for _, path := range resetFields(kind, subresource) {
		reset.Insert(fieldpath.MakePathOrDie(object.List(strings.Split(path, ".")...)...))
	}
	filters := fieldpath.NewExcludeFilterSetMap(map[fieldpath.APIVersion]*fieldpath.Set{fieldpath.APIVersion(gvk.GroupVersion().String()): reset})
	return must(managedfields.NewDefaultCRDFieldManager(types, plain{}, plain{}, plain{}, gvk, gvk.GroupVersion(), subresource, filters))
}

func resetFields(kind *openapi.Kind, subresource string) []string {
	switch {
	case subresource != "" && kind.Custom():
		return []string{"spec", "metadata"}
	case subresource != "" && kind.Resource() == "deployments":
		return []string{"spec", "metadata.labels"}
	case subresource != "" && kind.Resource() == "pods":
		return []string{"spec", "metadata.deletionTimestamp", "metadata.ownerReferences"}
	case subresource != "":
		return []string{"spec"}
	}
	for _, name := range kind.Subresources() {
		if name == "status" {
			return []string{"status"}
		}
	}
	return nil
}

// plain converts as a custom resource without a webhook does, and sets no defaults.
type plain struct{ runtime.ObjectConvertor }

func (plain) Default(runtime.Object) {}

func (plain) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	out := in.DeepCopyObject()
	out.GetObjectKind().SetGroupVersionKind(target.(schema.GroupVersion).WithKind(in.GetObjectKind().GroupVersionKind().Kind))
	return out, nil
}

// New returns the zero value of a built-in kind's Go type.
func (plain) New(gvk schema.GroupVersionKind) (runtime.Object, error) {
	empty := &unstructured.Unstructured{}
	if zero, err := scheme.Scheme.New(gvk); err == nil {
		empty.Object = must(runtime.DefaultUnstructuredConverter.ToUnstructured(zero))
	}
	empty.SetGroupVersionKind(gvk)
	return empty, nil
}
