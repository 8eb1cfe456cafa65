package openapi

import (
	"cmp"
	"slices"
	"sync"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// FromDocuments returns the kinds that a cluster's own OpenAPI v3 documents describe, built-in and
// custom, and no others. Each is the JSON of one API version, as from
//
//	kubectl get --raw /openapi/v3/apis/apps/v1
//
// Where two describe one kind, the later wins. A document that cannot be used is a [*FieldError];
// so is one beyond 32 MiB, 2,000,000 values, 50,000 schemas or 200 levels of nesting.
//
// [Catalog.Release] is the embedded release nearest to the one that the documents state, or the
// default one where they state none.
//
// OpenAPI does not say whether the server keeps a field's zero value. That, and short names, are
// taken from the nearest embedded release that has the field. A field that none has is kept as it
// is written, except that an empty list or map is dropped, and that a string, number or boolean
// whose schema default is its zero is never left out.
//
// Nor does OpenAPI give a custom resource's short names, storage version or scale paths: its
// objects are stored at the version that wrote them, and it has no scale subresource here. Add its
// definition with [Catalog.WithCRDs] for those.
func FromDocuments(docs ...[]byte) (*Catalog, error) {
	documents, err := schema.ReadDocuments(docs...)
	if err != nil {
		return nil, err
	}
	if len(documents.Resources) == 0 {
		return nil, &FieldError{Object: "OpenAPI documents", Problem: "no kind is served: a kind needs its URLs under paths, and its schema under components"}
	}
	nearest := releaseOf(cmp.Or(documents.Minor, defaultMinor))
	c := &Catalog{release: nearest, verified: documents.Minor == nearest.minor && nearest.catalog().verified, fromDocuments: true, builtin: index{}, custom: index{}}
	compiler, lock := &schema.Compiler{Definitions: documents.Definitions, Declare: nearest.declare}, &sync.Mutex{}
	named := func(name string) *schema.Type {
		lock.Lock()
		defer lock.Unlock()
		return compiler.Named(name)
	}
	for _, r := range documents.Resources {
		if documents.Custom[r.GVK] {
			c.addPublished(r, documents.Definitions[r.TypeName])
			continue
		}
		r = nearest.discovered(r)
		c.builtin.add(newEntry(r, func() *schema.Kind { return r.Kind(named(r.TypeName), nearest.minor) }))
	}
	return c, nil
}

// addPublished adds a custom resource from the schema that a server publishes for it.
func (c *Catalog) addPublished(r schema.Resource, published object.Map) {
	r.Subresources = slices.DeleteFunc(r.Subresources, func(name string) bool { return name == "scale" })
	c.custom.add(newEntry(r, func() *schema.Kind {
		source := object.CopyMap(published)
		dropReferences(source)
		kind := r.Kind(schema.CompileCustom(source, c.release.typeNamed(schema.ObjectMetaName), false), c.release.minor)
		kind.Custom = &schema.Custom{Schema: source, StorageVersion: r.GVK.Version, HasRules: hasRules(source), Version: func(name string) *schema.Kind {
			other, _ := c.Kind(r.GVK.GroupKind().WithVersion(name)) // nil if it is not served
			return schema.Of(other)
		}}
		return kind
	}))
}

// dropReferences turns each metadata back into the plain object that it is in a definition.
func dropReferences(source object.Map) {
	if source == nil {
		return
	}
	if schema.Reference(source) != "" {
		clear(source)
		source["type"] = "object"
	}
	for _, property := range source.Map("properties") {
		dropReferences(object.AsMap(property))
	}
	dropReferences(source.Map("items"))
	dropReferences(source.Map("additionalProperties"))
}

// declare borrows how a field is declared in Go, from a field of the same name and type. Only then
// can a struct be no pointer, so that no document can make one that holds itself.
func (r *release) declare(owner *schema.Type, field *schema.Field) {
	for _, other := range r.byNearness() {
		if t := other.typeNamed(owner.Name); t != nil {
			if known := t.Fields[field.Name]; known != nil && known.Type.Name == field.Type.Name && known.Type.Shape == field.Type.Shape {
				field.Pointer, field.OmitEmpty, field.OmitZero = known.Pointer, known.OmitEmpty, known.OmitZero
				return
			}
		}
	}
	switch shape := field.Type.Shape; {
	case shape == schema.List || shape == schema.Map:
		field.OmitEmpty = true
	case field.Type.IsScalar() && field.Default != nil && object.IsZero(field.Default):
		// The OpenAPI generator gives this default to just the scalars that are always written.
	default:
		field.Pointer, field.OmitEmpty = true, true
	}
}

func (r *release) discovered(resource schema.Resource) schema.Resource {
	for _, other := range r.byNearness() {
		if known := other.catalog().builtin[resource.GVK.GroupKind()]; known != nil {
			return resource.Discovered(known[0].Resource)
		}
	}
	return resource
}
