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
	docs, shortNames, err := fetch(ctx, client)
	if err != nil {
		return nil, err
	}
	documents, err := schema.ReadDocuments(docs...)
	if err != nil {
		return nil, err
	}
	if len(documents.Resources) != len(shortNames) {
		return nil, fmt.Errorf("OpenAPI has %d kinds and discovery %d", len(documents.Resources), len(shortNames))
	}
	for i, r := range documents.Resources {
		documents.Resources[i].ShortNames = shortNames[r.GVK]
	}
	source, err := loadSource(ctx, fmt.Sprintf("v0.%d.%d", v.Minor(), v.Patch()))
	return &release{
		header:      table.Header{Release: fmt.Sprintf("1.%d", v.Minor()), Verified: true, Source: "v" + v.String()},
		resources:   documents.Resources,
		definitions: documents.Definitions,
		source:      source,
	}, err
}

// fetch returns the OpenAPI document of each API version, and each kind's short names.
func fetch(ctx context.Context, client *discovery.DiscoveryClient) ([][]byte, map[runtimeschema.GroupVersionKind][]string, error) {
	_, lists, err := client.ServerGroupsAndResources()
	if err != nil {
		return nil, nil, err
	}
	var docs [][]byte
	shortNames := map[runtimeschema.GroupVersionKind][]string{}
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
			if !strings.Contains(r.Name, "/") {
				shortNames[runtimeschema.FromAPIVersionAndKind(list.GroupVersion, r.Kind)] = slices.Clone(r.ShortNames)
			}
		}
	}
	return docs, shortNames, nil
}
