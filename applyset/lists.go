package applyset

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
)

// checkLists is kubectl's own validation. It leaves single objects to the server, but no server
// takes a List, so it checks those itself, and reads no further in a file after one that is wrong.
func (r *run) checkLists() {
	for i, t := range r.tasks {
		list := t.Manifest.List
		if list == nil || t.Action != "" {
			continue
		}
		kind, err := r.catalog.Kind(t.GVK)
		if err != nil {
			continue // place reports it
		}
		if err = checkValue(schema.Of(kind).Root, "", t.Sent.Object); err == nil {
			continue
		}
		r.fail(t, err)
		first := slices.IndexFunc(r.tasks[:i+1], func(other *task) bool { return other.Manifest.List == list })
		for _, other := range r.tasks[first:] {
			if other.Manifest.List != list && other.Manifest.Position.File != list.Position.File {
				break
			}
			if other.Action == "" {
				r.fail(other, fmt.Errorf("was not sent, as kubectl stops reading a file at the faulty %s at %s", list.Kind, list.Position))
			}
		}
	}
}

// checkValue is as lax as kubectl: any scalar passes for a string, and any number for an integer.
func checkValue(t *schema.Type, path string, value any) error {
	if t == nil || t.Shape == schema.Any || t.Nullable || t.PreserveUnknown {
		return nil
	}
	if want := wantedType(t, value); want != object.TypeName(value) {
		return fieldError(path, "is %s, and must be %s", object.TypeName(value), want)
	}
	list, _ := value.([]any)
	for i, item := range list {
		if err := checkValue(t.Elem, fmt.Sprintf("%s[%d]", path, i), item); err != nil {
			return err
		}
	}
	if entries := object.AsMap(value); entries != nil {
		return checkEntries(t, path, entries)
	}
	return nil
}

func wantedType(t *schema.Type, value any) string {
	switch t.Shape {
	case schema.Struct, schema.Map:
		return object.TypeName(map[string]any{})
	case schema.List:
		return object.TypeName([]any{})
	case schema.Integer, schema.Number:
		return object.TypeName(0)
	case schema.Boolean:
		return object.TypeName(true)
	}
	switch value.(type) {
	case bool, int64, float64:
		return object.TypeName(value)
	default:
		return object.TypeName("")
	}
}

func checkEntries(t *schema.Type, path string, entries map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		child := t.Child(key)
		switch {
		case t.Shape == schema.Struct && entries[key] == nil:
		case child == nil && !t.Open:
			return fieldError(path+"."+key, "unknown field: check its spelling and its indentation")
		default:
			if err := checkValue(child, path+"."+key, entries[key]); err != nil {
				return err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Fields)) {
		if field := t.Fields[name]; field.Required && !field.Type.Nullable && entries[name] == nil {
			return fieldError(path+"."+name, "is required: add it")
		}
	}
	return nil
}
