package rules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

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
		allocation.at("devices").each("config", func(config node) { validateAllocatedConfig(w, config) })
	case !allocation.equals(old):
		allocation.invalid("cannot change%s; remove it first", allocation.whereChanged(old))
	}
	validateAllocatedAdminAccess(w, status.at("allocation", "devices", "results"))
	validateConsumers(w, status.at("reservedFor"))
	allocated, reported := allocatedDevices(w.Object), sets.New[deviceID]()
	status.each("devices", func(device node) {
		if seenBefore(reported, deviceOf(device.fields())) {
			device.at("deviceID").duplicate()
		}
		if data := device.at("data"); data.present() && data.fields() == nil {
			data.invalid("has to be an object")
		}
		addresses := sets.New[string]()
		device.at("networkData").each("ips", func(address node) {
			address.add(validation.IsValidInterfaceAddress(address.path, address.text())...)
			address.unique(addresses)
		})
		if !allocated.Has(deviceOf(device.fields())) {
			device.invalid("is not among the allocated devices")
		}
		device.at("conditions").standardConditions()
	})
}

// validateAllocatedAdminAccess spares a claim that has admin access already.
func validateAllocatedAdminAccess(w *Write, results node) {
	isAdmin := func(result object.Map) bool { return result.Bool("adminAccess") }
	if slices.ContainsFunc(w.Old.Maps("status", "allocation", "devices", "results"), isAdmin) {
		return
	}
	for _, result := range results.items() {
		if isAdmin(result.fields()) && !allowsAdminAccess(w, result.at("adminAccess")) {
			return
		}
	}
}

func validateConsumers(w *Write, consumers node) {
	uids, isNew := sets.New[string](), false
	for _, consumer := range consumers.items() {
		consumer.needAll("resource", "name", "uid")
		consumer.at("uid").unique(uids)
		isNew = isNew || !slices.ContainsFunc(w.Old.List("status", "reservedFor"), consumer.equals)
	}
	if isNew && w.Object.Has("status", "allocation") && w.Old.Has("metadata", "deletionTimestamp") {
		consumers.forbidden("cannot grow while the claim is being deleted")
	}
}

func validateAllocatedConfig(w *Write, config node) {
	config.at("source").needOneOf("FromClaim", "FromClass")
	seen := sets.New[string]()
	config.each("requests", func(request node) {
		validateRequestName(w, request)
		request.unique(seen)
	})
	validateDeviceConfig(config)
}

func validateAllocatedDevice(w *Write, result node) {
	result.at("driver").csiDriverName()
	result.at("pool").need()
	result.at("device").dnsLabel()
	validateRequestName(w, result.at("request"))
}

func validateRequestName(w *Write, reference node) {
	name, alternative, _ := strings.Cut(reference.text(), "/")
	for _, request := range w.Object.Maps("spec", "devices", "requests") {
		if request.String("name") == name && (alternative == "" || namesOf(request.Maps("firstAvailable")).Has(alternative)) {
			return
		}
	}
	reference.invalid("names no request of this claim")
}
