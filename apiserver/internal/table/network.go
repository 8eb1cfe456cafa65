package table

import (
	"cmp"
	"net"
	"slices"
	"strings"

	"github.com/kubeapply/kubeapply/internal/schema"
)

// listed is how many hosts, ports or addresses a cell shows.
const listed = 3

func networkColumns(kind *schema.Kind) []column {
	switch kind.GVK.GroupKind().String() {
	case "Service":
		return []column{
			name(), text("Type", "spec.type"), text("Cluster-IP", "spec.clusterIP").or(none),
			derived("External-IP", externalIP).or(none), derived("Port(s)", servicePorts).or(none), age(), labelsAt("Selector", "spec.selector").wide(),
		}
	case "Endpoints":
		return []column{name(), derived("Endpoints", endpoints), age()}
	case "EndpointSlice.discovery.k8s.io":
		return []column{name(), text("AddressType", "addressType"), derived("Ports", slicePorts).or(unset), derived("Endpoints", sliceAddresses).or(unset), age()}
	case "Ingress.networking.k8s.io":
		return []column{
			name(), text("Class", "spec.ingressClassName").or(none), derived("Hosts", hosts).or("*"),
			derived("Address", func(r row) string { return strings.Join(balancers(r), ",") }), derived("Ports", ingressPorts), age(),
		}
	case "IngressClass.networking.k8s.io":
		return []column{name(), text("Controller", "spec.controller"), derived("Parameters", classParameters), age()}
	case "NetworkPolicy.networking.k8s.io":
		return []column{name(), selector("Pod-Selector", "spec.podSelector"), age()}
	default:
		return nil
	}
}

func balancers(r row) []string {
	var addresses []string
	for _, point := range r.items("status.loadBalancer.ingress") {
		addresses = append(addresses, cmp.Or(point.text("ip"), point.text("hostname")))
	}
	slices.Sort(addresses)
	return slices.DeleteFunc(slices.Compact(addresses), func(address string) bool { return address == "" })
}

func externalIP(r row) string {
	switch external := r.Strings("spec", "externalIPs"); r.text("spec.type") {
	case "ExternalName":
		return r.text("spec.externalName")
	case "LoadBalancer":
		return cmp.Or(strings.Join(append(balancers(r), external...), ","), "<pending>")
	default:
		return strings.Join(external, ",")
	}
}

func servicePorts(r row) string {
	var ports []string
	for _, port := range r.items("spec.ports") {
		ports = append(ports, strings.TrimSuffix(port.text("port")+":"+port.text("nodePort"), ":")+"/"+port.text("protocol"))
	}
	return strings.Join(ports, ",")
}

func endpoints(r row) string {
	if len(r.items("subsets")) == 0 {
		return none
	}
	var all []string
	for _, subset := range r.items("subsets") {
		addresses, ports := subset.each("addresses", "ip"), subset.each("ports", "port")
		if len(ports) == 0 {
			all = append(all, addresses...)
		}
		for _, port := range ports {
			for _, address := range addresses {
				all = append(all, net.JoinHostPort(address, port))
			}
		}
	}
	return few(all, ",", listed, len(all))
}

func slicePorts(r row) string {
	var ports []string
	for _, port := range r.items("ports") {
		ports = append(ports, cmp.Or(port.text("port"), port.text("name"), "*"))
	}
	return few(ports, ",", listed, len(ports))
}

func sliceAddresses(r row) string {
	var all []string
	for _, endpoint := range r.items("endpoints") {
		all = append(all, endpoint.Strings("addresses")...)
	}
	return few(all, ",", listed, len(all))
}

func hosts(r row) string {
	named := r.each("spec.rules", "host")
	if len(named) <= listed {
		return strings.Join(named, ",")
	}
	return few(named, ",", listed, len(r.items("spec.rules")))
}

func ingressPorts(r row) string {
	if len(r.items("spec.tls")) > 0 {
		return "80, 443"
	}
	return "80"
}

func classParameters(r row) string {
	if !r.Has("spec", "parameters") {
		return none
	}
	return strings.TrimSuffix(r.text("spec.parameters.kind")+"."+r.text("spec.parameters.apiGroup"), ".") + "/" + r.text("spec.parameters.name")
}
