// This program is what a new user's module might hold when they follow the README's import steps.
package main

import (
	"context"
	"fmt"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/cluster"
)

func main() {
	settings := &unstructured.Unstructured{}
	settings.SetAPIVersion("v1")
	settings.SetKind("ConfigMap")
	settings.SetName("settings")
	stored, err := cluster.New(cluster.Options{}).Create(context.Background(), settings, metav1.CreateOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("stored in", stored.GetNamespace())
}
