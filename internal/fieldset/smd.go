package fieldset

import (
	"slices"
	"strconv"

	smd "sigs.k8s.io/structured-merge-diff/v4/schema"
	"sigs.k8s.io/structured-merge-diff/v4/typed"
	"sigs.k8s.io/structured-merge-diff/v4/value"

	"github.com/kubeapply/kubeapply/internal/schema"
)

// SMD's names for content without a schema. It knows the first by name.
const (
	deducedName = "__untyped_deduced_"
	opaqueName  = "__untyped_atomic_"
)

// Typed gives a value of a kind to SMD. The value must have passed [Check].
func Typed(kind *schema.Kind, v value.Value) *typed.TypedValue {
	compiled := schema.Derived(kind, compile)
	return typed.AsTypedUnvalidated(v, compiled.schema, compiled.root) //nolint:staticcheck // Check has validated it, and in our words
}

// smdSchema is a kind in SMD's terms. Every struct in it takes unknown fields, so that
// a live object from a later release keeps them. It is [Check] that refuses them in a manifest.
type smdSchema struct {
	schema *smd.Schema
	root   smd.TypeRef
}

func compile(kind *schema.Kind) smdSchema {
	c := compiler{refs: map[*schema.Type]smd.TypeRef{}, deduced: named(deducedName), opaque: named(opaqueName)}
	untyped, list := smd.Untyped, &smd.List{ElementType: c.opaque, ElementRelationship: smd.Atomic}
	c.define(c.deduced, smd.Atom{Scalar: &untyped, List: list, Map: &smd.Map{ElementType: c.deduced, ElementRelationship: smd.Separable}})
	c.define(c.opaque, smd.Atom{Scalar: &untyped, List: list, Map: &smd.Map{ElementType: c.opaque, ElementRelationship: smd.Atomic}})
	root := c.ref(kind.Root)
	return smdSchema{&smd.Schema{Types: c.types}, root}
}

type compiler struct {
	types           []smd.TypeDef
	refs            map[*schema.Type]smd.TypeRef
	deduced, opaque smd.TypeRef
}

func named(name string) smd.TypeRef { return smd.TypeRef{NamedType: &name} }

func (c *compiler) define(ref smd.TypeRef, atom smd.Atom) {
	c.types = append(c.types, smd.TypeDef{Name: *ref.NamedType, Atom: atom})
}

// ref names every list and map, since SMD compares inline types in depth at each value.
func (c *compiler) ref(t *schema.Type) smd.TypeRef {
	if shapeless(t) {
		if Granular(t) {
			return c.deduced
		}
		return c.opaque
	}
	if scalar := scalarOf(t); scalar != "" {
		return smd.TypeRef{Inlined: smd.Atom{Scalar: &scalar}}
	}
	ref, done := c.refs[t]
	if done {
		return ref
	}
	ref = named(strconv.Itoa(len(c.refs)))
	c.refs[t] = ref
	if t.Shape == schema.List {
		c.define(ref, smd.Atom{List: c.list(t)})
	} else {
		c.define(ref, smd.Atom{Map: c.fields(t, nil)})
	}
	return ref
}

func (c *compiler) list(t *schema.Type) *smd.List {
	if !Associative(t) {
		return &smd.List{ElementType: c.ref(t.Elem), ElementRelationship: smd.Atomic}
	}
	list := &smd.List{ElementRelationship: smd.Associative}
	if t.Topology == schema.Keyed {
		list.Keys = t.Keys
	}
	if len(list.Keys) < 2 || t.Elem == nil {
		list.ElementType = c.ref(t.Elem)
		return list
	}
	// The defaults for absent keys belong to this list: another may have the same type of item.
	list.ElementType = named(*c.refs[t].NamedType + " item")
	c.define(list.ElementType, smd.Atom{Map: c.fields(t.Elem, t.Keys)})
	return list
}

func (c *compiler) fields(t *schema.Type, optionalKeys []string) *smd.Map {
	m := &smd.Map{ElementType: c.ref(t.Elem), ElementRelationship: smd.Separable}
	if !Granular(t) {
		m.ElementRelationship = smd.Atomic
	}
	if len(t.Fields) > 0 {
		m.Fields = make([]smd.StructField, 0, len(t.Fields))
	}
	for name, field := range t.Fields {
		member := smd.StructField{Name: name, Type: c.ref(field.Type), Default: field.Default}
		if field.Default == nil && slices.Contains(optionalKeys, name) {
			member.Default = absentKey
		}
		m.Fields = append(m.Fields, member)
	}
	return m
}

// shapeless reports whether the server's merge takes any value for t. A custom resource's
// int-or-string has no type, so only validation refuses a map or a list there.
func shapeless(t *schema.Type) bool {
	return t == nil || t.Shape == schema.Any || t.Shape == schema.IntOrString && t.Name == ""
}

// scalarOf is the sort of scalar that the server's merge takes for t, or "" for a list or a map.
func scalarOf(t *schema.Type) smd.Scalar {
	switch t.Shape {
	case schema.Struct, schema.Map, schema.List:
		return ""
	case schema.Integer, schema.Number:
		return smd.Numeric
	case schema.Boolean:
		return smd.Boolean
	case schema.Bytes:
		return smd.String
	case schema.String:
		if t.Format == "" || t.Format == "byte" {
			return smd.String
		}
	}
	return smd.Untyped
}
