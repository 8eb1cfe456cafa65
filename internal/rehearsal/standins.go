package rehearsal

import (
	"slices"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// standIns has the writes of the stand-ins for controllers. They let a tool end, and are no part of what it did.
type standIns struct {
	count int
	byUID map[string][]standInWrite
}

type standInWrite struct {
	inside.Change
	number int
}

func (s *standIns) add(change inside.Change) {
	if uid := change.New.String("metadata", "uid"); uid != "" {
		s.byUID[uid] = append(s.byUID[uid], standInWrite{change, s.count})
		s.count++
	}
}

// made reports whether an object is a stand-in's own.
func (s *standIns) made(content object.Map) bool {
	writes := s.byUID[content.String("metadata", "uid")]
	return len(writes) > 0 && writes[0].Old == nil
}

// undo takes the first count writes out of content, and reports whether any was to it.
func (s *standIns) undo(content object.Map, count int) (undone bool) {
	for _, write := range slices.Backward(s.byUID[content.String("metadata", "uid")]) {
		if write.number >= count || write.Old == nil {
			continue
		}
		others := entriesWhere(content, func(manager string) bool { return manager != write.Manager })
		earlier := entriesWhere(write.Old, func(manager string) bool { return manager == write.Manager })
		restore(content, write.Old, write.New)
		if content.Remove("metadata", "managedFields"); len(others)+len(earlier) > 0 {
			content.Map("metadata")["managedFields"] = append(others, earlier...)
		}
		undone = true
	}
	return undone
}

func entriesWhere(content object.Map, manager func(string) bool) (entries []any) {
	for _, entry := range content.Maps("metadata", "managedFields") {
		if manager(entry.String("manager")) {
			entries = append(entries, object.CopyMap(entry))
		}
	}
	return entries
}

// restore gives each value that a write changed, and that nobody has changed since, its old one.
func restore(current, old, written object.Map) {
	for key, value := range written {
		switch was, had := old[key]; {
		case had && object.Equal(was, value):
		case current.Map(key) != nil && object.AsMap(value) != nil:
			if restore(current.Map(key), old.Map(key), object.AsMap(value)); !had && len(current.Map(key)) == 0 {
				delete(current, key)
			}
		case !object.Equal(current[key], value):
		case had:
			current[key] = object.Copy(was)
		default:
			delete(current, key)
		}
	}
	for key, was := range old {
		if !written.Has(key) && !current.Has(key) {
			current[key] = object.Copy(was)
		}
	}
}
