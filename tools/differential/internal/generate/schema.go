// Package generate makes up objects, and turns that several managers take on them.
//
// It reads the real server's OpenAPI and nothing of the library's, so that the two cannot share a
// mistake. bases.yaml has a valid object of each kind, and hints.yaml what OpenAPI does not say of
// valid values. A mutation that the server refuses is forgotten, so objects grow and stay valid.
package generate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

// node is a schema with its references resolved.
type node struct {
	// name is the end of the OpenAPI name, as in "core.v1.Probe". It is empty for an inline schema.
	name   string
	raw    object.Map
	fields map[string]*node
	// elem is the schema of a list's items or of a map's values.
	elem *node
	// mergeKey belongs to the field that holds the list.
	mergeKey string
}

func (n *node) shortName() string { return n.name[strings.LastIndex(n.name, ".")+1:] }
func (n *node) isList() bool      { return n.raw.String("type") == "array" }
func (n *node) isMap() bool       { return n.elem != nil && !n.isList() }
func (n *node) names() []string   { return slices.Sorted(maps.Keys(n.fields)) }

// leaf looks through lists and maps.
func (n *node) leaf() *node {
	if n.elem != nil {
		return n.elem.leaf()
	}
	return n
}

// keys gives the fields that tell the items of a list apart, for either engine.
func (n *node) keys() []string {
	if keys := n.raw.Strings("x-kubernetes-list-map-keys"); len(keys) > 0 || n.mergeKey == "" {
		return keys
	}
	return []string{n.mergeKey}
}

// child is nil where the schema says nothing. n may be nil.
func (n *node) child(key string) *node {
	switch {
	case n == nil:
		return nil
	case n.fields[key] != nil:
		return n.fields[key]
	default:
		return n.elem
	}
}

type resolver struct {
	schemas object.Map
	named   map[string]*node
}

func (r *resolver) resolve(raw object.Map) *node {
	if all := raw.Maps("allOf"); len(all) == 1 && all[0].Has("$ref") {
		raw = all[0]
	}
	if reference := raw.String("$ref"); reference != "" {
		return r.byName(strings.TrimPrefix(reference, "#/components/schemas/"))
	}
	return r.fill(&node{}, raw)
}

func (r *resolver) byName(name string) *node {
	if r.named[name] == nil {
		parts := strings.Split(name, ".")
		r.named[name] = &node{name: strings.Join(parts[max(0, len(parts)-3):], ".")}
		r.fill(r.named[name], r.schemas.Map(name))
	}
	return r.named[name]
}

func (r *resolver) fill(n *node, raw object.Map) *node {
	n.raw, n.mergeKey, n.fields = raw, raw.String("x-kubernetes-patch-merge-key"), map[string]*node{}
	for name, property := range raw.Map("properties") {
		n.fields[name] = r.resolve(object.AsMap(property))
	}
	for _, key := range []string{"items", "additionalProperties"} {
		if elem := raw.Map(key); elem != nil {
			n.elem = r.resolve(elem)
		}
	}
	return n
}

// kind is one kind at one version.
type kind struct {
	apiVersion, name string
	root             *node
	status, scale    bool
	namespaced       bool
	// base is a small valid object.
	base object.Map
	// traits are changes that meet the settings of an episode.
	traits []any
}

func (k *kind) group() string { return k.apiVersion[:max(0, strings.Index(k.apiVersion, "/"))] }

// servedKinds gives each kind that the server stores, at each version.
func servedKinds(ctx context.Context, client *server.Client) ([]*kind, error) {
	groups, err := client.Get(ctx, "/apis")
	if err != nil {
		return nil, err
	}
	apiVersions := []string{"v1"}
	for _, group := range groups.Maps("groups") {
		// An APIService would make the server dial out. CRDs are generated apart, with their objects.
		if name := group.String("name"); name == "apiregistration.k8s.io" || name == "apiextensions.k8s.io" {
			continue
		}
		for _, version := range group.Maps("versions") {
			apiVersions = append(apiVersions, version.String("groupVersion"))
		}
	}
	var kinds []*kind
	for _, apiVersion := range apiVersions {
		found, err := kindsAt(ctx, client, apiVersion)
		if err != nil {
			return nil, fmt.Errorf("read the kinds of %s: %w", apiVersion, err)
		}
		kinds = append(kinds, found...)
	}
	return kinds, nil
}

func kindsAt(ctx context.Context, client *server.Client, apiVersion string) ([]*kind, error) {
	list, err := client.Get(ctx, server.Root(apiVersion))
	if err != nil {
		return nil, err
	}
	document, err := client.Get(ctx, "/openapi/v3"+server.Root(apiVersion))
	if err != nil {
		return nil, err
	}
	resources := list.Maps("resources")
	has := func(name string) bool {
		return slices.ContainsFunc(resources, func(r object.Map) bool { return r.String("name") == name })
	}
	r := &resolver{schemas: document.Map("components", "schemas"), named: map[string]*node{}}
	var kinds []*kind
	for _, resource := range resources {
		plural := resource.String("name")
		if strings.Contains(plural, "/") || !slices.Contains(resource.Strings("verbs"), "patch") {
			continue
		}
		k := &kind{apiVersion: apiVersion, name: resource.String("kind"), status: has(plural + "/status"), scale: has(plural + "/scale")}
		k.namespaced = resource.Bool("namespaced")
		if k.root = r.rootOf(k); k.root == nil {
			return nil, fmt.Errorf("OpenAPI has no schema for %s", k.name)
		}
		kinds = append(kinds, k)
	}
	return kinds, nil
}

func (r *resolver) rootOf(k *kind) *node {
	for name, raw := range r.schemas {
		for _, gvk := range object.AsMap(raw).Maps("x-kubernetes-group-version-kind") {
			if gvk.String("kind") == k.name && strings.TrimPrefix(gvk.String("group")+"/"+gvk.String("version"), "/") == k.apiVersion {
				return r.byName(name)
			}
		}
	}
	return nil
}
