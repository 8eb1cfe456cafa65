package rules

import (
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/object"
)

// machines holds Node.
func machines() group {
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Kind: "Node"}: {
				Decoded: mirrorPodRanges, Prepare: dropDynamicConfig,
				Validate: validateNode, ValidateStatus: validateNode,
			},
		},
		derivedDefaults: map[string]func(object.Map){"core.v1.NodeStatus": defaultAllocatable},
		gateOpensIn: map[string]map[string]int{
			"core.v1.NodeSpec":       {"podPreemptionPolicy": stillOff},
			"core.v1.NodeStatus":     {"declaredFeatures": 36},
			"core.v1.NodeSystemInfo": {"runningInUserNamespace": 37},
		},
	}
}

func defaultAllocatable(status object.Map) {
	if status.Has("capacity") && !status.Has("allocatable") {
		status["allocatable"] = object.Copy(status["capacity"])
	}
	roundResources("capacity", "allocatable")(status)
}

// mirrorPodRanges makes podCIDR the first of podCIDRs. Where they disagree, podCIDR wins.
func mirrorPodRanges(machine object.Map) {
	spec := machine.Map("spec")
	switch first, all := spec.String("podCIDR"), spec.Strings("podCIDRs"); {
	case first != "" && (len(all) == 0 || all[0] != first):
		spec["podCIDRs"] = object.List(first)
	case len(all) > 0 && all[0] != "":
		spec["podCIDR"] = all[0]
	}
}

func dropDynamicConfig(w *Write) {
	if !w.Old.Has("spec", "configSource") {
		w.Object.Remove("spec", "configSource")
	}
	if !w.Old.Has("status", "config") {
		w.Object.Remove("status", "config")
	}
}

func validateNode(w *Write, obj node) {
	spec := obj.at("spec")
	validateTaints(spec.at("taints").spelled(field.NewPath("metadata", "taints")))
	for _, list := range []node{obj.at("status", "capacity"), obj.at("status", "allocatable")} {
		for _, name := range list.keys() {
			list.at(name).amountOf(name)
		}
	}
	if swap := obj.at("status", "nodeInfo", "swap", "capacity"); swap.present() && w.Subresource == "" {
		swap.spelled(field.NewPath("metadata", "nodeSwapStatus", "capacity")).positive()
	}
	addresses := sets.New[[2]string]()
	obj.at("status").each("addresses", func(address node) {
		if seenBefore(addresses, [2]string{address.str("type"), address.str("address")}) && w.Old != nil {
			address.duplicate()
		}
	})
	ranges := spec.at("podCIDRs")
	families := map[string]bool{}
	for _, item := range ranges.items() {
		if prefix, ok := item.addressRange(w); ok {
			families[familyOf(prefix.Addr())] = true
		}
	}
	if ranges.size() > max(1, len(families)) {
		ranges.invalid("can hold one range of each family")
	}
	if w.Old == nil {
		return
	}
	for _, name := range []string{"podCIDRs", "providerID"} {
		if old := w.Old.Get("spec", name); old != nil {
			spec.at(name).forbidChange(old)
		}
	}
	spec.at("externalID").forbidChange(w.Old.Get("spec", "externalID"))
}

func validateTaints(taints node) {
	seen := sets.New[[2]string]()
	for _, taint := range taints.items() {
		taint.at("key").qualifiedName()
		labelValue(taint.at("value"))
		taint.at("effect").needOneOf("NoExecute", "NoSchedule", "PreferNoSchedule")
		if seenBefore(seen, [2]string{taint.str("key"), taint.str("effect")}) {
			taint.duplicate()
		}
	}
}
