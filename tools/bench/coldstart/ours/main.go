//go:build unix

// Command ours does one apply on package cluster.
package main

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/tools/bench/coldstart/oneapply"
)

func main() {
	oneapply.Main(func(manifest *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return cluster.New(cluster.Options{}).Apply(context.Background(), manifest, metav1.ApplyOptions{FieldManager: "gitops"})
	})
}
