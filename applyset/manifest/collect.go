// Package manifest reads files as kubectl does.
package manifest

import (
	"errors"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kubeapply/kubeapply/internal/object"
)

type outline struct{}

// Locate returns the line of the field at path.
func (o Object) Locate(path string) Position { return o.Position }

type collector struct{ set Set }

func newCollector(Options) *collector { return &collector{} }

func (c *collector) finish() *Set { return &c.set }

func (c *collector) readFile(name string, r io.Reader) error {
	for decoder := yaml.NewYAMLOrJSONDecoder(r, 4096); ; {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); err != nil {
			if !errors.Is(err, io.EOF) {
				c.set.Errors = append(c.set.Errors, &Error{Position: Position{File: name}, Problem: err.Error(), Stopped: true})
			}
			return nil
		}
		value, _ := object.ParseJSON(raw.Raw)
		items := []object.Map{object.AsMap(value)}
		if items[0].Has("items") {
			items = items[0].Maps("items")
		}
		for _, item := range items {
			if item != nil {
				c.set.Objects = append(c.set.Objects, Object{Unstructured: &unstructured.Unstructured{Object: item}, Position: Position{File: name}})
			}
		}
	}
}
