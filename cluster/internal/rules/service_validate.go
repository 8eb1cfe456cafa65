package rules

import (
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
)

func validateService(w *Write, obj node) {
	at, spec := obj.at("spec"), specOfService(w.Object)
	validateServiceMetadata(w, obj.at("metadata"))
	validateServiceType(at)
	validateServicePorts(at)
	at.at("selector").labels()
	at.at("sessionAffinity").among("ClientIP", "None")
	if spec.String("sessionAffinity") == "ClientIP" {
		at.at("sessionAffinityConfig", "clientIP", "timeoutSeconds").between(1, 24*60*60)
	}
	if spec.hasAddress() {
		validateClusterIPs(w, at)
	}
	for _, address := range at.at("externalIPs").items() {
		address.routableAddress(w)
	}
	validateLoadBalancerFields(w, obj)
	validateTrafficPolicies(w, at)
	if w.Old != nil {
		validateServiceChange(at, specOfService(w.Old))
	}
}

func validateServiceMetadata(w *Write, metadata node) {
	if w.Old == nil {
		for _, name := range []string{"generateName", "name"} {
			prefix, at := name == "generateName", metadata.at(name)
			if len(apivalidation.NameIsDNSLabel(at.text(), prefix)) == 0 && len(serviceNameRule(w)(at.text(), prefix)) > 0 {
				at.invalid("a Service's name must start with a letter")
			}
		}
	}
	annotations := metadata.at("annotations")
	mode, hints := annotations.key("service.kubernetes.io/topology-mode"), annotations.key("service.kubernetes.io/topology-aware-hints")
	if mode.present() && hints.present() && mode.text() != hints.text() {
		mode.invalid("differs from service.kubernetes.io/topology-aware-hints, its older name; remove that one")
	}
}

func validateServiceType(at node) {
	spec := serviceSpec{at.fields()}
	at.at("type").among(typeClusterIP, typeExternalName, typeLoadBalancer, typeNodePort)
	if spec.hasNodePorts() && spec.headless() {
		at.at("clusterIPs").items()[0].invalid("a Service of type %s cannot be headless", spec.String("type"))
	}
	if !spec.is(typeExternalName) {
		return
	}
	for _, name := range []string{"clusterIPs", "ipFamilies", "ipFamilyPolicy"} {
		if extra := at.at(name); !extra.zero() || extra.value == "" {
			extra.forbidden("a Service of type ExternalName has no address; remove clusterIP, clusterIPs, ipFamilies and ipFamilyPolicy")
		}
	}
	name := at.at("externalName")
	name.holding(strings.TrimSuffix(name.text(), ".")).needValid(node.dnsSubdomain)
}

func validateServicePorts(at node) {
	spec, ports := serviceSpec{at.fields()}, at.at("ports").items()
	if len(ports) == 0 && spec.hasAddress() && !spec.headless() {
		at.at("ports").required("only a headless or ExternalName Service may have no ports")
	}
	names, numbers, nodePorts := sets.New[string](), sets.New[servicePortKey](), sets.New[servicePortKey]()
	for _, port := range ports {
		if name := port.at("name"); !name.zero() {
			name.dnsLabel()
			name.unique(names)
		} else if len(ports) > 1 {
			name.required("each port needs a name when there are several")
		}
		port.at("port").port()
		port.at("targetPort").port()
		validateProtocols(port)
		protocol, nodePort := port.at("protocol").text(), port.at("nodePort")
		if seenBefore(numbers, servicePortKey{protocol, port.at("port").number()}) {
			port.duplicate()
		}
		if nodePort.present() && spec.is(typeClusterIP) {
			nodePort.forbidden("needs type NodePort or LoadBalancer; set the type or remove nodePort")
		}
		if nodePort.present() && seenBefore(nodePorts, servicePortKey{protocol, nodePort.number()}) {
			nodePort.duplicate()
		}
	}
}

func validateClusterIPs(w *Write, at node) {
	spec, list := serviceSpec{at.fields()}, at.at("clusterIPs")
	addresses, families := spec.addresses(), spec.families()
	switch first := spec.String("clusterIP"); {
	case len(addresses) == 0 && first != "":
		list.required("must start with clusterIP")
	case len(addresses) > 0 && (addresses[0] != first || first == ""):
		list.invalid("must start with clusterIP; set both, or only clusterIP")
	}
	for i, family := range at.at("ipFamilies").items() {
		family.among(ipv4, ipv6)
		if slices.Contains(families[:i], family.text()) {
			family.duplicate()
		}
	}
	at.at("ipFamilyPolicy").among(preferDualStack, requireDualStack, singleStack)
	if !spec.headless() {
		validateAddressFamilies(w, list, families)
	}
}

