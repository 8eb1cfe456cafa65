package rules

import (
	"maps"
	"net/netip"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

// networking holds the networking.k8s.io group.
func networking() group {
	const name = "networking.k8s.io"
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Group: name, Kind: "Ingress"}:       {Generation: specChanged, Validate: validateIngress, ValidateStatus: validateIngressStatus},
			{Group: name, Kind: "IngressClass"}:  {Generation: specChanged, Validate: validateIngressClass},
			{Group: name, Kind: "NetworkPolicy"}: {Generation: policyChanged, Validate: validateNetworkPolicy},
			{Group: name, Kind: "IPAddress"}:     {Name: nameIsAddress, Validate: validateIPAddress},
			{Group: name, Kind: "ServiceCIDR"}: {
				Reservations: serviceRangeReservations, Validate: validateServiceCIDR,
			},
		},
		staticDefaults: map[string]fields{
			"networking.v1.NetworkPolicyPort":               {"protocol": "TCP"},
			"networking.v1.IngressClassParametersReference": {"scope": "Cluster"},
		},
		derivedDefaults: map[string]func(object.Map){"networking.v1.NetworkPolicy": defaultPolicyTypes},
	}
}

// policyChanged leaves out an empty policyTypes, which has been defaulted by then.
func policyChanged(w *Write) bool {
	sent := maps.Clone(w.Undecoded.Map("spec"))
	delete(sent, "policyTypes")
	return specChanged(w) || holdsEmptyCollection(w.Kind.Root.Child("spec"), map[string]any(sent))
}

func defaultPolicyTypes(policy object.Map) {
	spec := policy.Ensure("spec")
	switch {
	case len(spec.List("policyTypes")) > 0:
	case len(spec.List("egress")) > 0:
		spec["policyTypes"] = object.List("Ingress", "Egress")
	default:
		spec["policyTypes"] = object.List("Ingress")
	}
}

func validateNetworkPolicy(w *Write, obj node) {
	spec := obj.at("spec")
	spec.at("podSelector").labelSelector()
	for _, direction := range [][2]string{{"ingress", "from"}, {"egress", "to"}} {
		spec.each(direction[0], func(rule node) {
			rule.each("ports", validatePolicyPort)
			rule.each(direction[1], func(peer node) { validatePolicyPeer(w, peer) })
		})
	}
	if types := spec.at("policyTypes"); types.size() > 2 {
		types.invalid("can list Ingress and Egress once each")
		return
	}
	spec.each("policyTypes", func(policyType node) { policyType.among("Egress", "Ingress") })
}

func validatePolicyPort(rule node) {
	rule.at("protocol").among("SCTP", "TCP", "UDP")
	rule.ifSet("port", node.port)
	rule.ifSet("endPort", func(end node) {
		if start, isNumber := rule.at("port").value.(int64); isNumber {
			end.between(max(start, 1), 1<<16-1)
		} else {
			end.invalid("needs port to be a number")
		}
	})
}

func validatePolicyPeer(w *Write, peer node) {
	peer.at("podSelector").labelSelector()
	peer.at("namespaceSelector").labelSelector()
	peer.ifSet("ipBlock", func(block node) { validateIPBlock(w, block) })
	switch selects := peer.has("podSelector") || peer.has("namespaceSelector"); {
	case selects && peer.has("ipBlock"):
		peer.forbidden("has an ipBlock beside a selector; make them two items of the list")
	case !selects && !peer.has("ipBlock"):
		peer.required("needs a podSelector, a namespaceSelector or an ipBlock")
	}
}

func validateIPBlock(w *Write, block node) {
	if !block.at("cidr").need() {
		return
	}
	whole, ok := block.at("cidr").addressRange(w)
	if !ok {
		return
	}
	block.each("except", func(item node) {
		if part, ok := item.addressRange(w); ok && (!whole.Contains(part.Addr()) || part.Bits() <= whole.Bits()) {
			item.invalid("has to be a smaller range inside %s", whole)
		}
	})
}

func nameIsAddress(name string, _ bool) []string {
	if address, err := netip.ParseAddr(name); err != nil || address.String() != name {
		return []string{"has to be an IP address in its shortest form"}
	}
	return nil
}

func validateIPAddress(w *Write, obj node) {
	parent := obj.at("spec", "parentRef")
	if w.Old != nil {
		parent.immutable(w.Old.Get("spec", "parentRef"))
		obj.at("metadata").ifSet("generateName", func(prefix node) {
			prefix.satisfies(func(text string) []string { return nameIsAddress(text, true) })
		})
	}
	if !parent.present() {
		parent.required("name the object that holds the address")
		return
	}
	parent.needAll("resource", "name")
	parent.ifSet("group", node.dnsSubdomain)
	for _, name := range []string{"resource", "name", "namespace"} {
		parent.ifSet(name, node.pathSegment)
	}
}

// serviceRangeReservations attests to the families and ranges that Services may use.
func serviceRangeReservations(ranges object.Map) []string {
	var reservations []string
	for _, text := range ranges.Strings("spec", "cidrs") {
		if prefix, ok := parseRange(text); ok {
			reservations = append(reservations, familyFact(familyOf(prefix.Addr())))
			if prefix.Addr().Is4() && text != serviceRange {
				reservations = append(reservations, otherRangeFact)
			}
		}
	}
	return reservations
}

func validateServiceCIDR(w *Write, obj node) {
	ranges, old := obj.at("spec", "cidrs"), w.Old.Strings("spec", "cidrs")
	if w.Old != nil {
		if ranges.size() < len(old) || ranges.size() > 2 {
			ranges.invalid("can only gain a range of the other family")
			return
		}
		if !ranges.passes(func(n node) { validateKeptEntries(n, old) }) || ranges.size() == len(old) {
			return
		}
	}
	if !ranges.need() {
		return
	}
	if ranges.size() > 2 {
		ranges.invalid("can hold one range of each family")
		return
	}
	families := sets.New[string]()
	for _, item := range ranges.items() {
		if prefix, err := netip.ParsePrefix(item.text()); err != nil || prefix.Masked().String() != item.text() {
			item.invalid("has to be a CIDR in its shortest form, such as 10.100.0.0/16")
		} else if seenBefore(families, familyOf(prefix.Addr())) {
			ranges.invalid("can hold one range of each family")
		}
	}
}
