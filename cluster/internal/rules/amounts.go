package rules

import (
	"maps"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeapply/kubeapply/internal/object"
)

// Amounts is a resource list that can be added up.
type Amounts map[string]resource.Quantity

// AmountsOf parses a resource list.
func AmountsOf(list object.Map) Amounts {
	parsed := Amounts{}
	for name, value := range list {
		parsed[name], _ = quantityOf(value)
	}
	return parsed
}

// Add adds other to a.
func (a Amounts) Add(other Amounts) {
	for name, quantity := range other {
		sum := a[name].DeepCopy()
		sum.Add(quantity)
		a[name] = sum
	}
}

// RaiseTo makes each amount of a at least that of other.
func (a Amounts) RaiseTo(other Amounts) {
	for name, quantity := range other {
		if current, found := a[name]; !found || quantity.Cmp(current) > 0 {
			a[name] = quantity
		}
	}
}

// ContainersTotal is the most that a pod's containers request, or are limited to, at one time.
func ContainersTotal(spec object.Map, list string) Amounts {
	total, sidecars, peak := Amounts{}, Amounts{}, Amounts{}
	for _, container := range spec.Maps("containers") {
		total.Add(AmountsOf(container.Map("resources", list)))
	}
	for _, container := range spec.Maps("initContainers") {
		own := AmountsOf(container.Map("resources", list))
		if isSidecar(container) {
			total.Add(own)
			sidecars.Add(own)
			peak.RaiseTo(sidecars)
		} else {
			own.Add(sidecars)
			peak.RaiseTo(own)
		}
	}
	total.RaiseTo(peak)
	return total
}

// PodTotal is [ContainersTotal], but for the amounts that the Pod states for itself.
func PodTotal(spec object.Map, list string) Amounts {
	total := ContainersTotal(spec, list)
	maps.Copy(total, AmountsOf(spec.Map("resources", list)))
	return total
}
