package schema

import (
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/object"
)

// The OpenAPI extensions that say how a value merges.
const (
	ExtListType        = "x-kubernetes-list-type"
	ExtListKeys        = "x-kubernetes-list-map-keys"
	ExtMapType         = "x-kubernetes-map-type"
	ExtPatchStrategy   = "x-kubernetes-patch-strategy"
	ExtPatchMergeKey   = "x-kubernetes-patch-merge-key"
	ExtPreserveUnknown = "x-kubernetes-preserve-unknown-fields"
	ExtEmbedded        = "x-kubernetes-embedded-resource"
	ExtIntOrString     = "x-kubernetes-int-or-string"
)

// Compiler turns OpenAPI v3 schemas that passed [Check] into types, by the rules that the server
// follows when it sets up server-side apply. It is not safe for concurrent use; its results are.
type Compiler struct {
	// Definitions holds what a $ref can name, by [ShortName].
	Definitions map[string]object.Map
	// Declare fills in how a field of a named struct is declared in Go. It may be nil.
	Declare func(owner *Type, field *Field)

	// objectMeta is set for a custom resource, which has no Go type and follows no $ref.
	objectMeta *Type
	named      map[reference]*Type
}

// reference is a use of a definition, which may override its map type.
type reference struct{ name, mapType string }

// Named returns the type of a definition.
func (c *Compiler) Named(name string) *Type { return c.resolve(reference{name: name}) }

// CompileCustom returns the type of a custom resource from its openAPIV3Schema. open is the
// definition's spec.preserveUnknownFields.
func CompileCustom(source object.Map, objectMeta *Type, open bool) *Type {
	c := Compiler{objectMeta: objectMeta}
	root := &Type{Shape: Struct, PreserveUnknown: open || source.Bool(ExtPreserveUnknown)}
	c.fillObject(root, source, root.PreserveUnknown)
	c.addResourceFields(root, source, root.PreserveUnknown)
	return root
}

// Reference returns the short name of the definition that a schema refers to, or "".
func Reference(source object.Map) string {
	ref := source.String("$ref")
	if all := source.List("allOf"); ref == "" && len(all) == 1 {
		ref = object.AsMap(all[0]).String("$ref")
	}
	return ShortName(ref[strings.LastIndexByte(ref, '/')+1:])
}

func (c *Compiler) resolve(ref reference) *Type {
	if t := c.named[ref]; t != nil {
		return t
	}
	if c.named == nil {
		c.named = map[reference]*Type{}
	}
	t := &Type{Name: ref.name}
	c.named[ref] = t
	if shape, special := specialShape(ref.name); special {
		t.Shape = shape
		if ref.name == RawExtensionName {
			t.Topology = Atomic
		}
	} else {
		c.fill(t, c.Definitions[ref.name], false)
	}
	if strings.HasPrefix(ref.name, jsonSchemaName+"Or") {
		t.Variant = c.Named(jsonSchemaName)
	}
	if ref.mapType != "" && t.Shape != List && !t.IsScalar() {
		t.Topology = mapTopology(ref.mapType)
	}
	return t
}

// compile returns the type of a field, an item or a map's value. open says that an ancestor
// preserves unknown fields, which does not reach through a $ref.
func (c *Compiler) compile(source object.Map, open bool) *Type {
	if name := Reference(source); name != "" && c.objectMeta == nil {
		return c.resolve(reference{name, source.String(ExtMapType)})
	}
	t := &Type{}
	c.fill(t, source, open)
	return t
}

func (c *Compiler) fill(t *Type, source object.Map, open bool) {
	t.Shape = shapeOf(source)
	t.Format = source.String("format")
	t.Nullable = source.Bool("nullable")
	t.PreserveUnknown = source.Bool(ExtPreserveUnknown)
	t.EmbeddedResource = source.Bool(ExtEmbedded) && c.objectMeta != nil
	open = open || t.PreserveUnknown
	switch t.Shape {
	case Struct:
		c.fillObject(t, source, open)
		if t.EmbeddedResource {
			c.addResourceFields(t, source, open)
		}
	case List:
		t.Topology, t.Keys = listTopology(source)
		t.Elem = c.compile(source.Map("items"), open)
	case Any:
		t.Topology = mapTopology(source.String(ExtMapType))
	case String:
		if t.Format == "byte" && c.objectMeta == nil {
			t.Shape, t.Format = Bytes, ""
		}
	}
}

// shapeOf gives Struct for every object. One that turns out to be a Map is changed by fillObject.
func shapeOf(source object.Map) Shape {
	switch name := source.String("type"); {
	case source.Bool(ExtIntOrString):
		return IntOrString
	case name == "object", name == "" && (source.Has("properties") || source.Map("additionalProperties") != nil):
		return Struct
	case name == "array", name == "" && source.Has("items"):
		return List
	case name == "string", name == "integer", name == "number", name == "boolean":
		shape, _ := ParseShape(name)
		return shape
	default:
		return Any
	}
}

func (c *Compiler) fillObject(t *Type, source object.Map, open bool) {
	t.Topology = mapTopology(source.String(ExtMapType))
	properties, additional := source.Map("properties"), source.Get("additionalProperties")
	if len(properties) == 0 && additional != nil && additional != false {
		t.Shape = Map
		t.Elem = c.compile(object.AsMap(additional), open)
		return
	}
	t.Open = additional != false && (additional != nil || open || len(properties) == 0)
	t.Fields = make(map[string]*Field, len(properties))
	for name, property := range properties {
		t.Fields[name] = c.field(name, object.AsMap(property), open)
	}
	for _, name := range source.Strings("required") {
		if field := t.Fields[name]; field != nil {
			field.Required = true
		}
	}
	if c.Declare != nil {
		for _, field := range t.Fields {
			c.Declare(t, field)
		}
	}
}

func (c *Compiler) field(name string, source object.Map, open bool) *Field {
	return &Field{
		Name:          name,
		Type:          c.compile(source, open),
		Default:       source["default"],
		PatchStrategy: source.String(ExtPatchStrategy),
		PatchMergeKey: source.String(ExtPatchMergeKey),
	}
}

// addResourceFields gives a custom or embedded resource the three fields that every object has,
// whatever its schema says of them.
func (c *Compiler) addResourceFields(t *Type, source object.Map, open bool) {
	if t.Shape == Map {
		t.Shape, t.Elem, t.Fields, t.Open = Struct, nil, map[string]*Field{}, true
	} else {
		t.Open = open || source.Bool("additionalProperties")
	}
	for _, name := range [...]string{"apiVersion", "kind"} {
		t.Fields[name] = &Field{Name: name, Type: &Type{Shape: String}, Required: t.EmbeddedResource}
	}
	t.Fields["metadata"] = &Field{Name: "metadata", Type: c.objectMeta}
}

func mapTopology(mapType string) Topology {
	if mapType == "atomic" {
		return Atomic
	}
	return Granular
}

// listTopology falls back on the patch strategy where a list has no list type.
func listTopology(source object.Map) (Topology, []string) {
	switch source.String(ExtListType) {
	case "set":
		return Set, nil
	case "map":
		return Keyed, source.Strings(ExtListKeys)
	case "atomic":
		return Atomic, nil
	}
	if !slices.Contains(strings.Split(source.String(ExtPatchStrategy), ","), "merge") {
		return Atomic, nil
	}
	if key := source.String(ExtPatchMergeKey); key != "" {
		return Keyed, []string{key}
	}
	return Set, nil
}
