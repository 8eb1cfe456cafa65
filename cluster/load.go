package cluster

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/fieldmanager"
	"github.com/kubeapply/kubeapply/internal/inorder"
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
	doubts := make([][]string, len(contents))
	if err := c.store.update(func(s *state) error { return s.load(contents, definitions, doubts) }); err != nil {
		return badRequest("loading a dump: %w", err)
	}
	for _, text := range foldDoubts(contents, doubts) {
		warning.Add(ctx, "%s", text)
	}
	return nil
}

// load fills doubts with what is doubtful about each of the contents.
func (s *state) load(contents []object.Map, definitions []*unstructured.Unstructured, doubts [][]string) error {
	catalog := s.catalog
	if len(definitions) > 0 {
		var err error
		if catalog, err = catalog.WithCRDs(definitions...); err != nil {
			return err
		}
	}
	records, errs := make([]*record, len(contents)), make([]error, len(contents))
	inorder.Spread(runtime.GOMAXPROCS(0), len(contents), func(i int) {
		records[i], errs[i] = loadedRecord(catalog, contents[i], func(doubt string) { doubts[i] = append(doubts[i], doubt) })
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	s.catalog, s.fromDump = catalog, true
	for _, loaded := range records {
		version, _ := resourceVersion(loaded.content)
		s.revision = max(s.revision, version)
		s.put(loaded, inside.Writer{Verb: inside.Load})
		if home := namespaceKey(loaded.key.Namespace); home.Name != "" && !s.find(home).exists() {
			s.records.ReplaceOrInsert(&record{key: home, implied: true})
		}
	}
	return nil
}

func loadedRecord(catalog *openapi.Catalog, content object.Map, doubt func(string)) (*record, error) {
	address, err := addressOf(content)
	if err != nil {
		return nil, err
	}
	if address.name.Name == "" {
		return nil, &object.FieldError{Object: object.Name(content), Path: ".metadata.name", Problem: "is required"}
	}
	if !content.Has("metadata", "managedFields") {
		doubt("no managedFields, so nothing is known of who owns what; make the dump with --show-managed-fields")
	} else if !fieldmanager.Decodes(content) {
		doubt("managedFields that cannot be read, so a server-side apply is refused and an update drops them")
	}

	public, err := catalog.Kind(address.gvk)
	if err != nil {
		doubt(fmt.Sprintf("a kind that is not served: %v", err))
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
		loaded.settled = kind.Custom == nil && object.Equal(readBack(kind, decoded), content)
	case kind.Custom != nil:
		doubt(fmt.Sprintf("the field .%s, which the CustomResourceDefinition lacks, so a write prunes it", unknown[0]))
	default:
		loaded.newer = newerFields(kind.Root, content)
		doubt(fmt.Sprintf("fields that Kubernetes %s lacks (%s); they are kept, but their defaults and the way "+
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

// foldDoubts returns one warning for each doubt, however many objects it is about.
func foldDoubts(contents []object.Map, doubts [][]string) (texts []string) {
	var order []string
	about := map[string][]object.Map{}
	for i, content := range contents {
		for _, doubt := range doubts[i] {
			if about[doubt] == nil {
				order = append(order, doubt)
			}
			about[doubt] = append(about[doubt], content)
		}
	}
	for _, doubt := range order {
		first, more := object.Name(about[doubt][0]), len(about[doubt])-1
		if more == 0 {
			texts = append(texts, fmt.Sprintf("in the dump, %s has %s", first, doubt))
		} else {
			texts = append(texts, fmt.Sprintf("in the dump, %s and %d more have %s", first, more, doubt))
		}
	}
	return texts
}
