package rules

import (
	"fmt"
	"maps"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

// storage holds the storage.k8s.io group.
func storage() group {
	const name = "storage.k8s.io"
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Group: name, Kind: "StorageClass"}:          {Validate: validateStorageClass},
			{Group: name, Kind: "VolumeAttributesClass"}: {Validate: validateAttributesClass},
			{Group: name, Kind: "CSIDriver"}:             {NeedsResourceVersion: true, Prepare: countDriverChange, Validate: validateCSIDriver},
			{Group: name, Kind: "CSINode"}:               {NeedsResourceVersion: true, Validate: validateCSINode},
			{Group: name, Kind: "CSIStorageCapacity"}:    {NeedsResourceVersion: true, Validate: validateStorageCapacity},
			{Group: name, Kind: "VolumeAttachment"}: {
				NeedsResourceVersion: true, Validate: validateAttachment, ValidateStatus: validateAttachmentStatus,
			},
		},
		staticDefaults: map[string]fields{
			"storage.v1.StorageClass": {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
			"storage.v1.CSIDriverSpec": {
				"attachRequired": true, "podInfoOnMount": false, "storageCapacity": false, "requiresRepublish": false, "seLinuxMount": false,
				"fsGroupPolicy": "ReadWriteOnceWithFSType", "volumeLifecycleModes": object.List("Persistent"),
			},
		},
		laterDefaults: map[string]laterDefault{
			"storage.v1.CSIDriverSpec": {37, func(spec object.Map) { fillMissing(spec, fields{"preventPodSchedulingIfMissing": false}) }},
		},
		gateOpensIn: map[string]map[string]int{
			"storage.v1.CSIDriverSpec": {"nodeAllocatableUpdatePeriodSeconds": 35, "serviceAccountTokenInSecrets": 35, "preventPodSchedulingIfMissing": 37},
			"storage.v1.CSINodeStatus": {"storageHealth": stillOff},
			"storage.v1.VolumeError":   {"errorCode": 35},
		},
	}
}

func validateStorageClass(w *Write, obj node) {
	validateProvisioner(obj.at("provisioner"))
	validateParameters(w, obj.at("parameters"))
	if policy := obj.at("reclaimPolicy"); !policy.zero() {
		policy.among("Delete", "Retain")
	}
	obj.at("volumeBindingMode").among("Immediate", "WaitForFirstConsumer")
	validateTopologies(obj.at("allowedTopologies"))
	if w.Old != nil {
		obj.at("provisioner").forbidChange(w.Old["provisioner"])
		obj.at("reclaimPolicy").forbidChange(w.Old["reclaimPolicy"])
		obj.keepFixed(w.Old, "volumeBindingMode")
	}
}

func validateProvisioner(name node) {
	if name.need() {
		name.holding(strings.ToLower(name.text())).qualifiedName()
	}
}

func validateParameters(w *Write, parameters node) {
	if _, found := parameters.fields()[""]; found {
		parameters.invalid("cannot have an empty key")
	}
	switch {
	case w.Old == nil:
	case !parameters.equals(w.Old["parameters"]):
		parameters.forbidChange(w.Old["parameters"])
	case differsExactly(w, "parameters"):
		parameters.forbidden("is immutable, and the server takes an empty map for a change; remove parameters: {} from the manifest")
	}
}

// validateTopologies refuses a term that repeats an earlier one and, as the server does, an empty one.
func validateTopologies(terms node) {
	seen := sets.New(validateTopologyTerm(node{}))
	for _, term := range terms.items() {
		if seenBefore(seen, validateTopologyTerm(term)) {
			term.at("matchLabelExpressions").duplicate()
		}
	}
}

// validateTopologyTerm returns a text that equal terms share.
func validateTopologyTerm(term node) string {
	keys, parts := sets.New[string](), map[string][]string{}
	term.each("matchLabelExpressions", func(expression node) {
		key, values := expression.at("key"), sets.New[string]()
		key.qualifiedName()
		key.unique(keys)
		expression.at("values").need()
		expression.each("values", func(value node) { value.unique(values) })
		parts[key.text()] = sets.List(values)
	})
	return fmt.Sprintf("%q", parts)
}

func validateAttributesClass(w *Write, obj node) {
	validateProvisioner(obj.at("driverName"))
	obj.at("parameters").need()
	validateParameters(w, obj.at("parameters"))
	if w.Old != nil {
		obj.at("driverName").forbidChange(w.Old["driverName"])
	}
}

