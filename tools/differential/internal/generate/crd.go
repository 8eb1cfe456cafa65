package generate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/object"
)

const maxSchemaDepth = 3

type content = map[string]any

// defineCRD makes a CRD, or changes the one that there is under its stored object. It never has a
// conversion webhook, which the server would call.
func (c *Case) defineCRD() *Turn {
	g := c.g
	crd := object.Map(object.CopyMap(c.crd))
	if crd == nil {
		crd = g.newCRD()
	} else {
		g.evolve(crd)
	}
	step := fixtures.Step{Op: fixtures.Apply, Manifest: text(crd)}
	if g.chance(60) {
		step.ServerSide, step.ForceConflicts = fixtures.On, true
	}
	return &Turn{Step: step, Accepted: func() { c.crd, c.family.versions = crd, g.kindsOf(crd) }}
}

func (g *Generator) newCRD() object.Map {
	group := fmt.Sprintf("case%d.example.com", g.cases)
	spec, status := g.structSchema(1, 4), g.structSchema(2, 1)
	spec.Ensure("properties")["replicas"] = g.withDefault(object.Map{"type": "integer"})
	status.Ensure("properties")["replicas"] = content{"type": "integer"}
	root := content{"type": "object", "properties": content{"spec": g.withDefault(spec), "status": g.withDefault(status)}}
	g.addRules(root, pick(g.random, []int{0, 20, 35, 50}))
	if g.chance(10) {
		root["x-kubernetes-preserve-unknown-fields"] = true
	}
	first := object.Map{"name": "v1", "served": true, "storage": true, "schema": content{"openAPIV3Schema": root}}
	if g.chance(70) {
		first.Ensure("subresources", "status")
	}
	if g.chance(50) {
		first.Ensure("subresources")["scale"] = content{"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
	}
	versions := []any{content(first)}
	if g.chance(40) {
		second := object.Map(object.CopyMap(first))
		second["name"], second["storage"] = "v2", false
		if g.chance(60) {
			g.changeSchema(second)
		}
		versions = append(versions, content(second))
	}
	return object.Map{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": content{"name": "widgets." + group},
		"spec": content{
			"group": group, "scope": g.oneOf("Namespaced", "Namespaced", "Cluster"),
			"names": content{"kind": "Widget", "plural": "widgets"}, "versions": versions,
		},
	}
}

func (g *Generator) evolve(crd object.Map) {
	versions := crd.Maps("spec", "versions")
	if len(versions) == 2 && g.chance(30) {
		versions[0]["storage"], versions[1]["storage"] = versions[1]["storage"], versions[0]["storage"]
		return
	}
	g.changeSchema(pick(g.random, versions))
}

// changeSchema changes one field of a version's spec as the authors of CRDs do.
func (g *Generator) changeSchema(version object.Map) {
	properties := version.Map("schema", "openAPIV3Schema", "properties", "spec", "properties")
	name := pick(g.random, slices.DeleteFunc(sortedKeys(properties), func(name string) bool { return name == "replicas" }))
	field := properties.Map(name)
	switch roll := g.random.IntN(100); {
	case g.chance(30): // which the stored object may break
		g.addRules(version.Map("schema", "openAPIV3Schema"), 15)
	case roll < 25:
		properties["extra"] = g.withDefault(g.schema(2))
	case roll < 45 && len(properties) > 2:
		delete(properties, name)
		version.Map("schema", "openAPIV3Schema", "properties", "spec").Remove("required")
	case field.String("x-kubernetes-list-type") != "" || field.Has("x-kubernetes-map-type"):
		maps.DeleteFunc(field, func(key string, _ any) bool {
			return key == "x-kubernetes-list-type" || key == "x-kubernetes-list-map-keys" || key == "x-kubernetes-map-type"
		})
	case field.String("type") == "object":
		field["x-kubernetes-map-type"] = "atomic"
	case field.String("items", "type") == "string":
		field["x-kubernetes-list-type"] = "set"
	default:
		properties[name] = g.withDefault(g.schema(2))
	}
}

func (g *Generator) schema(depth int) object.Map {
	var s object.Map
	switch roll := g.random.IntN(100); {
	case roll < 32 || depth > maxSchemaDepth:
		s = object.AsMap(g.oneOf(g.hints.List("schemas", "scalar")...))
	case roll < 42:
		s = object.AsMap(g.oneOf(g.hints.List("schemas", "open")...))
	case roll < 58:
		s = g.structSchema(depth, 1)
	case roll < 70:
		s = object.Map{"type": "object", "additionalProperties": content(g.schema(depth + 1))}
	default:
		s = g.listSchema(depth)
	}
	if s.String("type") == "object" && g.chance(25) {
		s["x-kubernetes-map-type"] = g.oneOf("atomic", "atomic", "granular")
	}
	if g.chance(12) {
		s["nullable"] = true
	}
	return s
}

func (g *Generator) structSchema(depth, least int) object.Map {
	properties := content{}
	for i := range least + g.random.IntN(3) {
		properties[string(rune('a'+i))] = g.withDefault(g.schema(depth + 1))
	}
	s := object.Map{"type": "object", "properties": properties}
	if g.chance(15) {
		s["required"] = object.List("a")
	}
	if g.chance(12) {
		s["x-kubernetes-preserve-unknown-fields"] = true
	}
	return s
}

func (g *Generator) listSchema(depth int) object.Map {
	s := object.Map{"type": "array"}
	switch roll := g.random.IntN(100); {
	case roll < 25:
		s["x-kubernetes-list-type"], s["items"] = "set", content{"type": g.oneOf("string", "integer")}
	case roll < 70:
		item := g.structSchema(depth, 1)
		item.Map("properties")["name"], item["required"] = content{"type": "string"}, object.List("name")
		keys := object.List("name")
		if g.chance(40) {
			item.Map("properties")["port"], keys = content{"type": "integer", "default": int64(1)}, append(keys, "port")
		}
		s["x-kubernetes-list-type"], s["x-kubernetes-list-map-keys"], s["items"] = "map", keys, content(item)
	default:
		s["items"] = content(g.schema(depth + 1))
		if g.chance(40) {
			s["x-kubernetes-list-type"] = "atomic"
		}
	}
	if g.chance(10) {
		s["maxItems"] = int64(2)
	}
	return s
}

// withDefault gives some schemas a default that they accept.
func (g *Generator) withDefault(s object.Map) content {
	switch {
	case !g.chance(25) || s.Has("x-kubernetes-embedded-resource"):
	case s.Has("example"):
		s["default"] = object.Copy(s["example"])
	case s.String("type") == "object" && !s.Has("required"):
		s["default"] = content{}
	case s.String("type") == "array":
		s["default"] = []any{}
	case s.String("type") == "integer":
		s["default"] = int64(1)
	}
	return s
}

func (g *Generator) kindsOf(crd object.Map) []*kind {
	var kinds []*kind
	for _, version := range crd.Maps("spec", "versions") {
		k := &kind{
			apiVersion: crd.String("spec", "group") + "/" + version.String("name"), name: crd.String("spec", "names", "kind"),
			root:   new(resolver).resolve(version.Map("schema", "openAPIV3Schema")),
			status: version.Has("subresources", "status"), scale: version.Has("subresources", "scale"),
		}
		k.base = object.Map{"spec": g.smallStruct(k.root.fields["spec"])}
		k.root.fields["metadata"] = g.metadata
		k.completeBase()
		kinds = append(kinds, k)
	}
	return kinds
}
