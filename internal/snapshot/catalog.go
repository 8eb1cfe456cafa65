package snapshot

import (
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/openapi"
)

var definitionKind = wellknown.DefinitionKind().GroupKind()

// Catalog returns every kind that the cluster serves. The schema of one that is not embedded is read
// when it is first used: from its definition, or else from the cluster's OpenAPI.
func (s *Snapshot) Catalog() *openapi.Catalog { return s.catalog() }

// Version is of [inside.Source].
func (s *Snapshot) Version() string { return s.overview.Version }

// OtherRelease returns the cluster's version if that release is not embedded, or else "".
func (s *Snapshot) OtherRelease() string {
	if _, err := openapi.Release(s.overview.Version); err != nil {
		return s.overview.Version
	}
	return ""
}

func (s *Snapshot) newCatalog() *openapi.Catalog {
	var minor int
	if parsed, err := version.ParseGeneric(s.overview.Version); err == nil {
		minor = int(parsed.Minor())
	}
	empty := schema.Discover(openapi.Builtin(), minor, nil)
	nearest, _ := openapi.Release(empty.Release()) // it is an embedded one
	isEmbedded := s.OtherRelease() == ""

	published := map[string]func() (*openapi.Catalog, error){}
	documented := func(version runtimeschema.GroupVersion) func() (*openapi.Catalog, error) {
		if published[version.String()] == nil {
			published[version.String()] = sync.OnceValues(func() (*openapi.Catalog, error) { return s.published(version) })
		}
		return published[version.String()]
	}
	defined := map[runtimeschema.GroupKind]func() (*openapi.Catalog, error){}
	served := make([]schema.Served, len(s.overview.Resources))
	for i, r := range s.overview.Resources {
		gvk := r.GVK()
		served[i].Resource = schema.Resource{
			GVK: gvk, Plural: r.Plural, Singular: r.Singular, ShortNames: r.ShortNames, Categories: r.Categories,
			Namespaced: r.Namespaced, Subresources: r.Subresources, Verbs: r.Verbs,
		}
		known := nearest.Versions(gvk.GroupKind())
		if isEmbedded && slices.Contains(known, gvk.Version) {
			continue
		}
		var sources []func() (*openapi.Catalog, error)
		if len(known) == 0 && strings.Contains(gvk.Group, ".") {
			if defined[gvk.GroupKind()] == nil {
				defined[gvk.GroupKind()] = sync.OnceValues(func() (*openapi.Catalog, error) { return s.defined(empty, r) })
			}
			sources = append(sources, defined[gvk.GroupKind()])
		}
		sources = append(sources, documented(gvk.GroupVersion()))
		served[i].Read = func() (*schema.Kind, error) { return s.kindFrom(r, sources) }
	}
	return schema.Discover(empty, minor, served)
}

// kindFrom returns a kind from the first catalog that has it. A source may have none to give.
func (s *Snapshot) kindFrom(r Resource, sources []func() (*openapi.Catalog, error)) (*schema.Kind, error) {
	for _, source := range sources {
		catalog, err := source()
		if err != nil {
			return nil, err
		}
		if catalog != nil && slices.Contains(catalog.Versions(r.GVK().GroupKind()), r.GVK().Version) {
			kind, err := catalog.Kind(r.GVK())
			return schema.Of(kind), err
		}
	}
	// It may have vanished, which a request for it tells.
	if s.server != nil && r.takes("list") {
		if _, err := s.server.List(r, Query{MetadataOnly: true, Most: 1}); err != nil && !apierrors.IsForbidden(err) {
			s.fail(err)
			return nil, err
		}
	}
	return nil, &inside.Unread{Verb: "get", Resources: []string{"the schema of " + r.String()}, Problem: "neither a definition nor the cluster's OpenAPI shows it"}
}

// defined returns the catalog of a resource's definition, or nil if there is none to be had.
func (s *Snapshot) defined(empty *openapi.Catalog, r Resource) (*openapi.Catalog, error) {
	definitions, unread := s.Answer(inside.Question{ID: object.ID{GroupKind: definitionKind, Name: r.String()}})
	if unread != nil {
		s.Note(unread)
	}
	if err := s.Err(); err != nil || len(definitions) == 0 {
		return nil, err
	}
	catalog, err := empty.WithCRDs(definitions...)
	if err != nil {
		return nil, &inside.Unread{Verb: "use", Resources: []string{"the definition of " + r.String()}, Problem: err.Error()}
	}
	return catalog, nil
}

// published returns the catalog of an API version's OpenAPI, or nil if the cluster has none.
func (s *Snapshot) published(version runtimeschema.GroupVersion) (*openapi.Catalog, error) {
	document, err := s.Document(version)
	if document == nil {
		return nil, err
	}
	catalog, err := openapi.FromDocuments(document)
	if err != nil {
		return nil, &inside.Unread{Verb: "use", Resources: []string{DocumentPath(version)}, Problem: err.Error()}
	}
	return catalog, nil
}

// Document is of [inside.Source].
func (s *Snapshot) Document(version runtimeschema.GroupVersion) ([]byte, error) {
	unread := &inside.Unread{Verb: "get", Resources: []string{DocumentPath(version)}}
	s.mu.Lock()
	document := s.documents[version.String()]
	s.mu.Unlock()
	var err error
	switch {
	case document != nil:
	case s.server == nil:
		unread.Problem = notSaved
		return nil, unread
	default:
		document, err = s.server.Document(version)
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case apierrors.IsForbidden(err):
		return nil, unread
	case err != nil:
		s.fail(err)
		return nil, err
	}
	s.mu.Lock()
	s.documents[version.String()] = document
	s.mu.Unlock()
	return document, nil
}

// DocumentPath is where a server has the OpenAPI v3 of an API version.
func DocumentPath(version runtimeschema.GroupVersion) string { return "/openapi/v3" + APIPath(version) }

// APIPath is where a server has the resources of an API version.
func APIPath(version runtimeschema.GroupVersion) string {
	if version.Group == "" {
		return "/api/" + version.Version
	}
	return "/apis/" + version.String()
}
