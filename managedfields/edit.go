package managedfields

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/openapi"
)

// Remove returns the object with a manager no longer the owner of the fields at or below the paths,
// or of any if none is given. The values stay. A path at which the manager owns nothing is an error.
// kind may be nil.
//
// Send the result as an update. If no entry is left its managedFields are [{}], which is how an
// update asks for none.
func Remove(kind *openapi.Kind, obj *unstructured.Unstructured, manager string, paths ...string) (*unstructured.Unstructured, error) {
	subject, err := read(kind, obj)
	if err != nil {
		return nil, err
	}
	kept, _, err := subject.split(manager, paths)
	if err != nil {
		return nil, err
	}
	return subject.result(kept), nil
}

// Transfer returns the object with the fields of one manager at or below the paths, or all of them
// if none is given, owned by another as if that had applied them. So the next apply by to removes
// those that its manifest lacks. A path at which from owns nothing is an error. kind may be nil.
//
// Fields stay under their subresource, but those written through scale move to the main resource.
// Send the result as an update.
func Transfer(kind *openapi.Kind, obj *unstructured.Unstructured, from, to string, paths ...string) (*unstructured.Unstructured, error) {
	if to == "" {
		return nil, errors.New("the manager to transfer to has no name")
	}
	subject, err := read(kind, obj)
	if err != nil {
		return nil, err
	}
	entries, taken, err := subject.split(from, paths)
	if err != nil {
		return nil, err
	}
	for _, part := range taken {
		part.Manager, part.Operation = to, fieldset.Apply
		if part.Subresource == "scale" {
			part.Subresource = ""
		}
		i := slices.IndexFunc(entries, func(e fieldset.Entry) bool { return e.Identity() == part.Identity() })
		switch {
		case i < 0:
			entries = append(entries, part)
		case entries[i].APIVersion == part.APIVersion:
			entries[i].Fields = entries[i].Fields.Union(part.Fields)
		default:
			return nil, subject.fault(".metadata.managedFields", fmt.Sprintf(
				"%q owns fields at %q, and %q would have its own at %q: one entry cannot hold both", from, part.APIVersion, to, entries[i].APIVersion))
		}
	}
	fieldset.Sort(entries)
	return subject.result(entries), nil
}

// split takes a manager's fields at the paths out of the entries.
func (s *subject) split(manager string, paths []string) (kept, taken []fieldset.Entry, err error) {
	units, err := s.ownedUnits(manager, paths)
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range s.entries {
		part := entry
		switch {
		case entry.Manager != manager:
			part.Fields = nil
		case len(units) == 0 || slices.ContainsFunc(units, func(unit fieldset.Path) bool { return len(unit) == 0 }):
			entry.Fields = nil
		default:
			part.Fields = nil
			for _, unit := range units {
				part.Fields, entry.Fields = part.Fields.Union(entry.Fields.Only(unit)), entry.Fields.Without(unit)
			}
		}
		if len(entry.Fields) > 0 {
			kept = append(kept, entry)
		}
		if len(part.Fields) > 0 {
			taken = append(taken, part)
		}
	}
	return kept, taken, nil
}

func (s *subject) ownedUnits(manager string, paths []string) ([]fieldset.Path, error) {
	units := make([]fieldset.Path, len(paths))
	for i, text := range paths {
		path, err := s.resolve(text)
		if err != nil {
			return nil, err
		}
		if units[i] = s.unit(path); len(units[i]) < len(path) {
			return nil, s.fault(text, fmt.Sprintf("is part of %s, which is owned whole: give that path", units[i]))
		}
		if !slices.ContainsFunc(s.entries, func(e fieldset.Entry) bool { return e.Manager == manager && e.Fields.At(path) != nil }) {
			return nil, s.fault(text, fmt.Sprintf("%q does not own this field", manager))
		}
	}
	return units, nil
}

// Upgrade returns the object with the updates of the managers from, through a subresource or ""
// for none, counted as applies by to. It is the step by which kubectl and Helm move an object from
// client-side to server-side apply, and does what client-go's csaupgrade does.
//
// Unlike [Transfer] it keeps the order of the entries, and drops the fields of an update at another
// API version than the applier's. Compare the entries to see whether there is anything to send.
func Upgrade(obj *unstructured.Unstructured, from []string, to, subresource string) (*unstructured.Unstructured, error) {
	subject, err := read(nil, obj)
	if err != nil {
		return nil, err
	}
	entries := subject.entries
	for _, manager := range from {
		isUpdate := func(e fieldset.Entry) bool {
			return e.Manager == manager && e.Operation == fieldset.Update && e.Subresource == subresource
		}
		applier := fieldset.Identity{Manager: to, Operation: fieldset.Apply, Subresource: subresource}
		target := slices.IndexFunc(entries, func(e fieldset.Entry) bool { return e.Identity() == applier })
		if target < 0 {
			if target = slices.IndexFunc(entries, isUpdate); target < 0 {
				continue
			}
			entries[target].Manager, entries[target].Operation = to, fieldset.Apply
		}
		sameVersion := func(e fieldset.Entry) bool { return isUpdate(e) && e.APIVersion == entries[target].APIVersion }
		if source := slices.IndexFunc(entries, sameVersion); source >= 0 {
			entries[target].Fields = entries[target].Fields.Union(entries[source].Fields)
		}
		entries = slices.DeleteFunc(entries, isUpdate)
	}
	return subject.result(entries), nil
}
