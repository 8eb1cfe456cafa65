//go:build unix

// Command fake does one apply on controller-runtime's fake client.
package main

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/kubeapply/kubeapply/tools/bench/coldstart/oneapply"
)

func main() {
	oneapply.Main(func(manifest *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		peer := fake.NewClientBuilder().WithReturnManagedFields().Build()
		return manifest, peer.Apply(context.Background(), client.ApplyConfigurationFromUnstructured(manifest), client.FieldOwner("gitops"))
	})
}
