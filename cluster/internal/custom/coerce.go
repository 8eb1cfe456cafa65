// Package custom does to a custom resource what its schema asks of the server: pruning, defaults,
// validation and CEL rules. Each walks the definition's openAPIV3Schema beside the object.
package custom

import (
	"errors"
	"slices"
	"strconv"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
)

// node is one level of an openAPIV3Schema. It is nil where there is no schema.
type node object.Map

func (n node) get() object.Map { return object.Map(n) }

// child returns the schema of the value under key.
func (n node) child(key string) node {
	if property := n.get().Map("properties", key); property != nil {
		return node(property)
	}
	return node(n.get().Map("additionalProperties"))
}

func (n node) items() node            { return node(n.get().Map("items")) }
func (n node) preservesUnknown() bool { return n.get().Bool("x-kubernetes-preserve-unknown-fields") }
func (n node) isResource() bool       { return n.get().Bool("x-kubernetes-embedded-resource") }
func (n node) nullable() bool         { return n.get().Bool("nullable") }
func (n node) listType() string       { return n.get().String("x-kubernetes-list-type") }
func (n node) listKeys() []string     { return n.get().Strings("x-kubernetes-list-map-keys") }

// Coerce makes obj fit its kind, in place: unknown fields and nulls that are not allowed go, and
// metadata takes the form of ObjectMeta. It returns the paths of the unknown fields.
func Coerce(kind *schema.Kind, obj object.Map) (unknown []string, err error) {
	c := coercion{metadata: kind.Root.Child("metadata")}
	c.object(kind.Custom.Schema, obj, "", true, false)
	slices.Sort(c.unknown)
	return c.unknown, named(obj, c.err)
}

// DecodeMetadata does only that part of [Coerce] which concerns obj's own metadata.
func DecodeMetadata(kind *schema.Kind, obj object.Map) error {
	c := coercion{metadata: kind.Root.Child("metadata")}
	c.resource(obj, "")
	return named(obj, c.err)
}

func named(obj object.Map, err error) error {
	var fault *object.FieldError
	if errors.As(err, &fault) {
		fault.Object = object.Name(obj)
	}
	return err
}

type coercion struct {
	metadata *schema.Type
	unknown  []string
	err      error
}

// value coerces what is at path. preserve holds for the items of a list that preserves unknown fields.
func (c *coercion) value(s node, value any, path string, preserve bool) {
	switch value := value.(type) {
	case map[string]any:
		c.object(s, value, path+".", s.isResource(), preserve)
	case []any:
		for i, item := range value {
			if !object.IsScalar(item) {
				c.value(s.items(), item, path+"["+strconv.Itoa(i)+"]", preserve || s.preservesUnknown())
			}
		}
	}
}

func (c *coercion) object(s node, obj object.Map, prefix string, isResource, preserve bool) {
	if isResource {
		c.resource(obj, prefix)
	}
	for key, value := range obj {
		child := s.child(key)
		switch {
		case isResource && isStandardField(key):
		case child == nil && (preserve || s.preservesUnknown()):
		case child == nil && s["additionalProperties"] == nil:
			c.unknown = append(c.unknown, prefix+key)
			delete(obj, key)
		case value == nil && child != nil && !child.nullable() && child["default"] == nil:
			delete(obj, key)
		case !object.IsScalar(value):
			c.value(child, value, prefix+key, false)
		}
	}
}

func (c *coercion) resource(obj object.Map, prefix string) {
	for _, name := range []string{"apiVersion", "kind"} {
		if value, found := obj[name]; found && object.TypeName(value) != object.TypeName("") {
			c.fail(&object.FieldError{Path: "." + prefix + name, Problem: "must be a string, but is " + object.TypeName(value)})
		}
	}
	metadata, found := obj["metadata"]
	if !found {
		return
	}
	decoded, unknown, err := typed.DecodeValue(c.metadata, metadata)
	var fault *object.FieldError
	if errors.As(err, &fault) {
		c.fail(&object.FieldError{Path: "." + prefix + "metadata" + fault.Path, Problem: fault.Problem})
		return
	}
	if m := object.AsMap(decoded); m["creationTimestamp"] == nil {
		delete(m, "creationTimestamp")
	}
	obj["metadata"] = decoded
	for _, path := range unknown {
		c.unknown = append(c.unknown, prefix+"metadata."+path)
	}
}

// fail keeps the fault with the first path, so that the order of a map does not choose.
func (c *coercion) fail(fault *object.FieldError) {
	var earlier *object.FieldError
	if !errors.As(c.err, &earlier) || fault.Path < earlier.Path {
		c.err = fault
	}
}

func isStandardField(name string) bool {
	return name == "apiVersion" || name == "kind" || name == "metadata"
}
