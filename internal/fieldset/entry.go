package fieldset

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/internal/object"
)

// Operation is how a manager wrote.
type Operation = metav1.ManagedFieldsOperationType

// The operations of an entry.
const (
	Apply  = metav1.ManagedFieldsOperationApply
	Update = metav1.ManagedFieldsOperationUpdate
)

// Entry is one item of metadata.managedFields.
type Entry struct {
	Manager     string
	Operation   Operation
	APIVersion  string
	Subresource string
	Time        time.Time // zero where the entry has none
	Fields      Tree
}

// Identity is what tells one entry from another. An applier is the same at every API version.
type Identity struct {
	Manager, APIVersion, Subresource string
	Operation                        Operation
}

// Identity returns what tells this entry from the others of its object.
func (e Entry) Identity() Identity {
	id := Identity{Manager: e.Manager, Operation: e.Operation, Subresource: e.Subresource}
	if e.Operation != Apply {
		id.APIVersion = e.APIVersion
	}
	return id
}

// Entries decodes an object's managedFields, in their order. Each tree is checked, and is a fresh
// one in the server's spelling. The error is an [*object.FieldError].
func Entries(content map[string]any) ([]Entry, error) {
	entries, err := RawEntries(content)
	if err != nil {
		return nil, err
	}
	for i, entry := range entries {
		set, err := entry.Fields.Set(nil)
		if err != nil {
			return nil, Corrupt(content, i, "fieldsV1", err.Error())
		}
		entries[i].Fields = FromSet(set)
	}
	return entries, nil
}

// RawEntries is [Entries] without a look into the trees, which are content's own memory.
func RawEntries(content map[string]any) ([]Entry, error) {
	raw := object.Map(content).Get("metadata", "managedFields")
	list, isList := raw.([]any)
	if !isList && raw != nil {
		return nil, &object.FieldError{
			Object: object.Name(content), Path: ".metadata.managedFields",
			Problem: "must be a list, not " + object.TypeName(raw),
		}
	}
	if Clears(list) {
		return nil, nil
	}
	entries := make([]Entry, len(list))
	for i, item := range list {
		if field, problem := entries[i].read(item); problem != "" {
			return nil, Corrupt(content, i, field, problem)
		}
	}
	return entries, nil
}

// Clears reports whether these managedFields, sent in an update, ask for none: [] and [{}] do.
func Clears(list []any) bool {
	if len(list) != 1 {
		return len(list) == 0
	}
	entry := object.AsMap(list[0])
	sets := func(field string) bool { return entry[field] != nil && entry[field] != "" }
	fields := []string{"manager", "operation", "apiVersion", "time", "fieldsType", "fieldsV1", "subresource"}
	return (entry != nil || list[0] == nil) && !slices.ContainsFunc(fields, sets)
}

// Corrupt is the error for a field of the entry at index in content's managedFields.
func Corrupt(content map[string]any, index int, field, problem string) error {
	path := fmt.Sprintf(".metadata.managedFields[%d]", index)
	if field != "" {
		path += "." + field
	}
	return &object.FieldError{Object: object.Name(content), Path: path, Problem: problem}
}

func (e *Entry) read(item any) (field, problem string) {
	m := object.AsMap(item)
	if m == nil {
		return "", "must be a map, not " + object.TypeName(item)
	}
	for _, field := range [...]string{"manager", "operation", "apiVersion", "subresource", "time", "fieldsType"} {
		if _, isString := m[field].(string); !isString && m[field] != nil {
			return field, "must be a string, not " + object.TypeName(m[field])
		}
	}
	*e = Entry{
		Manager:     m.String("manager"),
		Operation:   Operation(m.String("operation")),
		APIVersion:  m.String("apiVersion"),
		Subresource: m.String("subresource"),
		Fields:      Tree(m.Map("fieldsV1")),
	}
	switch {
	case e.Operation != Apply && e.Operation != Update:
		return "operation", "must be Apply or Update"
	case e.APIVersion == "":
		return "apiVersion", "must not be empty"
	case m.String("fieldsType") != "FieldsV1":
		return "fieldsType", "must be FieldsV1"
	case e.Fields == nil && m.Has("fieldsV1"):
		return "fieldsV1", "must be a map, not " + object.TypeName(m["fieldsV1"])
	case m.Has("time"):
		parsed, err := time.Parse(time.RFC3339, m.String("time"))
		if err != nil {
			return "time", "must be a time such as 2025-01-31T12:00:00Z"
		}
		e.Time = parsed.UTC()
	}
	return "", ""
}

// Encode returns the entries as content, in their order. It shares memory with their trees.
func Encode(entries []Entry) []any {
	list := make([]any, len(entries))
	for i, e := range entries {
		if e.Fields == nil {
			e.Fields = Tree{}
		}
		item := map[string]any{
			"operation": string(e.Operation), "apiVersion": e.APIVersion,
			"fieldsType": "FieldsV1", "fieldsV1": map[string]any(e.Fields),
		}
		if e.Manager != "" {
			item["manager"] = e.Manager
		}
		if e.Subresource != "" {
			item["subresource"] = e.Subresource
		}
		if !e.Time.IsZero() {
			item["time"] = e.Time.UTC().Format(time.RFC3339)
		}
		list[i] = item
	}
	return list
}

// Sort puts entries in the server's order: appliers first, then by time, then by name.
func Sort(entries []Entry) {
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(
			cmp.Compare(a.Operation, b.Operation),
			cmp.Compare(a.Seconds(), b.Seconds()),
			cmp.Compare(a.Manager, b.Manager),
			cmp.Compare(a.APIVersion, b.APIVersion),
			cmp.Compare(a.Subresource, b.Subresource),
		)
	})
}

// Seconds is the entry's time as the server compares it: Unix time, and 0 for none.
func (e Entry) Seconds() int64 {
	if e.Time.IsZero() {
		return 0
	}
	return e.Time.Unix()
}

// WithEntries returns content with these managedFields in place of its own, or with none. Only the
// root and the metadata are new memory.
func WithEntries(content map[string]any, entries []Entry) map[string]any {
	metadata := object.Map(content).Map("metadata")
	if _, had := metadata["managedFields"]; !had && len(entries) == 0 {
		return content
	}
	out := object.WithOwnMetadata(content)
	if out.Remove("metadata", "managedFields"); len(entries) > 0 {
		out.Ensure("metadata")["managedFields"] = Encode(entries)
	}
	return out
}
