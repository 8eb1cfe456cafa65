package openapi

import (
	"maps"
	"slices"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// Field says what a field is and how each engine merges it.
type Field struct {
	// Path is the field's place, with [] for a list's items: ".spec.containers[].ports".
	Path string `json:"path"`
	// Type is one of struct, map, list, string, integer, number, boolean, int-or-string, quantity,
	// time, micro-time, bytes and any.
	Type string `json:"type"`
	// Fields names the fields of a struct, or of a list's items, sorted.
	Fields []string `json:"fields,omitempty"`
	// Required is what the schema says; the server's validation may ask for more.
	Required bool `json:"required,omitempty"`
	// Default is the schema's, or nil. Most defaults of built-in kinds are in the server's code and
	// not here. A zero ("", 0, false or {}) there only means that the field is never left out.
	Default any `json:"default,omitempty"`

	// ListType is how server-side apply merges a list: "map" (by ListKeys), "set" or "atomic".
	ListType string   `json:"listType,omitempty"`
	ListKeys []string `json:"listKeys,omitempty"`
	// MapType is how server-side apply merges a struct or a map: "granular" or "atomic".
	MapType string `json:"mapType,omitempty"`
	// OwnedWith is the path of the outermost atomic value around the field, or empty. Server-side
	// apply replaces and owns that value whole, whatever the three above say.
	OwnedWith string `json:"ownedWith,omitempty"`

	// PatchStrategy is how client-side apply merges: "merge" (a list, by PatchMergeKey or else by
	// value), "retainKeys", "merge,retainKeys" or "replace". Where it is empty, as it always is in
	// a custom resource, a list is replaced and a map is merged by key.
	PatchStrategy string `json:"patchStrategy,omitempty"`
	PatchMergeKey string `json:"patchMergeKey,omitempty"`
	// ReplacedWith is the path of the outermost value around the field that client-side apply
	// replaces whole, or empty.
	ReplacedWith string `json:"replacedWith,omitempty"`
}

// Field describes the field at a path. The error is a [*FieldError].
//
// The first dot is optional, and so are list selectors, whose content is not read. All of these
// name one field:
//
//	spec.containers.image
//	spec.containers[0].image
//	.spec.containers[name="web"].image
//
// A map's key may have dots, as in metadata.labels.example.com/zone: it runs to the end of the
// path, or to the first thing that its value can have. ["example.com/zone"] says exactly where a key
// ends. The empty path is the object itself.
func (k *Kind) Field(path string) (Field, error) {
	kind := k.compiled()
	if kind.Root == nil {
		return Field{}, &FieldError{Path: path, Problem: "the kind is nil or zero; get one from a Catalog"}
	}
	w := walk{kind: kind}
	if failure := w.follow(path); failure != nil {
		failure.Object = kind.GVK.Kind
		if other := releaseWithField(releaseOf(kind.Minor), kind.GVK, path); other != nil && other.minor != kind.Minor {
			failure.Problem += "; Kubernetes " + other.name() + " has this field"
		}
		return Field{}, failure
	}
	return w.describe(), nil
}

// ReleaseWithField is for a field that the catalog's kind lacks. It returns an embedded release in
// which the kind has it: the first later one, or else the last earlier one. The path is as for
// [Kind.Field].
func (c *Catalog) ReleaseWithField(gvk runtimeschema.GroupVersionKind, path string) (release string, found bool) {
	if other := releaseWithField(c.orBuiltin().release, gvk, path); other != nil {
		return other.name(), true
	}
	return "", false
}

func releaseWithField(from *release, gvk runtimeschema.GroupVersionKind, path string) *release {
	for _, r := range from.byNearness() {
		if e := r.catalog().lookup(gvk); e != nil {
			kind, _ := e.kind() // it is embedded
			if w := (walk{kind: schema.Of(kind)}); w.follow(path) == nil {
				return r
			}
		}
	}
	return nil
}

func (w *walk) describe() Field {
	t := w.field.Type
	f := Field{
		Path:          string(w.path),
		Type:          t.Shape.String(),
		Fields:        slices.Sorted(maps.Keys(innermostItem(t).Fields)),
		Required:      w.field.Required,
		Default:       object.Copy(w.field.Default),
		OwnedWith:     w.ownedWith,
		PatchStrategy: w.field.PatchStrategy,
		PatchMergeKey: w.field.PatchMergeKey,
		ReplacedWith:  w.replacedWith,
	}
	switch {
	case t.Topology == schema.Keyed:
		f.ListType, f.ListKeys = "map", slices.Clone(t.Keys)
	case t.Topology == schema.Set:
		f.ListType = "set"
	case t.Shape == schema.List:
		f.ListType = "atomic"
	case t.Topology == schema.Atomic:
		f.MapType = "atomic"
	case !t.IsScalar():
		f.MapType = "granular"
	}
	return f
}
