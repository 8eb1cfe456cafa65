package managedfields_test

import (
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/managedfields"
	"github.com/kubeapply/kubeapply/openapi"
)

// dump is part of what kubectl get --show-managed-fields -o yaml prints.
const dump = `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  managedFields:
  - manager: gitops
    operation: Apply
    apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:minReadySeconds: {}
  - manager: autoscaler
    operation: Update
    apiVersion: apps/v1
    subresource: scale
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:replicas: {}
spec:
  minReadySeconds: 10
  replicas: 5
  revisionHistoryLimit: 10
`

func load() (*openapi.Kind, *unstructured.Unstructured) {
	live := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(dump), live); err != nil {
		log.Fatal(err)
	}
	kind, err := openapi.Builtin().Kind(live.GroupVersionKind())
	if err != nil {
		log.Fatal(err)
	}
	return kind, live
}

func ExampleOwners() {
	kind, live := load()
	owners, err := managedfields.Owners(kind, live, ".spec.replicas")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(owners[0].Manager, "through", owners[0].Subresource)
	// Output: autoscaler through scale
}

func ExampleFields() {
	kind, live := load()
	fields, err := managedfields.Fields(kind, live, "")
	if err != nil {
		log.Fatal(err)
	}
	for _, field := range fields {
		fmt.Println(field.Path, len(field.Owners))
	}
	// Output:
	// .spec.minReadySeconds 1
	// .spec.replicas 1
	// .spec.revisionHistoryLimit 0
}

func ExampleExtract() {
	kind, live := load()
	manifest, err := managedfields.Extract(kind, live, managedfields.ExtractOptions{Manager: "gitops"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(manifest.Object)
	// Output: map[apiVersion:apps/v1 kind:Deployment metadata:map[name:web] spec:map[minReadySeconds:10]]
}

func ExampleTransfer() {
	kind, live := load()
	edited, err := managedfields.Transfer(kind, live, "autoscaler", "gitops", ".spec.replicas")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(managedfields.Owned(edited, "gitops"))
	// Output: [.spec.minReadySeconds .spec.replicas] <nil>
}
