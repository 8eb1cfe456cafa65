package rules

import (
	"fmt"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

const adminAccessLabel = "resource.kubernetes.io/admin-access"

// devices holds the resource.k8s.io group.
func devices() group {
	const name, types = "resource.k8s.io", "resource.v1."
	request := map[string]int{"capacity": 36, "tolerations": 36, "derivedAttributes": stillOff}
	distinct := gate{types + "DeviceConstraint", "distinctAttribute"}
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Group: name, Kind: "DeviceClass"}:           {Generation: specChanged, Validate: validateDeviceClass},
			{Group: name, Kind: "ResourceClaim"}:         {Prepare: prepareResourceClaim, Validate: validateResourceClaim, ValidateStatus: validateAllocation},
			{Group: name, Kind: "ResourceClaimTemplate"}: {Validate: validateResourceClaimTemplate},
			{Group: name, Kind: "ResourceSlice"}:         {Prepare: stampDeviceTaints, Generation: sliceChanged, Validate: validateResourceSlice},
		},
		staticDefaults: map[string]fields{
			types + "ExactDeviceRequest": {"allocationMode": "ExactCount"},
			types + "DeviceSubRequest":   {"allocationMode": "ExactCount"},
			types + "DeviceToleration":   {"operator": "Equal"},
		},
		derivedDefaults: map[string]func(object.Map){types + "ExactDeviceRequest": defaultDeviceCount, types + "DeviceSubRequest": defaultDeviceCount},
		gateOpensIn: map[string]map[string]int{
			types + "DeviceClassSpec":          {"extendedResourceName": 36},
			types + "ExactDeviceRequest":       request,
			types + "DeviceSubRequest":         request,
			types + "DeviceConstraint":         {"distinctAttribute": 36},
			types + "AllocationResult":         {"allocationTimestamp": 36},
			types + "AllocatedDeviceStatus":    {"shareID": 36},
			types + "DeviceCapacity":           {"requestPolicy": 36},
			types + "DeviceCounterConsumption": {"compatibilityGroups": stillOff},
			types + "DeviceAttribute":          {"ints": stillOff, "bools": stillOff, "strings": stillOff, "versions": stillOff},
			types + "ResourceSliceSpec": {
				"perDeviceNodeSelection": 36, "sharedCounters": 36, "partitionTypeAttribute": stillOff, "skipNodeOperations": stillOff,
			},
			types + "Device": {
				"consumesCounters": 36, "nodeName": 36, "nodeSelector": 36, "allNodes": 36, "taints": 36, "allowMultipleAllocations": 36,
				"bindsToNode": 36, "bindingConditions": 36, "bindingFailureConditions": 36, "nodeAllocatableResources": stillOff,
			},
			types + "DeviceRequestAllocationResult": {
				"bindingConditions": 36, "bindingFailureConditions": 36, "shareID": 36, "consumedCapacity": 36, "skipNodeOperations": stillOff,
			},
		},
		gateEnforcedIn: map[gate]int{
			distinct: 35,
			{types + "ExactDeviceRequest", "tolerations"}: 35,
			{types + "DeviceSubRequest", "tolerations"}:   35,
		},
		sameGateAs: map[gate]gate{
			{types + "ExactDeviceRequest", "capacity"}:                    distinct,
			{types + "DeviceSubRequest", "capacity"}:                      distinct,
			{types + "DeviceRequestAllocationResult", "consumedCapacity"}: distinct,
			{types + "DeviceRequestAllocationResult", "shareID"}:          distinct,
			{types + "AllocatedDeviceStatus", "shareID"}:                  distinct,
		},
	}
}

func defaultDeviceCount(request object.Map) {
	if request.String("allocationMode") == "ExactCount" {
		fillMissing(request, fields{"count": int64(1)})
	}
}

// sliceChanged also counts a gated field that was sent, since the server compares before it drops.
func sliceChanged(w *Write) bool {
	usesGated := func(obj object.Map) (found bool) {
		eachGated(w.Kind, obj, func(g gate, _ int, holder object.Map) {
			empty := object.IsEmpty(holder[g.field]) && g.field != "nodeSelector" && g.field != "requestPolicy"
			found = found || !empty
		})
		return found
	}
	return specChanged(w) || usesGated(w.Undecoded) && !usesGated(w.Object)
}

func stampDeviceTaints(w *Write) {
	for _, device := range w.Object.Maps("spec", "devices") {
		for _, taint := range device.Maps("taints") {
			fillMissing(taint, fields{"timeAdded": w.timestamp()})
		}
	}
}

func adminAccessFact(namespace string) string { return "admin access to devices in " + namespace }

func namespaceReservations(namespace object.Map) []string {
	if namespace.String("metadata", "labels", adminAccessLabel) != "true" {
		return nil
	}
	return []string{adminAccessFact(namespace.String("metadata", "name"))}
}

func validateDeviceClass(_ *Write, obj node) {
	obj.at("spec").each("selectors", validateDeviceSelector)
	obj.at("spec").each("config", validateDeviceConfig)
}

func validateDeviceSelector(selector node) {
	if cel := selector.at("cel"); !cel.present() {
		cel.required("a selector is a CEL expression")
	} else if expression := cel.at("expression"); strings.TrimSpace(expression.text()) == "" {
		expression.invalid("has to be a CEL expression")
	}
}

