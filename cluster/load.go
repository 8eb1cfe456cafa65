package cluster

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/warning"
	"github.com/kubeapply/kubeapply/openapi"
)

// Load stores the objects of a dump (kubectl get -o yaml --show-managed-fields) exactly as they
// are, in place of any with the same names. Nothing is defaulted, validated or admitted. Either
// all are loaded or, with an error, none.
//
// The namespace of a loaded object counts as existing. Fields that the catalog's release lacks
// survive later writes. An object of an unknown kind is kept, and is served once its
// CustomResourceDefinition is there. Both get a warning, and so do missing managedFields.
func (c *Cluster) Load(ctx context.Context, objects ...*unstructured.Unstructured) error {
	return c.load(ctx, objects, object.Content)
}

func (c *Cluster) load(ctx context.Context, objects []*unstructured.Unstructured, contentOf func(role string, obj *unstructured.Unstructured) (map[string]any, error)) error {
	if err := c.ready(ctx); err != nil {
		return err
	}
	var contents []object.Map
	var definitions []*unstructured.Unstructured
	for i, obj := range objects {
		content, err := contentOf(fmt.Sprintf("object %d of the dump", i+1), obj)
		if err != nil {
			return badRequest("%w", err)
		}
		contents = append(contents, content)
		if loaded := (&unstructured.Unstructured{Object: content}); loaded.GroupVersionKind().GroupKind() == definitionKind {
			definitions = append(definitions, loaded)
		}
	}
	notes := &dumpNotes{}
	if err := c.store.update(func(s *state) error { return s.load(contents, definitions, notes) }); err != nil {
		return badRequest("loading a dump: %w", err)
	}
	for _, text := range notes.texts() {
		warning.Add(ctx, "%s", text)
	}
	return nil
}

func (s *state) load(contents []object.Map, definitions []*unstructured.Unstructured, notes *dumpNotes) error {
	catalog := s.catalog
	if len(definitions) > 0 {
		var err error
		if catalog, err = catalog.WithCRDs(definitions...); err != nil {
			return err
		}
	}
	records := make([]*record, len(contents))
	for i, content := range contents {
		var err error
		if records[i], err = loadedRecord(catalog, content, notes); err != nil {
			return err
		}
	}
	s.catalog, s.fromDump = catalog, true
	for _, loaded := range records {
		version, _ := resourceVersion(loaded.content)
		s.revision = max(s.revision, version)
		s.put(loaded, inside.Writer{Verb: inside.Load})
		if home := namespaceKey(loaded.key.Namespace); home.Name != "" && s.find(home) == nil {
			s.records.ReplaceOrInsert(&record{key: home, implied: true})
		}
	}
	return nil
}

func loadedRecord(catalog *openapi.Catalog, content object.Map, notes *dumpNotes) (*record, error) {
	address, err := addressOf(content)
	if err != nil {
		return nil, err
	}
	name := object.Name(content)
	if address.name.Name == "" {
		return nil, &object.FieldError{Object: name, Path: ".metadata.name", Problem: "is required"}
	}
	if !content.Has("metadata", "managedFields") {
		notes.add(name, "no managedFields, so nothing is known of who owns what; make the dump with --show-managed-fields")
	} else if !fieldmanager.Decodes(content) {
		notes.add(name, "managedFields that cannot be read, so a server-side apply is refused and an update drops them")
	}

	public, err := catalog.Kind(address.gvk)
	if err != nil {
		notes.add(name, fmt.Sprintf("a kind that is not served: %v", err))
		return &record{key: object.NewID(address.gvk.GroupKind(), address.name), content: content}, nil
	}
	kind := schema.Of(public)
	k, m := keyOf(kind, address.name), modelOf(catalog, kind)
	if kind.Namespaced { // a dump that was written by hand may leave it out
		content.Map("metadata")["namespace"] = k.Namespace
	}
	decoded, unknown, err := m.decode(content)
	if err != nil {
		return nil, err
	}
	loaded := &record{key: k, content: content, loadedAs: kind, reservations: reservationsOf(m, decoded)}
	switch {
	case len(unknown) == 0:
	case kind.Custom != nil:
		notes.add(name, fmt.Sprintf("the field .%s, which the CustomResourceDefinition lacks, so a write prunes it", unknown[0]))
	default:
		loaded.newer = newerFields(kind.Root, content)
		notes.add(name, fmt.Sprintf("fields that Kubernetes %s lacks (%s); they are kept, but their defaults and the way "+
			"that they merge are unknown, so choose the cluster's release", catalog.Release(), fieldNames(loaded.newer)))
	}
	return loaded, nil
}

func fieldNames(addresses []fieldAddress) string {
	names := make([]string, len(addresses))
	for i, address := range addresses {
		names[i] = address.field
	}
	return strings.Join(names, ", ")
}

// dumpNotes folds what is doubtful about many objects into one warning for each doubt.
type dumpNotes struct {
	doubts  []string
	objects map[string][]string
}

func (n *dumpNotes) add(name, doubt string) {
	if n.objects == nil {
		n.objects = map[string][]string{}
	}
	if n.objects[doubt] == nil {
		n.doubts = append(n.doubts, doubt)
	}
	n.objects[doubt] = append(n.objects[doubt], name)
}

func (n *dumpNotes) texts() []string {
	texts := make([]string, len(n.doubts))
	for i, doubt := range n.doubts {
		if names := n.objects[doubt]; len(names) == 1 {
			texts[i] = fmt.Sprintf("in the dump, %s has %s", names[0], doubt)
		} else {
			texts[i] = fmt.Sprintf("in the dump, %s and %d more have %s", names[0], len(names)-1, doubt)
		}
	}
	return texts
}
