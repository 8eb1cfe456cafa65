package managedfields

import (
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
)

// Owner names one entry of managedFields. A manager has one for each operation and subresource that
// it used, and for updates one for each API version too.
type Owner struct {
	Manager     string                            `json:"manager"`
	Operation   metav1.ManagedFieldsOperationType `json:"operation"`
	APIVersion  string                            `json:"apiVersion"`
	Subresource string                            `json:"subresource,omitempty"`
	// Time is when the manager last changed the object. It is zero where the entry has none.
	Time time.Time `json:"time,omitzero"`
}

// Entry is an owner with its fields.
type Entry struct {
	Owner
	fields fieldset.Tree
}

// Paths returns each field that the entry owns, in order and parents first. An item of a list, or a
// map that the manager created, is listed as well as the fields in it.
func (e Entry) Paths() []string {
	var paths []string
	for path := range e.fields.All() {
		paths = append(paths, path.String())
	}
	return paths
}

// Has reports whether path is one of [Entry.Paths]. To ask about any field of an object, use [Owners].
func (e Entry) Has(path string) bool {
	resolved, err := fieldset.Parse(path, nil, nil, e.fields)
	return err == nil && e.fields.Has(resolved)
}

// Decode returns an object's entries, in its order. It refuses what the server would refuse.
func Decode(obj *unstructured.Unstructured) ([]Entry, error) {
	subject, err := read(nil, obj)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, entry := range subject.entries {
		entries = append(entries, Entry{ownerOf(entry), entry.Fields})
	}
	return entries, nil
}

// Encode returns entries in the server's order and spelling, ready for an object's SetManagedFields.
func Encode(entries []Entry) ([]metav1.ManagedFieldsEntry, error) {
	var list []fieldset.Entry
	for _, e := range entries {
		list = append(list, fieldset.Entry{
			Manager: e.Manager, Operation: e.Operation, APIVersion: e.APIVersion, Subresource: e.Subresource,
			Time: e.Time, Fields: e.fields,
		})
	}
	list, err := fieldset.RawEntries(fieldset.WithEntries(object.Map{}, list))
	if err != nil {
		return nil, err
	}
	fieldset.Sort(list)
	var encoded []metav1.ManagedFieldsEntry
	for _, e := range list {
		entry := metav1.ManagedFieldsEntry{
			Manager: e.Manager, Operation: e.Operation, APIVersion: e.APIVersion, Subresource: e.Subresource,
			FieldsType: "FieldsV1", FieldsV1: &metav1.FieldsV1{},
		}
		if !e.Time.IsZero() {
			entry.Time = &metav1.Time{Time: e.Time}
		}
		text, err := json.Marshal(e.Fields)
		if err == nil {
			err = entry.FieldsV1.UnmarshalJSON(text)
		}
		if err != nil {
			return nil, fmt.Errorf("encoding the fields of %q: %w", e.Manager, err)
		}
		encoded = append(encoded, entry)
	}
	return encoded, nil
}

func ownerOf(e fieldset.Entry) Owner {
	return Owner{Manager: e.Manager, Operation: e.Operation, APIVersion: e.APIVersion, Subresource: e.Subresource, Time: e.Time}
}
