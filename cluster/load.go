package cluster

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/display"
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
//
// With [Options.ReadyWorkloads], the loaded workloads are then made ready like any others.
func (c *Cluster) Load(ctx context.Context, objects ...*unstructured.Unstructured) error {
	_, err := c.load(ctx, objects, object.Content, false)
	if err == nil && c.options.ReadyWorkloads {
		ids := make([]object.ID, len(objects))
		for i, obj := range objects {
			ids[i] = object.Map(obj.Object).ID()
			ids[i].Namespace = cmp.Or(ids[i].Namespace, metav1.NamespaceDefault) // every workload has one
		}
		internals{c}.MakeReady(ctx, ids...)
	}
	return err
}

// loading is an object that is being loaded.
type loading struct {
	content object.Map
	record  *record
	doubts  []string
	// err says why it cannot be loaded.
	err error
}

// load leaves out the objects that cannot be loaded if skipOdd is set, and otherwise fails on them.
func (c *Cluster) load(ctx context.Context, objects []*unstructured.Unstructured, contentOf object.Reader, skipOdd bool) (odd []inside.Odd, err error) {
	if err := c.ready(ctx); err != nil {
		return nil, err
	}
	objects = slices.DeleteFunc(slices.Clone(objects), inside.IsSavedPart)
	dump := make([]loading, len(objects))
	for i, obj := range objects {
		dump[i].content, dump[i].err = contentOf(fmt.Sprintf("object %d of the dump", i+1), obj)
	}
	err = c.store.update(func(s *state) error {
		catalog := withDefinitions(s.catalog, dump)
		inorder.Spread(runtime.GOMAXPROCS(0), len(dump), func(i int) {
			if d := &dump[i]; d.err == nil {
				d.doubts = doubtsOfOwners(d.content)
				d.record, d.err = loadedRecord(catalog, d.content, func(doubt string) { d.doubts = append(d.doubts, doubt) })
			}
		})
		for i, d := range dump {
			if d.err != nil {
				odd = append(odd, inside.Odd{Object: objects[i], Err: d.err})
			}
		}
		if len(odd) > 0 && !skipOdd {
			return odd[0].Err
		}
		dump = slices.DeleteFunc(dump, func(d loading) bool { return d.err != nil })
		if len(dump) > 0 && c.store.listed.Load() { // or a watch from the last list would miss these objects
			s.revision++
		}
		s.load(catalog, dump)
		return nil
	})
	if err != nil {
		return nil, badRequest("loading a dump: %w", err)
	}
	for _, text := range foldDoubts(dump) {
		warning.Add(ctx, "%s", display.Text(text))
	}
	return odd, nil
}

// withDefinitions adds a dump's kinds to a catalog, and marks the definitions that cannot be read.
func withDefinitions(catalog *openapi.Catalog, dump []loading) *openapi.Catalog {
	for i, d := range dump {
		if d.err != nil || d.content.ID().GroupKind != definitionKind {
			continue
		}
		if wider, err := catalog.WithCRDs(&unstructured.Unstructured{Object: d.content}); err != nil {
			dump[i].err = err
		} else {
			catalog = wider
		}
	}
	return catalog
}

func (s *state) load(catalog *openapi.Catalog, dump []loading) {
	s.catalog, s.fromDump = catalog, true
	for _, d := range dump {
		version, _ := resourceVersion(d.record.content)
		s.revision = max(s.revision, version)
	}
	for _, d := range dump {
		loaded := d.record
		s.put(loaded, inside.Writer{Verb: inside.Load})
		if home := namespaceKey(loaded.key.Namespace); home.Name != "" && !s.find(home).exists() {
			s.records.ReplaceOrInsert(&record{key: home, implied: true})
		}
	}
}

// doubtsOfOwners is for a dump alone. What comes straight from a server has the managedFields that it stores.
func doubtsOfOwners(content object.Map) []string {
	switch {
	case !content.Has("metadata", "managedFields") && !isUntouchedAccount(content):
		return []string{"no managedFields, so nothing is known of who owns what; make the dump with --show-managed-fields"}
	case !fieldmanager.Decodes(content):
		return []string{"managedFields that cannot be read, so a server-side apply is refused and an update drops them"}
	default:
		return nil
	}
}

func loadedRecord(catalog *openapi.Catalog, content object.Map, doubt func(string)) (*record, error) {
	address, err := addressOf(content)
	if err != nil {
		return nil, err
	}
	if address.name.Name == "" {
		return nil, &object.FieldError{Object: object.Name(content), Path: ".metadata.name", Problem: "is required"}
	}
	public, err := catalog.Kind(address.gvk)
	if err != nil {
		doubt(fmt.Sprintf("a kind that is not served: %v", err))
		return &record{key: object.NewID(address.gvk.GroupKind(), address.name), content: content}, nil // it waits for its definition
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
func foldDoubts(dump []loading) (texts []string) {
	var order []string
	about := map[string][]object.Map{}
	for _, d := range dump {
		for _, doubt := range d.doubts {
			if about[doubt] == nil {
				order = append(order, doubt)
			}
			about[doubt] = append(about[doubt], d.content)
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