func validateAddressFamilies(w *Write, list node, families []string) {
	items := list.items()
	var found []string
	for i, item := range items {
		if i == 0 && item.text() == noClusterIP {
			list.invalid("None cannot be followed by an address")
		} else if address, ok := item.address(w); ok {
			found = append(found, familyOf(address))
		}
	}
	if len(items) > 2 || len(items) == 2 && len(found) == 2 && found[0] == found[1] {
		list.invalid("can hold one address of each family")
	}
	if len(found) < len(items) {
		return
	}
	for i, family := range families[:min(len(families), len(found))] {
		if family != found[i] && (family == ipv4 || family == ipv6) {
			items[i].invalid("must be an %s address, as ipFamilies[%d] says", family, i)
		}
	}
}

func validateLoadBalancerFields(w *Write, obj node) {
	at := obj.at("spec")
	onlyBalanced := func(n node) bool {
		balanced := at.at("type").text() == typeLoadBalancer
		if n.present() && !balanced {
			n.forbidden("needs type LoadBalancer; set the type or remove this")
		}
		return n.present() && balanced
	}
	validateRange := func(n node, text string) {
		n.holding(strings.TrimSpace(text)).addressRange(w)
	}
	onlyBalanced(at.at("allocateLoadBalancerNodePorts"))
	if class := at.at("loadBalancerClass"); onlyBalanced(class) {
		class.qualifiedName()
	}
	if ranges := at.at("loadBalancerSourceRanges").spelled(at.path.Child("LoadBalancerSourceRanges")); !ranges.zero() {
		onlyBalanced(ranges)
		for _, item := range ranges.items() {
			validateRange(item, item.text())
		}
		return
	}
	annotation := obj.at("metadata", "annotations").key("service.beta.kubernetes.io/load-balancer-source-ranges")
	onlyBalanced(annotation)
	if strings.TrimSpace(annotation.text()) != "" {
		for text := range strings.SplitSeq(annotation.text(), ",") {
			validateRange(annotation, text)
		}
	}
}

func validateTrafficPolicies(w *Write, at node) {
	spec := serviceSpec{at.fields()}
	if policy := at.at("externalTrafficPolicy"); spec.external() {
		policy.among("Cluster", "Local")
	} else if policy.present() {
		policy.invalid("needs type NodePort or LoadBalancer, or externalIPs; remove it from this Service")
	}
	if port := at.at("healthCheckNodePort"); port.present() && !spec.hasHealthCheck() {
		port.invalid("needs type LoadBalancer and externalTrafficPolicy Local")
	} else if port.present() {
		port.port()
	}
	at.at("internalTrafficPolicy").among("Cluster", "Local")
	if distribution := at.at("trafficDistribution"); w.Kind.Minor < 34 {
		distribution.among("PreferClose")
	} else {
		distribution.among("PreferClose", "PreferSameZone", "PreferSameNode")
	}
}

func validateServiceChange(at node, old serviceSpec) {
	spec := serviceSpec{at.fields()}
	if spec.hasAddress() && old.hasAddress() {
		validateKeptEntries(at.at("clusterIPs"), old.addresses())
		if families := at.at("ipFamilies").items(); !spec.headless() && !old.headless() && len(families) > 0 && len(old.families()) > 0 {
			families[0].immutable(old.families()[0])
		}
	}
	if spec.is(typeLoadBalancer) && old.is(typeLoadBalancer) {
		at.at("loadBalancerClass").immutable(old.Get("loadBalancerClass"))
	}
	if spec.hasHealthCheck() && old.hasHealthCheck() && !spec.same(old, "healthCheckNodePort") {
		at.at("healthCheckNodePort").forbidden("cannot change while externalTrafficPolicy is Local")
	}
}

// validateKeptEntries lets a list grow and shrink at its end, but no entry change.
func validateKeptEntries(list node, old []string) {
	for i, item := range list.items() {
		if i < len(old) {
			item.immutable(old[i])
		}
	}
}

func validateServiceStatus(w *Write, obj node) {
	list := obj.at("status", "loadBalancer", "ingress")
	if !list.zero() && !specOfService(w.Object).is(typeLoadBalancer) {
		list.forbidden("needs type LoadBalancer")
		return
	}
	for _, ingress := range list.items() {
		validateIngressPoint(w, ingress)
		if mode := ingress.at("ipMode"); mode.present() && ingress.at("ip").zero() {
			mode.forbidden("needs ip")
		} else if !mode.present() && ingress.has("ip") {
			mode.required("set it to VIP or Proxy")
		} else {
			mode.among("Proxy", "VIP")
		}
	}
}

// validateIngressPoint checks where a Service's or an Ingress's status says that it is reached.
func validateIngressPoint(w *Write, ingress node) {
	if address := ingress.at("ip"); !address.zero() {
		address.address(w)
	}
	if host := ingress.at("hostname"); !host.zero() {
		host.dnsSubdomain()
		host.notAnAddress()
	}
}
