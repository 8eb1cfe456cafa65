package rules

import (
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

// endpoints holds Endpoints and the discovery group.
func endpoints() group {
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Kind: "Endpoints"}: {CreateOnUpdate: true, Validate: validateEndpoints},
			{Group: "discovery.k8s.io", Kind: "EndpointSlice"}: {
				Prepare: prepareEndpointSlice, Validate: validateEndpointSlice,
			},
		},
		staticDefaults: map[string]fields{
			"core.v1.EndpointPort":      {"protocol": "TCP"},
			"discovery.v1.EndpointPort": {"name": "", "protocol": "TCP"},
		},
		gateOpensIn: map[string]map[string]int{"discovery.v1.EndpointHints": {"forNodes": 34}},
	}
}

func validateEndpoints(w *Write, obj node) {
	if w.Old != nil && obj.at("subsets").equals(w.Old["subsets"]) {
		return
	}
	obj.each("subsets", func(subset node) {
		if !subset.has("addresses") && !subset.has("notReadyAddresses") {
			subset.required("needs addresses or notReadyAddresses")
		}
		for _, list := range []string{"addresses", "notReadyAddresses"} {
			subset.each(list, func(address node) {
				address.at("ip").routableAddress(w)
				address.ifSet("hostname", node.dnsLabel)
				address.ifSet("nodeName", node.dnsSubdomain)
			})
		}
		subset.each("ports", func(port node) {
			if !port.has("name") && subset.at("ports").size() > 1 {
				port.at("name").required("each port needs a name when there are several")
			}
			port.ifSet("name", node.dnsLabel)
			port.at("port").port()
			validateProtocols(port)
		})
	})
}

func validateProtocols(port node) {
	port.at("protocol").oneOf("SCTP", "TCP", "UDP")
	port.ifSet("appProtocol", node.qualifiedName)
}

// prepareEndpointSlice counts a change before it drops the deprecated topology, as the server does.
func prepareEndpointSlice(w *Write) {
	if w.Old == nil || w.droppedGated || changed([]string{"addressType"}, []string{"endpoints"}, []string{"ports"}, []string{"metadata", "labels"})(w) {
		RaiseGeneration(w)
	}
	dropDeprecatedTopology(w)
}

// dropDeprecatedTopology keeps a field that only an older API version could write, until the
// endpoints change. A node that only it named moves to nodeName.
func dropDeprecatedTopology(w *Write) {
	const hostname = "kubernetes.io/hostname"
	if w.Old != nil && !changed([]string{"endpoints"})(w) {
		return
	}
	named := sets.New[string]()
	for _, endpoint := range w.Old.Maps("endpoints") {
		if !endpoint.Has("nodeName") {
			named.Insert(endpoint.String("deprecatedTopology", hostname))
		}
	}
	for _, endpoint := range w.Object.Maps("endpoints") {
		if name := endpoint.String("deprecatedTopology", hostname); named.Has(name) && len(validation.IsDNS1123Subdomain(name)) == 0 {
			fillMissing(endpoint, fields{"nodeName": name})
		}
		endpoint.Remove("deprecatedTopology")
	}
}

func validateEndpointSlice(w *Write, obj node) {
	const maxEndpoints = 1000
	obj.at("addressType").needOneOf("FQDN", ipv4, ipv6)
	obj.keepFixed(w.Old, "addressType")
	names := sets.New[string]()
	obj.each("ports", func(port node) {
		if name := port.at("name"); !name.zero() {
			name.dnsLabel()
		}
		port.at("name").unique(names)
		validateProtocols(port)
	})
	list := obj.at("endpoints")
	if list.atMostItems(maxEndpoints); list.size() > maxEndpoints || w.Old != nil && list.equals(w.Old["endpoints"]) {
		return
	}
	for _, endpoint := range list.items() {
		validateEndpoint(w, endpoint, obj.str("addressType"))
	}
}

func validateEndpoint(w *Write, endpoint node, addressType string) {
	endpoint.at("addresses").need()
	endpoint.at("addresses").atMostItems(100)
	endpoint.each("addresses", func(item node) {
		switch addressType {
		case "FQDN":
			item.add(validation.IsFullyQualifiedDomainName(item.path, item.text())...)
		case ipv4, ipv6:
			if address, ok := parseAddress(item.text()); ok && familyOf(address) != addressType {
				item.spelled(endpoint.path.Child("addresses")).invalid("must be an %s address, as addressType says", addressType)
			}
			item.routableAddress(w)
		}
	})
	endpoint.ifSet("hostname", node.dnsLabel)
	endpoint.ifSet("nodeName", node.dnsSubdomain)
	validateHints(endpoint.at("hints", "forZones"), labelValue)
	validateHints(endpoint.at("hints", "forNodes"), node.dnsSubdomain)
}

func validateHints(hints node, validateName func(node)) {
	const maxHints = 8
	if hints.atMostItems(maxHints); hints.size() > maxHints {
		return
	}
	names := sets.New[string]()
	for _, hint := range hints.items() {
		name := hint.at("name")
		validateName(name)
		name.unique(names)
	}
}
