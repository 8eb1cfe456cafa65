package rules

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

// validateAllocation checks a ResourceClaim's status.
func validateAllocation(w *Write, obj node) {
	status := obj.at("status")
	switch allocation, old := status.at("allocation"), w.Old.Get("status", "allocation"); {
	case !allocation.present():
		status.forbidAll("needs an allocation", "reservedFor")
	case old == nil:
		allocation.ifSet("nodeSelector", node.nodeSelector)
		allocation.at("devices").each("results", func(result node) { validateAllocatedDevice(w, result) })
	case !allocation.equals(old):
		allocation.invalid("cannot change%s; remove it first", allocation.whereChanged(old))
	}
	status.each("reservedFor", func(consumer node) { consumer.needAll("resource", "name", "uid") })

	identity := func(device object.Map) [3]string {
		return [3]string{device.String("driver"), device.String("pool"), device.String("device")}
	}
	allocated := sets.New[[3]string]()
	for _, result := range status.fields().Maps("allocation", "devices", "results") {
		allocated.Insert(identity(result))
	}
	status.each("devices", func(device node) {
		if !allocated.Has(identity(device.fields())) {
			device.invalid("is not among the allocated devices")
		}
		device.at("conditions").standardConditions()
	})
}

func validateAllocatedDevice(w *Write, result node) {
	result.at("driver").csiDriverName()
	result.at("pool").need()
	result.at("device").dnsLabel()
	name, alternative, _ := strings.Cut(result.str("request"), "/")
	for _, request := range w.Object.Maps("spec", "devices", "requests") {
		if request.String("name") == name && (alternative == "" || namesOf(request.Maps("firstAvailable")).Has(alternative)) {
			return
		}
	}
	result.at("request").invalid("names no request of this claim")
}
