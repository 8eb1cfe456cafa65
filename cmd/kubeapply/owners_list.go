package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/managedfields"
	"github.com/kubeapply/kubeapply/openapi"
)

// ownedObject is an item of the JSON output.
type ownedObject struct {
	Object explain.Ref  `json:"object"`
	Fields []ownedField `json:"fields"`
}

type ownedField struct {
	managedfields.Field
	Value json.RawMessage `json:"value,omitempty"`
}

// ownersQuery says which fields to list.
type ownersQuery struct {
	path        string
	managers    []string
	showSecrets bool
	// fromDump is set where an object without managedFields is more likely a mistake than a fact.
	fromDump bool
}

// list passes over the objects that lack the path, unless all do, and over those of other managers.
func (q ownersQuery) list(command *cobra.Command, catalog *openapi.Catalog, live []*unstructured.Unstructured) ([]ownedObject, error) {
	var objects []ownedObject
	var missing error
	var unreadable []error
	var untracked []explain.Ref
	var secrets display.Secrets
	for _, obj := range live {
		if !q.showSecrets {
			secrets.Note(obj.Object)
		}
		secret := secrets.Of(obj.GetKind(), obj.GetName())
		kind, _ := catalog.Kind(obj.GroupVersionKind()) // without a schema, the entries themselves tell lists apart
		// No cluster has an unknown kind in the core group, so that may be a misspelled Secret.
		if secret != nil || !q.showSecrets && kind == nil && obj.GroupVersionKind().Group == "" {
			obj = &unstructured.Unstructured{Object: object.CopyMap(obj.Object)}
			display.MaskInPlace(obj.Object)
		}
		entries, err := managedfields.Decode(obj)
		if err != nil {
			unreadable = append(unreadable, secrets.Error(err))
			continue
		}
		fields, err := q.fieldsOf(kind, obj, secret)
		if err != nil {
			missing = cmp.Or(missing, secrets.Error(err))
			continue
		}
		ref := refOf(obj)
		if objects = append(objects, ownedObject{ref, fields}); len(entries) == 0 {
			untracked = append(untracked, ref)
		}
	}
	if len(untracked) > 0 && q.fromDump {
		warn(command, fmt.Sprintf("%s has no managedFields (%d in all); a dump needs --show-managed-fields", untracked[0], len(untracked)))
	}
	if len(unreadable) > 0 {
		if len(objects) == 0 {
			return nil, unreadable[0]
		}
		warn(command, fmt.Sprintf("an object is left out (%d in all): %v", len(unreadable), unreadable[0]))
	}
	if len(objects) == 0 {
		return nil, cmp.Or(missing, errors.New("there are no objects"))
	}
	return q.ofManagers(command, objects), nil
}

func (q ownersQuery) fieldsOf(kind *openapi.Kind, obj *unstructured.Unstructured, secret *display.Secret) ([]ownedField, error) {
	values, err := managedfields.Values(kind, obj, q.path)
	if err != nil {
		return nil, err
	}
	fields := make([]ownedField, len(values))
	for i, value := range values {
		fields[i].Path, fields[i].Owners = secret.Path(value.Path), value.Owners
		switch {
		case value.Value == nil:
		case secret.Holds(value.Path), secret != nil && strings.HasSuffix(value.Path, wellknown.LastAppliedAnnotation):
			fields[i].Value = display.Compact(display.Masked)
		default:
			fields[i].Value = secret.JSON(display.Compact(value.Value))
		}
	}
	return fields, nil
}

// ofManagers keeps the fields that the chosen managers own, with all their owners.
func (q ownersQuery) ofManagers(command *cobra.Command, all []ownedObject) []ownedObject {
	if len(q.managers) == 0 {
		return all
	}
	var known []string
	for _, share := range summarize(all) {
		known = append(known, share.Manager)
	}
	slices.Sort(known)
	known = slices.Compact(known)
	for _, manager := range q.managers {
		if !slices.Contains(known, manager) {
			warn(command, fmt.Sprintf("%s owns none of these fields; their managers are: %s", manager, cmp.Or(strings.Join(known, ", "), "none")))
		}
	}
	objects := []ownedObject{}
	for _, obj := range all {
		obj.Fields = slices.DeleteFunc(obj.Fields, func(field ownedField) bool {
			return !slices.ContainsFunc(field.Owners, func(owner managedfields.Owner) bool { return slices.Contains(q.managers, owner.Manager) })
		})
		if len(obj.Fields) > 0 {
			objects = append(objects, obj)
		}
	}
	return objects
}
