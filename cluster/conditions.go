package cluster

import (
	"slices"
	"time"

	"github.com/kubeapply/kubeapply/internal/object"
)

// conditionOf returns the condition of a type in an object's status, or nil.
func conditionOf(obj object.Map, conditionType string) object.Map {
	for _, condition := range obj.Maps("status", "conditions") {
		if condition.String("type") == conditionType {
			return condition
		}
	}
	return nil
}

func holds(obj object.Map, conditionType string) bool {
	return conditionOf(obj, conditionType).String("status") == "True"
}

// setCondition puts a condition into obj, in the place of any of its type. Its time of transition
// moves only if its status does.
func setCondition(obj, condition object.Map, now time.Time) {
	condition["lastTransitionTime"] = timestamp(now)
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
