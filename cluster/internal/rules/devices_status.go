package rules

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

type deviceID struct{ driver, pool, device, share string }

func deviceOf(entry object.Map) deviceID {
	return deviceID{entry.String("driver"), entry.String("pool"), entry.String("device"), entry.String("shareID")}
}

func allocatedDevices(claim object.Map) sets.Set[deviceID] {
	allocated := sets.New[deviceID]()
	for _, result := range claim.Maps("status", "allocation", "devices", "results") {
		allocated.Insert(deviceOf(result))
	}
	return allocated
}

// prepareResourceClaim drops the status of each device that is no longer allocated.
func prepareResourceClaim(w *Write) {
	if released := allocatedDevices(w.Old).Difference(allocatedDevices(w.Object)); len(released) > 0 {
		removeItems(w.Object.Ensure("status"), "devices", func(device object.Map) bool { return released.Has(deviceOf(device)) })
	}
}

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
	allocated := allocatedDevices(w.Object)
	status.each("devices", func(device node) {
		if !allocated.Has(deviceOf(device.fields())) {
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
