package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/object"
)

const limitRangerAnnotation = "kubernetes.io/limit-ranger"

var limitRangeKind = coreKind("LimitRange")

// defaultLimits gives the containers of a new or resized Pod the requests and limits that they lack.
func defaultLimits(r *Request) error {
	if !r.creates(podKind) && !r.resizes() {
		return nil
	}
	ranges := r.List(limitRangeKind, r.ID.Namespace)
	var setters []string
	for _, limitRange := range ranges {
		if notes := fillContainers(r.Object.Map("spec"), containerDefaults(limitRange)); len(notes) > 0 {
			r.Object.Ensure("metadata", "annotations")[limitRangerAnnotation] = "LimitRanger plugin set: " + strings.Join(notes, "; ")
			setters = append(setters, limitRange.ID().Name)
		}
	}
	if len(setters) > 0 && severalHaveDefaults(ranges) {
		r.NotChecked("limit-range-order", fmt.Sprintf("several LimitRanges have defaults for %s, and a server takes them in any order; here they are from %s",
			r.ID, strings.Join(setters, ", then ")))
	}
	return nil
}

// containerDefaults is keyed by "request" and "limit", as the annotation spells them.
func containerDefaults(limitRange object.Map) map[string]object.Map {
	defaults := map[string]object.Map{"request": {}, "limit": {}}
	for _, item := range limitRange.Maps("spec", "limits") {
		if item.String("type") == "Container" {
			maps.Copy(defaults["request"], item.Map("defaultRequest"))
			maps.Copy(defaults["limit"], item.Map("default"))
		}
	}
	return defaults
}

func severalHaveDefaults(ranges []object.Map) bool {
	count := 0
	for _, limitRange := range ranges {
		if defaults := containerDefaults(limitRange); len(defaults["request"])+len(defaults["limit"]) > 0 {
			count++
		}
	}
	return count > 1
}

// fillContainers returns the annotation's notes of what it set.
func fillContainers(spec object.Map, defaults map[string]object.Map) (notes []string) {
	for _, list := range []struct{ field, noun string }{{"containers", "container"}, {"initContainers", "init container"}} {
		for _, container := range spec.Maps(list.field) {
			for _, side := range []string{"request", "limit"} {
				var names []string
				for _, name := range sortedKeys(defaults[side]) {
					if !container.Has("resources", side+"s", name) {
						container.Ensure("resources", side+"s")[name] = defaults[side][name]
						names = append(names, name)
					}
				}
				if len(names) > 0 {
					notes = append(notes, fmt.Sprintf("%s %s for %s %s", strings.Join(names, ", "), side, list.noun, container.String("name")))
				}
			}
		}
	}
	return notes
}

// enforceLimits holds a new or resized Pod, and a claim at every write, to the bounds of each LimitRange.
func enforceLimits(r *Request) error {
	if !r.creates(podKind) && !r.resizes() && !r.writes(claimKind) || r.Old.Has("metadata", "deletionTimestamp") {
		return nil
	}
	for _, limitRange := range r.List(limitRangeKind, r.ID.Namespace) {
		var faults []string
		for _, item := range limitRange.Maps("spec", "limits") {
			for _, part := range boundedParts(r, item.String("type")) {
				faults = append(faults, part.faults(item)...)
			}
		}
		if len(faults) > 0 {
			return r.forbidden("%s: %s", limitRange.ID(), strings.Join(faults, "; "))
		}
	}
	return nil
}

// bounded is what an item of a LimitRange is about: a container, a Pod or a claim.
type bounded struct {
	name, limitType  string
	requests, limits rules.Amounts
}

func boundedParts(r *Request, limitType string) (parts []bounded) {
	switch spec, kind := r.Object.Map("spec"), r.ID.Kind; {
	case kind == podKind.Kind && limitType == "Container":
		for _, container := range containersOf(spec) {
			parts = append(parts, bounded{
				"container " + container.String("name"), limitType,
				rules.AmountsOf(container.Map("resources", "requests")), rules.AmountsOf(container.Map("resources", "limits")),
			})
		}
	case limitType != kind:
	case kind == podKind.Kind:
		parts = append(parts, bounded{"the Pod", limitType, rules.PodTotal(spec, "requests"), rules.PodTotal(spec, "limits")})
	default:
		parts = append(parts, bounded{"the claim", limitType, rules.AmountsOf(spec.Map("resources", "requests")), nil})
	}
	return parts
}

func (b bounded) faults(item object.Map) (faults []string) {
	isClaim := b.limitType == claimKind.Kind // of which only the request counts
	check := func(field, rule string, fault func(name string, bound resource.Quantity) string) {
		bounds := rules.AmountsOf(item.Map(field))
		for _, name := range sortedKeys(bounds) {
			if bound := bounds[name]; fault(name, bound) != "" {
				faults = append(faults, fmt.Sprintf(rule+" per %s is %s, but %s has %s", name, b.limitType, &bound, b.name, fault(name, bound)))
			}
		}
	}
	check("min", "minimum %s usage", func(name string, least resource.Quantity) string {
		return b.beyond(name, least, -1, "request")
	})
	check("max", "maximum %s usage", func(name string, most resource.Quantity) string {
		if isClaim {
			return b.beyond(name, most, +1, "request")
		}
		return b.beyond(name, most, +1, "limit")
	})
	if !isClaim {
		check("maxLimitRequestRatio", "%s max limit to request ratio", b.aboveRatio)
	}
	return faults
}

// beyond names a request or a limit that is on the wrong side of a bound, or the needed one if
// that is missing.
func (b bounded) beyond(name string, bound resource.Quantity, wrongSide int, needed string) string {
	amounts := map[string]rules.Amounts{"request": b.requests, "limit": b.limits}
	for _, side := range []string{needed, "request", "limit"} {
		switch amount, stated := amounts[side][name]; {
		case !stated && side == needed:
			return "no " + needed
		case stated && amount.Cmp(bound) == wrongSide:
			return fmt.Sprintf("a %s of %s", side, &amount)
		}
	}
	return ""
}

func (b bounded) aboveRatio(name string, most resource.Quantity) string {
	request, limit := b.requests[name], b.limits[name]
	switch {
	case request.IsZero():
		return "no request above 0"
	case limit.IsZero():
		return "no limit above 0"
	}
	// The server divides floats, and its rounding decides a ratio that is just at the bound.
	ratio := float64(limit.Value()) / float64(request.Value())
	if max(limit.Value(), request.Value()) <= resource.MaxMilliValue {
		ratio = float64(limit.MilliValue()) / float64(request.MilliValue())
	}
	if most.Value() <= resource.MaxMilliValue && ratio*1000 > float64(most.MilliValue()) {
		return fmt.Sprintf("a ratio of %.4g", ratio)
	}
	return ""
}

// containersOf returns the containers that a Pod starts with.
func containersOf(spec object.Map) []object.Map {
	return slices.Concat(spec.Maps("containers"), spec.Maps("initContainers"))
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
