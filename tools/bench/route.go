//go:build unix

package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

//go:embed routes.yaml
var routeDefinition []byte

type content = map[string]any

// newRoute returns a route of three rules. word is in each of its paths and names.
func newRoute(word string, weight int64) *unstructured.Unstructured {
	match := func(kind, path string) []any {
		return []any{content{"path": content{"type": kind, "value": path + word}}}
	}
	backend := func(name string) content { return content{"name": name + word, "port": int64(80)} }
	canary := backend("canary")
	canary["weight"] = weight
	return &unstructured.Unstructured{Object: content{
		"apiVersion": "example.com/v1", "kind": "Route", "metadata": content{"name": "shop", "namespace": "default"},
		"spec": content{
			"hosts":    []any{word + ".example.com"},
			"gateways": []any{content{"name": "public" + word, "listener": "https"}},
			"rules": []any{
				content{
					"matches": match("Prefix", "/shop/"), "backends": []any{canary, backend("stable")},
					"filters": []any{content{"type": "Request", "request": []any{content{"name": "tenant", "value": word}}}},
				},
				content{
					"matches": match("Prefix", "/api/"), "backends": []any{backend("api")},
					"filters": []any{content{"type": "Rewrite", "rewrite": content{"type": "Prefix", "prefix": "/" + word}}},
				},
				content{"matches": match("Exact", "/health/"), "backends": []any{backend("health")}},
			},
		},
	}}
}

func routeWithNewWeight(n int64) *unstructured.Unstructured { return newRoute("a", n) }
func routeWithAllNew(n int64) *unstructured.Unstructured    { return newRoute(fmt.Sprint("a", n), n) }

type applyFunc func(obj *unstructured.Unstructured, options metav1.ApplyOptions) (*unstructured.Unstructured, error)

// routeContest applies the nth route on the nth turn, so that no side sees a manifest twice.
func routeContest(nth func(int64) *unstructured.Unstructured) func(context.Context, *subject) (contestants, error) {
	return func(ctx context.Context, _ *subject) (contestants, error) {
		server, err := controlplane.Start(ctx)
		if err != nil {
			return contestants{}, err
		}
		pair := contestants{tearDown: server.Stop}
		peer, err := dynamic.NewForConfig(server.Config())
		if err == nil {
			pair.theirs, err = dryRunRoutes(ctx, nth, applyThrough(ctx, peer))
		}
		if err == nil {
			c := cluster.New(cluster.Options{})
			pair.ours, err = dryRunRoutes(ctx, nth, func(obj *unstructured.Unstructured, options metav1.ApplyOptions) (*unstructured.Unstructured, error) {
				return c.Apply(ctx, obj, options)
			})
		}
		if err != nil {
			return contestants{}, errors.Join(err, server.Stop())
		}
		return pair, nil
	}
}

func applyThrough(ctx context.Context, peer dynamic.Interface) applyFunc {
	resources := map[string]string{"Route": "routes", "CustomResourceDefinition": "customresourcedefinitions"}
	return func(obj *unstructured.Unstructured, options metav1.ApplyOptions) (*unstructured.Unstructured, error) {
		gvk := obj.GroupVersionKind()
		resource := schema.GroupVersionResource{Group: gvk.Group, Version: gvk.Version, Resource: resources[gvk.Kind]}
		return peer.Resource(resource).Namespace(obj.GetNamespace()).Apply(ctx, obj.GetName(), obj, options)
	}
}

// dryRunRoutes stores the definition and a first route, and makes sure that the rules are enforced.
func dryRunRoutes(ctx context.Context, nth func(int64) *unstructured.Unstructured, apply applyFunc) (operation, error) {
	definition, stored := &unstructured.Unstructured{}, metav1.ApplyOptions{FieldManager: applier}
	if err := yaml.Unmarshal(routeDefinition, definition); err != nil {
		return nil, err
	}
	if _, err := apply(definition, stored); err != nil {
		return nil, err
	}
	var refusal error
	if err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		_, refusal = apply(nth(0), stored) // a real server takes a moment to serve a new kind
		return refusal == nil, nil
	}); err != nil {
		return nil, errors.Join(err, refusal)
	}
	portless := newRoute("a", 1)
	delete(object.Map(portless.Object).Maps("spec", "rules")[0].Maps("backends")[0], "port")
	if _, err := apply(portless, stored); err == nil {
		return nil, errors.New("a route that breaks a rule was accepted")
	}
	var n int64
	return func() error {
		n++
		result, err := apply(nth(n), metav1.ApplyOptions{FieldManager: applier, DryRun: []string{metav1.DryRunAll}})
		if err == nil && result.GetGeneration() != 2 {
			return fmt.Errorf("the route is at generation %d, and should have changed once", result.GetGeneration())
		}
		return err
	}, nil
}
