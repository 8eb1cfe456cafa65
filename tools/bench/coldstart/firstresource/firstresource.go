// Package firstresource is what the two programs that start a server share: all but the start.
package firstresource

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Definition is the CRD of the resource that [Main] stores.
const Definition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer, minimum: 1}
              colour: {type: string, default: ` + DefaultColour + `}
`

// DefaultColour is what a server fills in.
const DefaultColour = "red"

// Start starts a server with the CRDs of a folder.
type Start func(folder string) (config *rest.Config, stop func() error, err error)

// Main starts a server on the folder that is its argument, creates a Widget and prints its colour.
// The server stops when standard input ends, so that its memory can be read until then.
func Main(start Start) {
	if err := run(start); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(start Start) (err error) {
	config, stop, err := start(os.Args[1])
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	widget := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": "first"}, "spec": map[string]any{"size": int64(1)},
	}}
	widgets := client.Resource(widget.GroupVersionKind().GroupVersion().WithResource("widgets")).Namespace(metav1.NamespaceDefault)
	stored, err := widgets.Create(context.Background(), widget, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	colour, _, _ := unstructured.NestedString(stored.Object, "spec", "colour")
	fmt.Println(colour)
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}
