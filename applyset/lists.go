package applyset

import (
	"fmt"
	"slices"

	"github.com/kubeapply/kubeapply/applyset/internal/advice"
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
			continue // resolve reports it
		}
		if err = advice.CheckListItem(kind, t.Sent.Object); err == nil {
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