func validateDeviceConfig(config node) {
	opaque := config.at("opaque")
	if !opaque.present() {
		opaque.required("give the driver and its parameters")
		return
	}
	opaque.at("driver").csiDriverName()
	if parameters := opaque.at("parameters"); !parameters.present() {
		parameters.required("")
	} else if parameters.fields() == nil {
		parameters.invalid("has to be an object")
	}
}

func validateResourceClaim(w *Write, obj node) {
	obj.keepFixed(w.Old, "spec")
	validateDeviceClaim(obj.at("spec", "devices"))
	if w.Old == nil {
		validateAdminAccess(w, obj.at("spec", "devices"))
	}
}

func validateResourceClaimTemplate(w *Write, obj node) {
	obj.keepFixed(w.Old, "spec")
	devices := obj.at("spec", "spec", "devices")
	validateClaimTemplateMetadata(obj.at("spec", "metadata"))
	validateDeviceClaim(devices)
	if w.Old == nil {
		validateAdminAccess(w, devices.spelled(obj.path.Child("spec", "devices")))
	}
}

func validateAdminAccess(w *Write, devices node) {
	for _, request := range devices.at("requests").items() {
		if request.at("exactly").flag("adminAccess") && !allowsAdminAccess(w, request.at("adminAccess")) {
			return
		}
	}
}

// allowsAdminAccess reports at flag if the object's namespace does not.
func allowsAdminAccess(w *Write, flag node) bool {
	namespace := w.Object.String("metadata", "namespace")
	allowed := w.HolderOf(adminAccessFact(namespace)).Name != ""
	if !allowed {
		flag.forbidden(fmt.Sprintf("needs the label %s=true on the Namespace %s", adminAccessLabel, namespace))
	}
	return allowed
}

func validateDeviceClaim(devices node) {
	names := sets.New[string]()
	devices.each("requests", func(request node) {
		validateUniqueLabel(request, names)
		alternatives := sets.New[string]()
		if exact := request.has("exactly"); exact && request.has("firstAvailable") {
			request.invalid("has both exactly and firstAvailable; remove one of them")
		} else if !exact && !request.has("firstAvailable") {
			request.required("needs exactly or firstAvailable")
		}
		request.ifSet("exactly", validateDeviceRequest)
		request.each("firstAvailable", func(alternative node) {
			validateUniqueLabel(alternative, alternatives)
			validateDeviceRequest(alternative)
		})
		for alternative := range alternatives {
			names.Insert(request.str("name") + "/" + alternative)
		}
	})
	validateReferences := func(holder node) {
		seen := sets.New[string]()
		holder.each("requests", func(name node) {
			name.unique(seen)
			if !names.Has(name.text()) {
				name.invalid("names no request of this claim; there are: %s", strings.Join(sets.List(names), ", "))
			}
		})
	}
	devices.each("constraints", validateReferences)
	devices.each("constraints", func(constraint node) {
		attribute := constraint.at("matchAttribute")
		if !attribute.present() && constraint.has("distinctAttribute") {
			attribute = constraint.at("distinctAttribute")
		}
		if attribute.need() && !strings.Contains(attribute.text(), "/") {
			attribute.invalid("needs a domain, as in example.com/%s", attribute.text())
		}
	})
	devices.each("config", validateReferences)
	devices.each("config", validateDeviceConfig)
}

func validateUniqueLabel(item node, seen sets.Set[string]) {
	name := item.at("name")
	name.dnsLabel()
	name.unique(seen)
}

func validateDeviceRequest(request node) {
	request.at("deviceClassName").needValid(node.dnsSubdomain)
	request.each("selectors", validateDeviceSelector)
	request.at("allocationMode").among("All", "ExactCount")
	switch count := request.at("count"); request.str("allocationMode") {
	case "ExactCount":
		count.positive()
	case "All":
		if count.present() {
			count.invalid("does not go with allocationMode All; remove it")
		}
	}
}

func validateResourceSlice(w *Write, obj node) {
	spec, pool := obj.at("spec"), obj.at("spec", "pool")
	spec.at("driver").csiDriverName()
	pool.at("name").need()
	spec.ifSet("nodeName", node.dnsSubdomain)
	spec.ifSet("nodeSelector", func(selector node) {
		selector.nodeSelector()
		if terms := selector.at("nodeSelectorTerms"); terms.size() != 1 {
			terms.invalid("needs exactly one term")
		}
	})
	pool.noneNegative("generation")
	pool.at("resourceSliceCount").positive()
	spec.keepFixed(w.Old.Map("spec"), "driver", "nodeName")
	pool.keepFixed(w.Old.Map("spec", "pool"), "name")
	places := 0
	for _, name := range []string{"nodeName", "nodeSelector", "allNodes", "perDeviceNodeSelection"} {
		switch place := spec.at(name); {
		case place.value == false || place.value == "":
			place.invalid("cannot be empty or false; leave it out")
		case place.present():
			places++
		}
	}
	if places == 0 {
		spec.required("needs one of nodeName, nodeSelector and allNodes")
	} else if places > 1 {
		spec.invalid("can have only one of nodeName, nodeSelector and allNodes")
	}
	names := sets.New[string]()
	spec.each("devices", func(device node) {
		validateUniqueLabel(device, names)
		for _, name := range device.at("attributes").keys() {
			if attribute := device.at("attributes").key(name); attribute.zero() {
				attribute.required("needs one of int, bool, string and version")
			} else if len(attribute.fields()) > 1 {
				attribute.invalid("can have only one of int, bool, string and version")
			}
		}
	})
}
