// Package fieldmanager does what the API server's field manager does: it merges an applied object
// into a live one, and records in managedFields who wrote what.
//
// It takes normal content and never changes it. A result may share memory with the inputs.
//
// structured-merge-diff (SMD) decides what merges, what conflicts and what is pruned. To spare it the
// walk over all that a write cannot affect, it is shown only the rest: see view.go.
package fieldmanager

import (
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// Manager tracks the writes to one kind, or to one of its subresources. Fields that are not the
// request's to write still merge: [Restore] puts back their live values.
type Manager struct {
	Kind        *schema.Kind
	Subresource string
	// Now is the time for the entries that change.
	Now time.Time
	// Convert takes content to another API version, for the entries there, and back again. It must
	// not change content. If it is nil, all versions have the same shape.
	Convert func(content map[string]any, apiVersion string) (map[string]any, *schema.Kind, error)

	// whole turns off the fast paths, for the tests that compare them with SMD.
	whole bool
}

// Apply merges applied into live for the named manager. On create, live is the kind's [Empty] object.
//
// The error is a [*ConflictError]; an [*object.FieldError] where an object does not fit the schema;
// a BadRequest status where applied is of another kind or has managedFields; or one from Convert.
func (m Manager) Apply(live, applied map[string]any, manager string, force bool) (map[string]any, error) {
	entries, err := fieldset.RawEntries(live)
	if err != nil {
		return nil, fmt.Errorf("live object: %w", err)
	}
	if err := m.checkRequest(applied); err != nil {
		return nil, err
	}
	right, err := m.operand(applied, fieldset.Strict)
	if err != nil {
		return nil, err
	}
	left, err := m.operand(live, fieldset.Lenient)
	if err != nil {
		return nil, fmt.Errorf("live object: %w", err)
	}
	if len(entries) == 0 {
		if entries, err = m.beforeFirstApply(left); err != nil {
			return nil, err
		}
	}
	applier := m.entry(manager, fieldset.Apply)
	merged, after, err := m.apply(left, right, entries, applier, force)
	var conflict *ConflictError
	if manager == wellknown.KubectlServerSide && errors.As(err, &conflict) {
		if err = m.forgive(conflict, left); err == nil {
			merged, after, err = m.apply(left, right, entries, applier, true)
		}
	}
	if err != nil {
		return nil, err
	}
	if manager == wellknown.KubectlServerSide {
		merged = refreshLastApplied(merged, right.content)
	}
	fieldset.Sort(after)
	return fieldset.WithEntries(merged, after), nil
}

func (m Manager) checkRequest(applied object.Map) error {
	fault := m.Kind.CheckType(applied)
	if fault == nil && applied.List("metadata", "managedFields") != nil {
		fault = &object.FieldError{Object: object.Name(applied), Path: ".metadata.managedFields", Problem: "must be nil in an applied object: remove it"}
	}
	if fault != nil {
		return object.WithStatus(apierrors.NewBadRequest(fault.Error()), fault)
	}
	return nil
}

// beforeFirstApply gives an owner to what an object without managedFields holds already.
func (m Manager) beforeFirstApply(live operand) ([]fieldset.Entry, error) {
	empty := operand{content: Empty(m.Kind)}
	return m.update(empty, live, nil, m.entry(wellknown.BeforeFirstApply, fieldset.Update))
}

// Update returns next with managedFields that record the named manager's changes to live. The error
// says why they cannot be worked out.
//
// On the main resource next's own managedFields count: an empty list or [{}] clears them, and
// entries that decode replace live's. An object that has a uid and no entries stays untracked.
func (m Manager) Update(live, next map[string]any, manager string) (map[string]any, error) {
	entries := m.startingEntries(live, next)
	if len(entries) == 0 && object.Map(live).String("metadata", "uid") != "" {
		return fieldset.WithEntries(next, nil), nil
	}
	right, err := m.operand(next, fieldset.Lenient)
	if err != nil {
		return nil, err
	}
	left, err := m.operand(live, fieldset.Lenient)
	if err != nil {
		return nil, fmt.Errorf("live object: %w", err)
	}
	if entries, err = m.update(left, right, entries, m.entry(manager, fieldset.Update)); err != nil {
		return nil, err
	}
	entries = capUpdaters(entries)
	fieldset.Sort(entries)
	return fieldset.WithEntries(right.content, entries), nil
}

// keepsEntriesSince is the first minor release that keeps the owners after a write that it cannot track.
const keepsEntriesSince = 37

// Untracked returns next as the server goes on with it where [Manager.Update] fails, and whether it
// then has live's managedFields. If not, it has none.
func (m Manager) Untracked(live, next map[string]any) (_ map[string]any, keepsEntries bool) {
	var entries []fieldset.Entry
	if keepsEntries = m.Kind.Minor >= keepsEntriesSince; keepsEntries {
		entries, _ = fieldset.RawEntries(live) // what was stored has decoded before
	}
	return fieldset.WithEntries(next, entries), keepsEntries
}

func (m Manager) startingEntries(live, next object.Map) []fieldset.Entry {
	given := next.List("metadata", "managedFields")
	if m.Subresource == "" && given != nil {
		if fieldset.Clears(given) {
			return nil
		}
		if !object.Equal(given, live.Get("metadata", "managedFields")) {
			if entries, err := fieldset.Entries(next); err == nil {
				return entries
			}
		}
	}
	entries, _ := fieldset.RawEntries(live) // the server takes corrupt entries for none
	return entries
}

// optionalKeysSince is the first minor release that merges an item with only some of its keys.
const optionalKeysSince = 34

// operand is an object that fits the schema, less its managedFields.
type operand struct {
	content map[string]any
	fieldset.Traits
}

func (m Manager) operand(content map[string]any, strictness fieldset.Strictness) (operand, error) {
	content = fieldset.WithEntries(content, nil)
	traits, err := fieldset.Check(m.Kind.Root, content, strictness)
	if traits.MissingKey && m.Kind.Minor < optionalKeysSince {
		err = &object.FieldError{Object: object.Name(content), Problem: "an item of a list lacks one of the list's keys, which Kubernetes 1.33 cannot merge: add the key"}
	}
	return operand{content, traits}, err
}

func (m Manager) entry(manager string, operation fieldset.Operation) fieldset.Entry {
	if manager == "" {
		manager = "unknown"
	}
	return fieldset.Entry{Manager: manager, Operation: operation, APIVersion: m.apiVersion(), Subresource: m.Subresource, Time: m.Now}
}

func (m Manager) apiVersion() string { return m.Kind.GVK.GroupVersion().String() }

// Decodes reports whether the server can read content's managedFields.
func Decodes(content map[string]any) bool {
	entries, err := fieldset.RawEntries(content)
	for i := 0; err == nil && i < len(entries); i++ {
		_, err = entries[i].Fields.Set(nil)
	}
	return err == nil
}