// countDriverChange raises a generation that, unlike any other, starts at 0.
func countDriverChange(w *Write) {
	if w.Old != nil && specChanged(w) {
		RaiseGeneration(w)
	}
}

func validateCSIDriver(w *Write, obj node) {
	spec := obj.at("spec")
	spec.at("fsGroupPolicy").among("File", "None", "ReadWriteOnceWithFSType")
	modes := spec.at("volumeLifecycleModes")
	for _, mode := range modes.items() {
		mode.spelled(modes.path).among("Ephemeral", "Persistent")
	}
	if period := spec.at("nodeAllocatableUpdatePeriodSeconds"); period.present() && period.number() < 10 {
		period.invalid("has to be at least 10")
	}
	if inSecrets := spec.at("serviceAccountTokenInSecrets"); inSecrets.present() && !spec.has("tokenRequests") {
		inSecrets.invalid("needs tokenRequests")
	}
	audiences := sets.New[string]()
	spec.each("tokenRequests", func(request node) {
		if audience := request.at("audience"); audience.repeats(audiences) {
			audience.duplicate()
			return
		}
		request.ifSet("expirationSeconds", func(seconds node) { seconds.between(10*60, 1<<32) })
	})
	if w.Old != nil {
		spec.at("attachRequired").spelled(spec.path.Child("attachedRequired")).immutable(w.Old.Get("spec", "attachRequired"))
		modes.immutable(w.Old.Get("spec", "volumeLifecycleModes"))
	}
}

func validateCSINode(w *Write, obj node) {
	stored := map[string]object.Map{}
	for _, driver := range w.Old.Maps("spec", "drivers") {
		stored[driver.String("name")] = driver
	}
	names := sets.New[string]()
	obj.at("spec").each("drivers", func(driver node) {
		name := driver.at("name")
		name.csiDriverName()
		name.unique(names)
		driver.at("nodeID").need()
		driver.at("allocatable").noneNegative("count")
		old := object.Map(object.CopyMap(stored[name.text()]))
		if old != nil && w.Kind.Minor >= 35 {
			old.Take(driver.fields(), "allocatable")
		}
		if old != nil {
			driver.spelled(obj.path.Child("spec", "drivers")).immutable(map[string]any(old))
		}
	})
}

func validateStorageCapacity(w *Write, obj node) {
	obj.keepFixed(w.Old, "nodeTopology", "storageClassName")
	obj.at("nodeTopology").labelSelector()
	obj.at("storageClassName").dnsSubdomain()
	obj.at("capacity").notNegativeQuantity()
}

func validateAttachment(w *Write, obj node) {
	spec := obj.at("spec")
	obj.keepFixed(w.Old, "spec")
	if spec.at("attacher").need(); w.Old == nil {
		spec.at("attacher").csiDriverName()
	}
	spec.at("nodeName").dnsSubdomain()
	switch source := spec.at("source"); {
	case source.has("persistentVolumeName") && source.has("inlineVolumeSpec"):
		source.forbidden("has both persistentVolumeName and inlineVolumeSpec; remove one of them")
	case source.has("persistentVolumeName"):
		if source.at("persistentVolumeName").need(); w.Old == nil {
			source.at("persistentVolumeName").dnsSubdomain()
		}
	case !source.has("inlineVolumeSpec"):
		source.required("needs persistentVolumeName or inlineVolumeSpec")
	default:
		inline := source.at("inlineVolumeSpec")
		inline.forbidAll("does not go with an inline volume", "claimRef", "capacity", "nodeAffinity", "storageClassName")
		validateAccessModes(inline.at("accessModes"))
		unplaced := maps.Clone(inline.fields())
		delete(unplaced, "nodeAffinity")
		validatePersistentSource(inline.holding(map[string]any(unplaced)))
		if !inline.has("csi") {
			inline.at("csi").required("an inline volume is a CSI volume")
		}
	}
}

func validateAttachmentStatus(_ *Write, obj node) {
	for _, name := range []string{"attachError", "detachError"} {
		failure := obj.at("status", name)
		failure.noneNegative("errorCode")
		failure.at("message").tooLongAbove(len(failure.str("message")), 1024, "bytes")
	}
}
