package openapi_test

import (
	"fmt"
	"log"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/openapi"
)

// The two engines can disagree about one list: client-side apply takes 53/TCP and 53/UDP for one port.
func ExampleKind_Field() {
	service, err := openapi.Builtin().Find("svc")
	if err != nil {
		log.Fatal(err)
	}
	ports, err := service.Field("spec.ports")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("server-side:", ports.ListType, "by", ports.ListKeys)
	fmt.Println("client-side:", ports.PatchStrategy, "by", ports.PatchMergeKey)
	// Output:
	// server-side: map by [port protocol]
	// client-side: merge by port
}

func ExampleCatalog_Kind() {
	_, err := openapi.Builtin().Kind(schema.FromAPIVersionAndKind("batch/v1beta1", "CronJob"))
	fmt.Println(err)
	// Output: no matches for kind "CronJob" in version "batch/v1beta1": it was removed in Kubernetes 1.25; use apiVersion "batch/v1"
}

func ExampleCatalog_WithCRDs() {
	text, err := os.ReadFile("testdata/widgets.yaml")
	if err != nil {
		log.Fatal(err)
	}
	var crd unstructured.Unstructured
	if err := yaml.Unmarshal(text, &crd); err != nil {
		log.Fatal(err)
	}
	catalog, err := openapi.Builtin().WithCRDs(&crd)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(catalog.Versions(schema.GroupKind{Group: "example.com", Kind: "Widget"}))
	// Output: [v1 v1beta1]
}

func ExampleRelease() {
	catalog, err := openapi.Release("v1.35.2")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(catalog.Release(), "checked against a real server:", catalog.Verified())
	// Output: 1.35 checked against a real server: false
}
