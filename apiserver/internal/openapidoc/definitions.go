package openapidoc

import (
	"maps"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/apiserver/internal/discovery"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// dialect is a version of OpenAPI, known by where it keeps its schemas.
type dialect string

const (
	v2 dialect = "#/definitions/"
	v3 dialect = "#/components/schemas/"
)

// writer does the reverse of a [schema.Compiler].
type writer struct {
	dialect
	named map[string]*schema.Type
}

// definitions returns the schemas of some kinds, and of all that those refer to.
func (d dialect) definitions(kinds []*schema.Kind) map[string]object.Map {
	w := writer{d, map[string]*schema.Type{}}
	for _, kind := range kinds {
		if kind.Custom == nil {
			w.collect(kind.Root)
		} else {
			w.collect(kind.Root.Child("metadata"))
		}
	}
	all := map[string]object.Map{}
	for name, t := range w.named {
		all[schema.LongName(name)] = w.described(w.inline(t), name, "")
	}
	for _, kind := range kinds {
		if kind.Custom != nil {
			all[nameOf(kind)] = w.custom(kind)
		}
		all[nameOf(kind)][schema.ExtGVK] = []any{gvkOf(kind.GVK)}
		if slices.Contains(discovery.Verbs(&kind.Listing), "list") {
			all[listNameOf(kind)], all[schema.LongName(listMetaName)] = w.list(kind), w.listMeta()
		}
	}
	return all
}

// nameOf returns the name of a kind's schema. A custom one's has its group reversed.
func nameOf(kind *schema.Kind) string {
	if kind.Custom == nil {
		return schema.LongName(kind.Root.Name)
	}
	labels := strings.Split(kind.GVK.Group, ".")
	slices.Reverse(labels)
	return strings.Join(append(labels, kind.GVK.Version, kind.GVK.Kind), ".")
}

func gvkOf(gvk runtimeschema.GroupVersionKind) object.Map {
	return object.Map{"group": gvk.Group, "version": gvk.Version, "kind": gvk.Kind}
}

// collect notes the named types that t reaches. Where a name is both atomic and granular, the
// definition is the atomic one: Kubernetes overrides no other.
func (w writer) collect(t *schema.Type) {
	if t == nil {
		return
	}
	if t.Name != "" {
		known := w.named[t.Name]
		if known == nil || t.Topology == schema.Atomic {
			w.named[t.Name] = t
		}
		if known != nil {
			return
		}
	}
	w.collect(t.Elem)
	for _, field := range t.Fields {
		w.collect(field.Type)
	}
}

// use returns the schema of a field, an item or a value, with more keys that the place has.
func (w writer) use(t *schema.Type, more object.Map) object.Map {
	if t.Name == "" {
		maps.Copy(more, w.inline(t))
		return more
	}
	if t.Topology != w.named[t.Name].Topology {
		more[schema.ExtMapType] = "granular"
	}
	return w.reference(schema.LongName(t.Name), more)
}

func (d dialect) reference(name string, more object.Map) object.Map {
	if d == v3 && len(more) > 0 { // there, nothing may stand beside a $ref
		more["allOf"] = []any{object.Map{"$ref": string(d) + name}}
	} else {
		more["$ref"] = string(d) + name
	}
	return more
}

func (w writer) inline(t *schema.Type) object.Map {
	switch t.Shape {
	case schema.Struct:
		return withMapType(w.object(t), t)
	case schema.Map:
		return withMapType(object.Map{"type": "object", "additionalProperties": w.use(t.Elem, object.Map{})}, t)
	case schema.List:
		return withListType(object.Map{"type": "array", "items": w.use(t.Elem, object.Map{})}, t)
	case schema.Any:
		if t.Name == schema.RawExtensionName || t.Name == schema.FieldsV1Name {
			return object.Map{"type": "object"}
		}
		return withMapType(object.Map{}, t)
	case schema.IntOrString:
		return w.stringOr("integer", object.Map{"format": "int-or-string"})
	case schema.Quantity:
		return w.stringOr("number", object.Map{})
	case schema.Time, schema.MicroTime:
		return object.Map{"type": "string", "format": "date-time"}
	case schema.Bytes:
		return object.Map{"type": "string", "format": "byte"}
	default:
		return withText(object.Map{"type": t.Shape.String()}, "format", t.Format)
	}
}

func (w writer) object(t *schema.Type) object.Map {
	out, properties := object.Map{"type": "object"}, object.Map{}
	for _, name := range slices.Sorted(maps.Keys(t.Fields)) {
		field, more := t.Fields[name], w.described(object.Map{}, t.Name, name)
		withText(more, schema.ExtPatchStrategy, field.PatchStrategy)
		withText(more, schema.ExtPatchMergeKey, field.PatchMergeKey)
		if field.Default != nil && w.dialect == v3 {
			more["default"] = field.Default
		}
		properties[name] = w.use(field.Type, more)
		if field.Required {
			out["required"] = append(out.List("required"), name)
		}
	}
	if len(properties) > 0 {
		out["properties"] = properties
	}
	return out
}

func (d dialect) stringOr(other string, out object.Map) object.Map {
	if d == v2 {
		out["type"] = "string"
	} else {
		out["oneOf"] = []any{object.Map{"type": other}, object.Map{"type": "string"}}
	}
	return out
}

func withMapType(out object.Map, t *schema.Type) object.Map {
	if t.Topology == schema.Atomic {
		out[schema.ExtMapType] = "atomic"
	}
	return out
}

func withListType(out object.Map, t *schema.Type) object.Map {
	switch t.Topology {
	case schema.Keyed:
		out[schema.ExtListType], out[schema.ExtListKeys] = "map", t.Keys
	case schema.Set:
		out[schema.ExtListType] = "set"
	default:
		out[schema.ExtListType] = "atomic"
	}
	return out
}

func withText(out object.Map, key, text string) object.Map {
	if text != "" {
		out[key] = text
	}
	return out
}
