package managedfields

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// ExtractOptions says whose fields [Extract] takes.
type ExtractOptions struct {
	Manager string
	// Subresource is empty for the fields written to the main resource.
	Subresource string
}

// Extract returns the fields that a manager owns, by apply or by update, as a manifest that changes
// no value when it is applied. The manifest always has the object's apiVersion, kind, name and
// namespace, and each list item has its keys.
//
// An object without managedFields is [ErrUntracked]: its manifest would be empty, and to apply that
// would remove all that the manager owns. An entry of the manager's at another API version is an
// error too: read the object at that version.
func Extract(kind *openapi.Kind, obj *unstructured.Unstructured, options ExtractOptions) (*unstructured.Unstructured, error) {
	if schema.Of(kind) == nil {
		return nil, errors.New("no kind given: take one from an openapi.Catalog")
	}
	subject, err := read(kind, obj)
	if err != nil {
		return nil, err
	}
	if len(subject.entries) == 0 {
		return nil, object.Tag(&object.FieldError{
			Object: object.Name(subject.content), Path: ".metadata.managedFields",
			Problem: "is missing, so nothing says what the manager owns: read the object with its managedFields, " +
				"which a cache may strip and kubectl shows only with --show-managed-fields",
		}, ErrUntracked)
	}
	var owned fieldset.Tree
	for i, entry := range subject.entries {
		if entry.Manager != options.Manager || entry.Subresource != options.Subresource {
			continue
		}
		if entry.APIVersion != subject.content.String("apiVersion") {
			return nil, fieldset.Corrupt(subject.content, i, "apiVersion",
				fmt.Sprintf("%q owns fields at %q: read the object at that version", entry.Manager, entry.APIVersion))
		}
		owned = owned.Union(entry.Fields)
	}
	manifest := extractFields(subject.root, subject.content, owned)
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		manifest.Take(subject.content, path...)
	}
	return &unstructured.Unstructured{Object: manifest}, nil
}

// extract returns the owned part of value, and whether there is one.
func extract(t *schema.Type, value any, owned fieldset.Tree) (part any, found bool) {
	if owned == nil {
		return nil, false
	}
	if list, isList := value.([]any); isList && t == nil && !owned.Leaf() {
		return extractUnknownItems(list, owned), true
	}
	if !fieldset.Divisible(t, value) {
		return value, true
	}
	if list, isList := value.([]any); isList {
		items := extractItems(t, list, owned)
		return items, len(items) > 0
	}
	fields := extractFields(t, object.AsMap(value), owned)
	return map[string]any(fields), len(fields) > 0 || owned.Member()
}

func extractFields(t *schema.Type, fields object.Map, owned fieldset.Tree) object.Map {
	out := object.Map{}
	for name, value := range fields {
		if part, found := extract(t.Child(name), value, owned.Child(fieldset.Field(name))); found {
			out[name] = part
		}
	}
	return out
}

func extractItems(t *schema.Type, list []any, owned fieldset.Tree) []any {
	var out []any
	for step, item := range fieldset.Children(t, list) {
		if part, found := extract(t.Elem, item, owned.Child(step)); found {
			out = append(out, withKeys(part, item, step, t))
		}
	}
	return out
}

// extractUnknownItems serves a list that the schema lacks and that the entry shows to be keyed.
func extractUnknownItems(list []any, owned fieldset.Tree) []any {
	steps := make([]fieldset.Step, len(list))
	for _, step := range owned.Steps() {
		if index := step.Find(nil, list); index >= 0 {
			steps[index] = step
		}
	}
	out := []any{}
	for i, step := range steps {
		if part, found := extract(nil, list[i], owned.Child(step)); found {
			out = append(out, withKeys(part, list[i], step, nil))
		}
	}
	return out
}

// withKeys gives part of an item the keys that it needs to be the same item. A key at its default
// is not needed, and adding it would make the manager its owner.
func withKeys(part, item any, step fieldset.Step, list *schema.Type) any {
	if same, _ := fieldset.Identify(list, part); same == step {
		return part
	}
	for name := range step.Keys() {
		if fields := object.AsMap(part); fields != nil {
			fields.Take(object.AsMap(item), name)
		}
	}
	return part
}
