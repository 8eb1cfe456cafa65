// Package conditions reads and writes the conditions in an object's status.
package conditions

import (
	"slices"
	"time"

	"github.com/kubeapply/kubeapply/internal/object"
)

// Of returns an object's condition of a type, or nil.
func Of(obj object.Map, conditionType string) object.Map {
	for _, condition := range obj.Maps("status", "conditions") {
		if condition.String("type") == conditionType {
			return condition
		}
	}
	return nil
}

// Holds reports whether an object has a condition, and that is true.
func Holds(obj object.Map, conditionType string) bool {
	return Of(obj, conditionType).String("status") == "True"
}

// Set puts a condition into obj, in the place of any of its type. Its time of transition moves only
// if its status does.
func Set(obj, condition object.Map, now time.Time) {
	condition["lastTransitionTime"] = Timestamp(now)
	all := obj.List("status", "conditions")
	i := slices.IndexFunc(all, func(other any) bool { return object.AsMap(other)["type"] == condition["type"] })
	if i < 0 {
		obj.Ensure("status")["conditions"] = append(all, map[string]any(condition))
		return
	}
	if old := object.AsMap(all[i]); old["status"] == condition["status"] {
		condition.Take(old, "lastTransitionTime")
	}
	all[i] = map[string]any(condition)
}

// Timestamp spells a time as objects have it.
func Timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
