// Package openapidoc writes a catalog's kinds as the OpenAPI documents that a server publishes.
package openapidoc

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	openapiv3 "github.com/google/gnostic-models/openapiv3"
	"google.golang.org/protobuf/proto"

	"github.com/kubeapply/kubeapply/apiserver/internal/discovery"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// Publisher keeps each document for as long as its kinds stay the same. The zero value is ready,
// and it is safe for concurrent use.
type Publisher struct {
	mu sync.Mutex
	v3 map[string]*Document
	v2 *Document
}

// Document is written when it is first read.
type Document struct {
	// Hash changes when the document may have. It is drawn at random, so that the index of all
	// documents can be given without writing any.
	Hash           string
	JSON, Protobuf func() ([]byte, error)
	resources      []*schema.Resource
}

// V3 returns the document of each API version, by a path such as "apis/apps/v1". resources are the
// catalog's own, and source is nil unless that is a real cluster's. The map must not be changed.
func (p *Publisher) V3(catalog *openapi.Catalog, resources []*schema.Resource, source inside.Source) map[string]*Document {
	p.mu.Lock()
	defer p.mu.Unlock()
	documents := map[string]*Document{}
	for _, group := range discovery.Of(resources) {
		for _, v := range group.Versions {
			documents[v.Path()] = p.v3[v.Path()].renewed(v.Resources, asProtobuf(openapiv3.ParseDocument), func() ([]byte, error) {
				// Where nothing was redefined, one request takes the place of one for each kind.
				if source != nil && !slices.ContainsFunc(v.Resources, isLocal) {
					if published, _ := source.Document(v.GroupVersion); published != nil { // else the definitions may be readable
						return published, nil
					}
				}
				return json.Marshal(writeV3(catalog.Release(), kindsOf(catalog, v.Resources)))
			})
		}
	}
	p.v3 = documents
	return documents
}

// V2 returns the one document of all kinds. It has their schemas and no paths, which is what
// kubectl needs to check the items of a List, and to pass over a kind that is not defined yet.
// It lacks those that only a real cluster describes, which kubectl then leaves to the server.
func (p *Publisher) V2(catalog *openapi.Catalog, resources []*schema.Resource) *Document {
	p.mu.Lock()
	defer p.mu.Unlock()
	local := slices.DeleteFunc(slices.Clone(resources), func(r *schema.Resource) bool { return r.Remote })
	p.v2 = p.v2.renewed(local, asProtobuf(openapiv2.ParseDocument), func() ([]byte, error) {
		return json.Marshal(writeV2(catalog.Release(), kindsOf(catalog, local)))
	})
	return p.v2
}

func isLocal(r *schema.Resource) bool { return !r.Remote }

// renewed returns d, which may be nil, or its successor. Catalogs share a resource until it is redefined.
func (d *Document) renewed(resources []*schema.Resource, convert func([]byte) ([]byte, error), write func() ([]byte, error)) *Document {
	if d != nil && slices.Equal(d.resources, resources) {
		return d
	}
	next := &Document{Hash: rand.Text(), JSON: sync.OnceValues(write), resources: resources}
	next.Protobuf = sync.OnceValues(func() ([]byte, error) {
		data, err := next.JSON()
		if err != nil {
			return nil, err
		}
		return convert(data)
	})
	return next
}

// kindsOf leaves out a kind whose schema a real cluster withholds, so that its group can still be
// used. A request for that kind is told why it cannot.
func kindsOf(catalog *openapi.Catalog, resources []*schema.Resource) (kinds []*schema.Kind) {
	for _, r := range resources {
		if kind, err := catalog.Kind(r.GVK); err == nil {
			kinds = append(kinds, schema.Of(kind))
		}
	}
	return kinds
}

func asProtobuf[M proto.Message](parse func([]byte) (M, error)) func([]byte) ([]byte, error) {
	return func(data []byte) ([]byte, error) {
		message, err := parse(data)
		if err != nil {
			return nil, err
		}
		return proto.Marshal(message)
	}
}

func info(release string) object.Map { return object.Map{"title": "Kubernetes", "version": release} }

func writeV3(release string, kinds []*schema.Kind) object.Map {
	paths := object.Map{}
	for _, kind := range kinds {
		addPaths(paths, kind)
	}
	return object.Map{"openapi": "3.0.0", "info": info(release), "paths": paths, "components": object.Map{"schemas": v3.definitions(kinds)}}
}

func writeV2(release string, kinds []*schema.Kind) object.Map {
	return object.Map{"swagger": "2.0", "info": info(release), "paths": object.Map{}, "definitions": v2.definitions(kinds)}
}
