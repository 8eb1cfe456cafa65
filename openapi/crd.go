package openapi

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// WithCRDs returns a catalog that also serves the custom resources of some
// CustomResourceDefinitions (apiextensions.k8s.io/v1). A definition takes the place of an earlier
// one of the same group and kind. It may lack apiVersion and kind, as one from a typed client does.
// c is not changed.
//
// A definition from which no schema can be made is a [*FieldError]. That is less than the server
// checks: apply it to a cluster to see whether it would be accepted.
func (c *Catalog) WithCRDs(crds ...*unstructured.Unstructured) (*Catalog, error) {
	next := c.withOwnCustom()
	for _, crd := range crds {
		content, err := object.Content("CustomResourceDefinition", crd)
		if err != nil {
			return nil, err
		}
		object.Map(content).FillType(wellknown.DefinitionKind())
		if failure := checkCRD(content); failure != nil {
			failure.Object = object.Name(content)
			return nil, failure
		}
		next.define(object.Map(content).Map("spec"))
	}
	return next, nil
}

// Without returns a catalog that lacks a custom resource, at all its versions. Built-in kinds stay.
func (c *Catalog) Without(gk runtimeschema.GroupKind) *Catalog {
	next := c.withOwnCustom()
	delete(next.custom, gk)
	return next
}

func (c *Catalog) withOwnCustom() *Catalog {
	next := *c.orBuiltin()
	if next.custom = maps.Clone(next.custom); next.custom == nil {
		next.custom = index{}
	}
	return &next
}

// definition is the spec of a CustomResourceDefinition that passed checkCRD.
type definition struct {
	spec    object.Map
	release *release
	// kinds has every version, since objects may be stored at one that is not served.
	kinds map[string]func() *schema.Kind
}

func (c *Catalog) define(spec object.Map) {
	d := &definition{spec: spec, release: c.release, kinds: map[string]func() *schema.Kind{}}
	delete(c.custom, runtimeschema.GroupKind{Group: spec.String("group"), Kind: spec.String("names", "kind")})
	for _, version := range spec.Maps("versions") {
		resource := d.resource(version)
		compile := sync.OnceValue(func() *schema.Kind { return d.compile(resource, version) })
		d.kinds[resource.GVK.Version] = compile
		if version.Bool("served") {
			c.custom.add(newEntry(resource, compile))
		}
	}
}

func (d *definition) resource(version object.Map) schema.Resource {
	names := d.spec.Map("names")
	r := schema.Resource{
		GVK:        runtimeschema.GroupVersionKind{Group: d.spec.String("group"), Version: version.String("name"), Kind: names.String("kind")},
		Plural:     names.String("plural"),
		Singular:   cmp.Or(names.String("singular"), strings.ToLower(names.String("kind"))),
		ShortNames: names.Strings("shortNames"),
		Categories: names.Strings("categories"),
		Namespaced: d.spec.String("scope") == "Namespaced",
	}
	for _, name := range [...]string{"scale", "status"} {
		if version.Has("subresources", name) {
			r.Subresources = append(r.Subresources, name)
		}
	}
	return r
}

func (d *definition) compile(resource schema.Resource, version object.Map) *schema.Kind {
	source := version.Map("schema", "openAPIV3Schema")
	root := schema.CompileCustom(source, d.release.typeNamed(schema.ObjectMetaName), d.spec.Bool("preserveUnknownFields"))
	kind := resource.Kind(root, d.release.minor)
	kind.Custom = &schema.Custom{
		Schema:     source,
		Names:      d.spec.Map("names"),
		Declared:   version,
		Version:    d.version,
		HasRules:   hasRules(source),
		HasWebhook: d.spec.String("conversion", "strategy") == "Webhook",
	}
	for _, other := range d.spec.Maps("versions") {
		kind.Custom.VersionNames = append(kind.Custom.VersionNames, other.String("name"))
		if other.Bool("storage") {
			kind.Custom.StorageVersion = other.String("name")
		}
	}
	if scale := version.Map("subresources", "scale"); scale != nil {
		kind.Custom.Scale = &schema.Scale{
			SpecReplicas:   splitJSONPath(scale.String("specReplicasPath")),
			StatusReplicas: splitJSONPath(scale.String("statusReplicasPath")),
			LabelSelector:  splitJSONPath(scale.String("labelSelectorPath")),
		}
	}
	if version.Bool("deprecated") {
		kind.Custom.DeprecationWarning = cmp.Or(version.String("deprecationWarning"), d.deprecationWarning(resource.GVK))
	}
	return kind
}

func (d *definition) version(name string) *schema.Kind {
	if compile := d.kinds[name]; compile != nil {
		return compile()
	}
	return nil
}

// deprecationWarning names the newest later version that is served and not deprecated itself.
func (d *definition) deprecationWarning(gvk runtimeschema.GroupVersionKind) string {
	newest := gvk
	for _, other := range d.spec.Maps("versions") {
		if other.Bool("served") && !other.Bool("deprecated") && compareVersions(other.String("name"), newest.Version) < 0 {
			newest.Version = other.String("name")
		}
	}
	text := fmt.Sprintf("%s %s is deprecated", gvk.GroupVersion(), gvk.Kind)
	if newest != gvk {
		text += fmt.Sprintf("; use %s %s", newest.GroupVersion(), gvk.Kind)
	}
	return text
}

func splitJSONPath(path string) []string {
	if path == "" {
		return nil
	}
	return strings.Split(strings.TrimPrefix(path, "."), ".")
}

// hasRules reports whether a schema has a CEL rule anywhere.
func hasRules(source object.Map) bool {
	if source == nil {
		return false
	}
	for _, property := range source.Map("properties") {
		if hasRules(object.AsMap(property)) {
			return true
		}
	}
	return len(source.List("x-kubernetes-validations")) > 0 || hasRules(source.Map("items")) || hasRules(source.Map("additionalProperties"))
}
