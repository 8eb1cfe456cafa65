package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/schema/table"
)

// fromServer reads a running server's discovery and OpenAPI.
func fromServer(ctx context.Context, config *rest.Config) (*release, error) {
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	info, err := client.ServerVersion()
	if err != nil {
		return nil, err
	}
	v, err := version.ParseGeneric(info.GitVersion)
	if err != nil {
		return nil, err
	}
	docs, discovered, err := fetch(ctx, client)
	if err != nil {
		return nil, err
	}
	documents, err := schema.ReadDocuments(docs...)
	if err != nil {
		return nil, err
	}
	if len(documents.Resources) != len(discovered) {
		return nil, fmt.Errorf("OpenAPI has %d kinds and discovery %d", len(documents.Resources), len(discovered))
	}
	for i, r := range documents.Resources {
		documents.Resources[i] = r.Discovered(discovered[r.GVK])
	}
	source, err := loadSource(ctx, fmt.Sprintf("v0.%d.%d", v.Minor(), v.Patch()))
	return &release{
		header:      table.Header{Release: fmt.Sprintf("1.%d", v.Minor()), Verified: true, Source: "v" + v.String()},
		resources:   documents.Resources,
		definitions: documents.Definitions,
		source:      source,
	}, err
}

// fetch returns the OpenAPI document of each API version, and what discovery says of each kind.
func fetch(ctx context.Context, client *discovery.DiscoveryClient) ([][]byte, map[runtimeschema.GroupVersionKind]schema.Resource, error) {
	_, lists, err := client.ServerGroupsAndResources()
	if err != nil {
		return nil, nil, err
	}
	priorities, err := groupPriorities(ctx, client)
	if err != nil {
		return nil, nil, err
	}
	var docs [][]byte
	discovered := map[runtimeschema.GroupVersionKind]schema.Resource{}
	for _, list := range lists {
		prefix := "/openapi/v3/apis/"
		if list.GroupVersion == "v1" {
			prefix = "/openapi/v3/api/"
		}
		doc, err := client.RESTClient().Get().AbsPath(prefix+list.GroupVersion).SetHeader("Accept", "application/json").DoRaw(ctx)
		if err != nil {
			return nil, nil, fmt.Errorf("OpenAPI of %s: %w", list.GroupVersion, err)
		}
		docs = append(docs, doc)
		for _, r := range list.APIResources {
			if strings.Contains(r.Name, "/") {
				continue
			}
			if slices.Equal(r.Verbs, schema.AllVerbs()) {
				r.Verbs = nil
			}
			gvk := runtimeschema.FromAPIVersionAndKind(list.GroupVersion, r.Kind)
			discovered[gvk] = schema.Resource{ShortNames: r.ShortNames, Categories: r.Categories, Verbs: r.Verbs, Priority: priorities[gvk.Group]}
		}
	}
	return docs, discovered, nil
}

// groupPriorities reads the APIServices by which the server orders its groups.
func groupPriorities(ctx context.Context, client *discovery.DiscoveryClient) (map[string]int, error) {
	data, err := client.RESTClient().Get().AbsPath("/apis/apiregistration.k8s.io/v1/apiservices").SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	list, err := object.ParseJSON(data)
	// The group of the APIServices has none itself, and is listed before all others.
	priorities := map[string]int{"apiregistration.k8s.io": 18000}
	for _, service := range object.AsMap(list).Maps("items") {
		priorities[service.String("spec", "group")] = int(service.Int("spec", "groupPriorityMinimum"))
	}
	return priorities, err
}
