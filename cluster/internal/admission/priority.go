package admission

import (
	"fmt"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/object"
)

const usualPreemption = "PreemptLowerPriority"

var priorityClassKind = runtimeschema.GroupVersionKind{Group: "scheduling.k8s.io", Version: "v1", Kind: "PriorityClass"}

// applyPriority gives a new Pod the priority and the preemption policy of its class, and keeps
// both through an update that leaves them out.
func applyPriority(r *Request) error {
	if !r.Stock || !r.writes(podKind) {
		return nil
	}
	spec := r.Object.Ensure("spec")
	if r.Operation == Update {
		for _, field := range []string{"priority", "preemptionPolicy"} {
			if !spec.Has(field) {
				r.Object.Take(r.Old, "spec", field)
			}
		}
		return nil
	}
	name := spec.String("priorityClassName")
	class, presence := r.priorityClass(name)
	switch {
	case presence == Absent:
		return r.forbidden("no PriorityClass with name %s was found", name)
	case presence == Unknown && name != "":
		r.Assumed(fmt.Sprintf("%s lacks PriorityClass %q, so %s is taken to find it, and gets no priority from it", r.Seen(), name, r.ID))
		return nil
	case class.Has("metadata", "name"):
		spec["priorityClassName"] = class.ID().Name
	}
	for _, from := range []struct {
		field string
		value any
	}{{"priority", class.Int("value")}, {"preemptionPolicy", class.String("preemptionPolicy")}} {
		switch own := spec.Get(from.field); {
		case own == nil || own == from.value:
			spec[from.field] = from.value
		case presence == Unknown:
			r.NotChecked("default-priority", fmt.Sprintf("the server refuses the spec.%s of %s unless a default PriorityClass has the same, and %s has none", from.field, r.ID, r.Seen()))
		default:
			return r.forbidden("spec.%s is %v, where spec.priorityClassName gives %v; leave it out, since the server sets it", from.field, own, from.value)
		}
	}
	return nil
}

// priorityClass finds the class of a Pod. The built-in classes, and the one of a Pod where there
// is no default, are not stored and have no name.
func (r *Request) priorityClass(name string) (object.Map, Presence) {
	if value, builtIn := rules.SystemPriority(name); builtIn {
		return object.Map{"value": value, "preemptionPolicy": usualPreemption}, Present
	}
	if name != "" {
		return r.Get(priorityClassKind, "", name)
	}
	if class := r.defaultPriorityClass(); class != nil {
		return class, Present
	}
	none := object.Map{"preemptionPolicy": usualPreemption}
	if !r.HoldsAll(priorityClassKind.GroupKind(), "") {
		return none, Unknown
	}
	return none, Present
}

// defaultPriorityClass takes the lowest of several, which only a race can make.
func (r *Request) defaultPriorityClass() (lowest object.Map) {
	for _, class := range r.List(priorityClassKind, "") {
		if class.Bool("globalDefault") && (lowest == nil || class.Int("value") < lowest.Int("value")) {
			lowest = class
		}
	}
	return lowest
}

// enforceOneDefaultPriority refuses a second default class.
func enforceOneDefaultPriority(r *Request) error {
	if !r.Stock || !r.writes(priorityClassKind) || !r.Object.Bool("globalDefault") {
		return nil
	}
	if other := r.defaultPriorityClass(); other != nil && (r.Operation == Create || other.ID() != r.ID) {
		return r.forbidden("%s is the default already, and there can be only one", other.ID())
	}
	return nil
}
