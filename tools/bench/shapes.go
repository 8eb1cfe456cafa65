//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/object"
)

// A shape is one way in which input grows.
type shape struct {
	name  string
	sizes []int
	make  func(size int) change
}

// change is a release and its next version. others are applied between them, each by its own manager.
type change struct {
	before, after, others []*unstructured.Unstructured
}

func shapes() []shape {
	return []shape{
		{"env", []int{60, 600, 6000}, entries(func(names []string, values []any) *unstructured.Unstructured {
			env := make([]any, len(names))
			for i := range env {
				env[i] = map[string]any{"name": names[i], "value": values[i]}
			}
			return deployment("web", map[string]any{"name": "web", "image": "web:1", "env": env})
		})},
		{"set", []int{60, 600, 6000}, entries(func(names []string, _ []any) *unstructured.Unstructured {
			for i := range names {
				names[i] = "example.com/" + names[i]
			}
			obj := configMap(map[string]any{})
			obj.SetFinalizers(names)
			return obj
		})},
		{"map", []int{60, 600, 6000}, entries(func(names []string, values []any) *unstructured.Unstructured {
			data := map[string]any{}
			for i, name := range names {
				data[name] = values[i]
			}
			return configMap(data)
		})},
		{"managers", []int{10, 100}, managers},
		{"release", []int{1000, 10000}, release},
	}
}

// entries gives a shape in which the next version drops a tenth of the entries, changes a tenth and
// adds a tenth. Each version is shuffled in its own way.
func entries(build func(names []string, values []any) *unstructured.Unstructured) func(int) change {
	return func(size int) change {
		random := rand.New(rand.NewPCG(1, 2))
		version := func(next bool) []*unstructured.Unstructured {
			var names []string
			var values []any
			for _, n := range random.Perm(size) {
				name, value := fmt.Sprint("E", n), "1"
				if next && n%10 == 0 {
					name += "x"
				} else if next && n%10 == 1 {
					value = "2"
				}
				names, values = append(names, name), append(values, value)
			}
			return []*unstructured.Unstructured{build(names, values)}
		}
		return change{before: version(false), after: version(true)}
	}
}

func managers(size int) change {
	c := change{
		before: []*unstructured.Unstructured{configMap(map[string]any{"changed": "1", "dropped": "1"})},
		after:  []*unstructured.Unstructured{configMap(map[string]any{"changed": "2"})},
	}
	for manager := range size - 1 {
		data := map[string]any{}
		for key := range 10 {
			data[fmt.Sprintf("m%d-%d", manager, key)] = "1"
		}
		c.others = append(c.others, configMap(data))
	}
	return c
}

func release(size int) change {
	var c change
	for n := range size {
		name := fmt.Sprint("web-", n)
		c.before = append(c.before, deployment(name, map[string]any{"name": "web", "image": "web:1", "args": object.List("-v")}))
		c.after = append(c.after, deployment(name, map[string]any{"name": "web", "image": "web:2"}))
	}
	return c
}

func configMap(data map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "settings", "namespace": "default"}, "data": data,
	}}
}

func deployment(name string, container map[string]any) *unstructured.Unstructured {
	content := object.Map{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": map[string]any{"name": name, "namespace": "default"}}
	content.Ensure("spec", "selector", "matchLabels")["app"] = name
	content.Ensure("spec", "template", "metadata", "labels")["app"] = name
	content.Ensure("spec", "template", "spec")["containers"] = []any{container}
	return &unstructured.Unstructured{Object: content}
}
