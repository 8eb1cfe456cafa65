package rules

import (
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	typeClusterIP    = "ClusterIP"
	typeNodePort     = "NodePort"
	typeLoadBalancer = "LoadBalancer"
	typeExternalName = "ExternalName"

	singleStack      = "SingleStack"
	preferDualStack  = "PreferDualStack"
	requireDualStack = "RequireDualStack"

	noClusterIP = "None"
)

// services holds Service.
func services() group {
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Kind: "Service"}: {
				// The stricter rule for names depends on the release, so validateService has it.
				Name: apivalidation.NameIsDNSLabel, CreateOnUpdate: true,
				Allocate: allocateService, Reservations: serviceReservations, Prepare: prepareService, Served: serveService,
				Validate: validateService, ValidateStatus: validateServiceStatus,
			},
		},
		staticDefaults: map[string]fields{
			"core.v1.ServiceSpec": {"type": typeClusterIP, "sessionAffinity": "None"},
			"core.v1.ServicePort": {"protocol": "TCP"},
		},
		derivedDefaults: map[string]func(object.Map){
			"core.v1.Service":     defaultIngressModes,
			"core.v1.ServiceSpec": defaultServiceSpec,
			"core.v1.ServicePort": defaultTargetPort,
		},
	}
}

// serviceSpec answers what a Service's type implies. Its Map is nil where there is no Service.
type serviceSpec struct{ object.Map }

func specOfService(service object.Map) serviceSpec { return serviceSpec{service.Map("spec")} }

func (s serviceSpec) is(types ...string) bool { return slices.Contains(types, s.String("type")) }
func (s serviceSpec) addresses() []string     { return s.Strings("clusterIPs") }
func (s serviceSpec) families() []string      { return s.Strings("ipFamilies") }
func (s serviceSpec) policy() string          { return s.String("ipFamilyPolicy") }
func (s serviceSpec) hasAddress() bool        { return s.Map != nil && !s.is(typeExternalName) }
func (s serviceSpec) hasNodePorts() bool      { return s.is(typeNodePort, typeLoadBalancer) }
func (s serviceSpec) headless() bool          { return slices.Equal(s.addresses(), []string{noClusterIP}) }

func (s serviceSpec) allocatesNodePorts() bool {
	return s.hasNodePorts() && (s.is(typeNodePort) || s.Get("allocateLoadBalancerNodePorts") != false)
}

func (s serviceSpec) external() bool {
	return s.hasNodePorts() || s.is(typeClusterIP) && len(s.List("externalIPs")) > 0
}

func (s serviceSpec) hasHealthCheck() bool {
	return s.is(typeLoadBalancer) && s.String("externalTrafficPolicy") == "Local"
}

func (s serviceSpec) nodePorts() map[int64]bool {
	numbers := map[int64]bool{}
	for _, port := range s.Maps("ports") {
		if number := port.Int("nodePort"); number != 0 {
			numbers[number] = true
		}
	}
	return numbers
}

// same reports whether each of the named fields is as in old.
func (s serviceSpec) same(old serviceSpec, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		a, b := s.Get(name), old.Get(name)
		return !object.Equal(a, b) && (!object.IsEmpty(a) || !object.IsEmpty(b))
	})
}

func defaultServiceSpec(content object.Map) {
	spec := serviceSpec{content}
	switch spec.String("sessionAffinity") {
	case "None":
		delete(content, "sessionAffinityConfig")
	case "ClientIP":
		fillMissing(spec.Ensure("sessionAffinityConfig", "clientIP"), fields{"timeoutSeconds": int64(3 * 60 * 60)})
	}
	if spec.external() {
		fillMissing(content, fields{"externalTrafficPolicy": "Cluster"})
	}
	if spec.is(typeClusterIP, typeNodePort, typeLoadBalancer) {
		fillMissing(content, fields{"internalTrafficPolicy": "Cluster"})
	}
	if spec.is(typeLoadBalancer) {
		fillMissing(content, fields{"allocateLoadBalancerNodePorts": true})
	}
}

func defaultTargetPort(port object.Map) {
	if object.IsZero(port["targetPort"]) {
		port["targetPort"] = port.Int("port")
	}
}

func defaultIngressModes(service object.Map) {
	if !specOfService(service).is(typeLoadBalancer) {
		return
	}
	for _, ingress := range service.Maps("status", "loadBalancer", "ingress") {
		if ingress.String("ip") != "" {
			fillMissing(ingress, fields{"ipMode": "VIP"})
		}
	}
}

// serveService mends a stored ExternalName Service for its readers, as the server does.
func serveService(service object.Map) {
	if spec := specOfService(service); spec.is(typeExternalName) {
		spec.Remove("internalTrafficPolicy")
		if spec.Has("clusterIP") && !spec.Has("clusterIPs") {
			spec.Map["clusterIPs"] = object.List(spec.String("clusterIP"))
		}
	}
}

// prepareService clears what the old type needed and the new one cannot have. A field that this
// write also changes stays, for validation to refuse.
func prepareService(w *Write) {
	if w.Old == nil || w.Subresource != "" {
		return
	}
	spec, old := specOfService(w.Object), specOfService(w.Old)
	dropWith := func(needs func(serviceSpec) bool, names ...string) {
		if needs(old) && !needs(spec) && spec.same(old, names...) {
			for _, name := range names {
				spec.Remove(name)
			}
		}
	}
	balanced := func(s serviceSpec) bool { return s.is(typeLoadBalancer) }
	dropWith(serviceSpec.hasAddress, "clusterIP", "clusterIPs")
	dropWith(serviceSpec.hasAddress, "ipFamilies")
	dropWith(serviceSpec.hasAddress, "ipFamilyPolicy")
	dropWith(serviceSpec.hasHealthCheck, "healthCheckNodePort")
	dropWith(balanced, "allocateLoadBalancerNodePorts")
	dropWith(balanced, "loadBalancerClass")
	dropWith(serviceSpec.external, "externalTrafficPolicy")
	if old.hasNodePorts() && !spec.hasNodePorts() {
		dropNodePorts(spec, old.nodePorts())
	}
	if !balanced(spec) {
		w.Object.Ensure("status")["loadBalancer"] = map[string]any{}
	}
}

func dropNodePorts(spec serviceSpec, held map[int64]bool) {
	for number := range spec.nodePorts() {
		if !held[number] {
			return
		}
	}
	for _, port := range spec.Maps("ports") {
		delete(port, "nodePort")
	}
}
