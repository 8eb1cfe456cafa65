// Package schema is the compiled form of OpenAPI that every engine walks.
//
// A Kind and all that it reaches are immutable, and shared between goroutines.
package schema

// Shape is the JSON form of a value.
type Shape uint8

// The shapes. Those from IntOrString on are scalars with a spelling of their own.
const (
	Any    Shape = iota // no schema: RawExtension, FieldsV1, JSON, preserved unknown fields
	Struct              // named Fields
	Map                 // any keys, each value an Elem
	List                // each item an Elem
	String
	Integer
	Number
	Boolean
	IntOrString
	Quantity
	Time
	MicroTime
	Bytes
)

// Topology is how server-side apply merges a list, a map or a struct.
type Topology uint8

// The topologies.
const (
	Granular Topology = iota // a map or a struct whose entries have owners of their own
	Atomic                   // replaced and owned whole
	Set                      // a list of scalars, merged by value
	Keyed                    // a list of structs, merged by Keys
)

// Type describes a value. Types may refer to themselves.
type Type struct {
	// Name is the OpenAPI name without "io.k8s.api.", as in "core.v1.Probe" (see [ShortName]). It
	// is empty for an inline type and in a custom resource, apart from its metadata. Two types have
	// one name where a field overrides the topology of the type that it refers to.
	Name   string
	Shape  Shape
	Format string // such as "int32"

	Fields map[string]*Field // of a Struct
	Elem   *Type             // of a Map or a List
	// Variant is the struct that an Any holds when it is a map or a list of maps. Only the items,
	// additionalProperties and the like of a CustomResourceDefinition's schema have one.
	Variant *Type

	// Topology and Keys are the ones in force, after the server's fallbacks. An Any is Atomic
	// (RawExtension) or else Granular: its maps merge by key and its lists are atomic.
	Topology Topology
	Keys     []string

	// Open says that server-side apply takes keys that a Struct does not declare, as a Granular
	// Any: it has no fields, or it or an ancestor preserves unknown ones. They may yet be pruned.
	Open bool

	PreserveUnknown  bool
	EmbeddedResource bool
	Nullable         bool
}

// Field is a member of a Struct.
type Field struct {
	Name     string
	Type     *Type
	Default  any // the schema's, as normal content
	Required bool

	// Strategic merge patch reads these two and never the type's Topology.
	PatchStrategy string // "merge", "retainKeys", "merge,retainKeys", "replace" or ""
	PatchMergeKey string

	// How the field is declared in the server's Go type, which decides whether a zero is kept.
	Pointer   bool
	OmitEmpty bool
	OmitZero  bool
}

// Child returns the type of the value under key, or nil where t has no such thing. t may be nil.
func (t *Type) Child(key string) *Type {
	if t == nil {
		return nil
	}
	if field := t.Fields[key]; field != nil {
		return field.Type
	}
	if t.Shape == Map {
		return t.Elem
	}
	return nil
}

// Item returns the type of a list's items, or nil where t is nil or no list.
func (t *Type) Item() *Type {
	if t == nil || t.Shape != List {
		return nil
	}
	return t.Elem
}

// IsScalar reports whether a value of the type is always a string, a number or a boolean.
func (t *Type) IsScalar() bool { return t.Shape >= String }
