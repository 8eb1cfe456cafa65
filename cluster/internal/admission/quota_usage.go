package admission

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	storageClassInfix = ".storageclass.storage.k8s.io/"
	deviceClassSuffix = ".deviceclass.resource.k8s.io/devices"
	// mostDevices is what a request for all devices is charged.
	mostDevices = 32
)

// meter measures the objects of one resource for quotas.
type meter struct {
	// count is the entry that every object adds 1 to, such as count/deployments.apps.
	count string
	// names reports whether another entry of a quota is about this resource, and uses gives them.
	names func(name string) bool
	uses  func(obj object.Map) rules.Amounts
	// inScope is nil for a resource that is in no scope.
	inScope func(obj, scope object.Map) bool
}

func meterOf(of runtimeschema.GroupResource) meter {
	m := meter{count: "count/" + of.String()}
	switch name := of.String(); name {
	case "pods":
		m.names, m.uses, m.inScope = isPodEntry, podUsage, podInScope
	case "persistentvolumeclaims":
		m.names, m.uses, m.inScope = isClaimEntry, claimUsage, claimInScope
	case "services":
		m.names, m.uses = isServiceEntry, serviceUsage
	case "resourceclaims.resource.k8s.io":
		m.names, m.uses = func(entry string) bool { return strings.HasSuffix(entry, deviceClassSuffix) }, deviceUsage
	case "configmaps", "secrets", "replicationcontrollers", "resourcequotas":
		m.names = func(entry string) bool { return entry == name }
		m.uses = func(object.Map) rules.Amounts { return rules.Amounts{name: number(1)} }
	case "events", "events.events.k8s.io":
		m.count = ""
	}
	return m
}

func (m meter) tracks(name string) bool { return name == m.count || m.names != nil && m.names(name) }

// usage is all that an object takes from a quota.
func (m meter) usage(obj object.Map) rules.Amounts {
	usage := rules.Amounts{}
	if m.count != "" {
		usage[m.count] = number(1)
	}
	if m.uses != nil {
		usage.Add(m.uses(obj))
	}
	return usage
}

// isCharged reports whether quotas look at the request. Of most kinds they see only the create.
func (r *Request) isCharged() bool {
	switch kind := r.ID.GroupKind; {
	case !r.Kind.Namespaced || r.Operation == Delete:
		return false
	case r.Operation == Create:
		return r.Subresource == ""
	case r.resizes():
		return true
	case kind == claimKind.GroupKind():
		return r.Subresource == "" || !object.Equal(r.Object.Get("status", "allocatedResources"), r.Old.Get("status", "allocatedResources")) ||
			!slices.Equal(attributesClasses(r.Object), attributesClasses(r.Old))
	case r.Subresource != "":
		return false
	case kind == podKind.GroupKind():
		return isTerminating(r.Object) != isTerminating(r.Old)
	default:
		return kind == runtimeschema.GroupKind{Kind: "Service"} || kind == runtimeschema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceClaim"}
	}
}

func number[N int | int64](n N) resource.Quantity {
	return *resource.NewQuantity(int64(n), resource.DecimalSI)
}

func isNodeResource(name string) bool {
	return name == "cpu" || name == "memory" || name == "ephemeral-storage"
}

func isPodEntry(name string) bool {
	if limited, isLimit := strings.CutPrefix(name, "limits."); isLimit {
		return isNodeResource(limited)
	}
	requested, isRequest := strings.CutPrefix(name, "requests.")
	return name == "pods" || isNodeResource(requested) || strings.HasPrefix(requested, "hugepages-") || isRequest && rules.IsExtendedResource(requested)
}

func podUsage(pod object.Map) rules.Amounts {
	if phase := pod.String("status", "phase"); phase == "Succeeded" || phase == "Failed" {
		return nil
	}
	spec := pod.Map("spec")
	requests, limits := rules.PodTotal(spec, "requests"), rules.PodTotal(spec, "limits")
	for name, overhead := range rules.AmountsOf(spec.Map("overhead")) {
		requests.Add(rules.Amounts{name: overhead})
		if limit := limits[name]; !limit.IsZero() {
			limits.Add(rules.Amounts{name: overhead})
		}
	}
	usage := rules.Amounts{"pods": number(1)}
	for prefix, amounts := range map[string]rules.Amounts{"": requests, "requests.": requests, "limits.": limits} {
		for name, amount := range amounts {
			if isPodEntry(prefix + name) {
				usage[prefix+name] = amount
			}
		}
	}
	return usage
}

// containersWithout names the containers that do not state a quota's entry for cpu or memory. No
// other resource has to be stated, and none by a Pod that has resources of its own.
func containersWithout(spec object.Map, entry string) (names []string) {
	list, name, isQualified := strings.Cut(entry, ".")
	if !isQualified {
		list, name = "requests", entry
	}
	if name != "cpu" && name != "memory" || len(spec.Map("resources", "requests"))+len(spec.Map("resources", "limits")) > 0 {
		return nil
	}
	for _, container := range containersOf(spec) {
		if !container.Has("resources", list, name) {
			names = append(names, container.String("name"))
		}
	}
	return names
}

func isTerminating(pod object.Map) bool { return pod.Has("spec", "activeDeadlineSeconds") }

func podInScope(pod, scope object.Map) bool {
	switch name := scope.String("scopeName"); name {
	case "Terminating", "NotTerminating":
		return isTerminating(pod) == (name == "Terminating")
	case "BestEffort", "NotBestEffort":
		class := cmp.Or(pod.String("status", "qosClass"), rules.QOSClass(pod.Map("spec")))
		return (class == "BestEffort") == (name == "BestEffort")
	case "PriorityClass":
		return selectsClass(scope, pod.String("spec", "priorityClassName"))
	case "CrossNamespacePodAffinity":
		return crossesNamespaces(pod.Map("spec", "affinity", "podAffinity")) || crossesNamespaces(pod.Map("spec", "affinity", "podAntiAffinity"))
	default:
		return false
	}
}

// selectsClass takes "" for no class.
func selectsClass(scope object.Map, class string) bool {
	listed := class != "" && slices.Contains(scope.Strings("values"), class)
	switch scope.String("operator") {
	case "In":
		return listed
	case "NotIn":
		return !listed
	case "Exists":
		return class != ""
	default:
		return class == ""
	}
}

func crossesNamespaces(affinity object.Map) bool {
	terms := affinity.Maps("requiredDuringSchedulingIgnoredDuringExecution")
	for _, weighted := range affinity.Maps("preferredDuringSchedulingIgnoredDuringExecution") {
		terms = append(terms, weighted.Map("podAffinityTerm"))
	}
	return slices.ContainsFunc(terms, func(term object.Map) bool { return len(term.List("namespaces")) > 0 || term.Has("namespaceSelector") })
}

func isClaimEntry(name string) bool {
	if _, ofClass, found := strings.Cut(name, storageClassInfix); found {
		name = ofClass
	}
	return name == "persistentvolumeclaims" || name == "requests.storage"
}

func claimUsage(claim object.Map) rules.Amounts {
	sizes := rules.AmountsOf(claim.Map("spec", "resources", "requests"))
	sizes.RaiseTo(rules.AmountsOf(claim.Map("status", "allocatedResources")))
	size := sizes["storage"]
	size.RoundUp(0)
	usage := rules.Amounts{"persistentvolumeclaims": number(1), "requests.storage": size}
	if class, _ := storageClassOf(claim); class != "" {
		usage[class+storageClassInfix+"persistentvolumeclaims"], usage[class+storageClassInfix+"requests.storage"] = number(1), size
	}
	return usage
}

// attributesClasses returns the VolumeAttributesClasses that a claim has or is moving to.
func attributesClasses(claim object.Map) []string {
	classes := []string{
		claim.String("spec", "volumeAttributesClassName"),
		claim.String("status", "currentVolumeAttributesClassName"),
		claim.String("status", "modifyVolumeStatus", "targetVolumeAttributesClassName"),
	}
	slices.Sort(classes)
	return slices.DeleteFunc(slices.Compact(classes), func(class string) bool { return class == "" })
}

func claimInScope(claim, scope object.Map) bool {
	classes := attributesClasses(claim)
	if len(classes) == 0 {
		classes = []string{""}
	}
	return scope.String("scopeName") == "VolumeAttributesClass" &&
		slices.ContainsFunc(classes, func(class string) bool { return selectsClass(scope, class) })
}

func isServiceEntry(name string) bool {
	return name == "services" || name == "services.nodeports" || name == "services.loadbalancers"
}

func serviceUsage(service object.Map) rules.Amounts {
	usage, ports := rules.Amounts{"services": number(1)}, service.Maps("spec", "ports")
	switch service.String("spec", "type") {
	case "NodePort":
		usage["services.nodeports"] = number(len(ports))
	case "LoadBalancer":
		if !service.Bool("spec", "allocateLoadBalancerNodePorts") {
			ports = slices.DeleteFunc(ports, func(port object.Map) bool { return port.Int("nodePort") == 0 })
		}
		usage["services.nodeports"], usage["services.loadbalancers"] = number(len(ports)), number(1)
	}
	return usage
}

// deviceUsage charges each class for the largest of a request's alternatives.
func deviceUsage(claim object.Map) rules.Amounts {
	usage := rules.Amounts{}
	for _, request := range claim.Maps("spec", "devices", "requests") {
		alternatives := request.Maps("firstAvailable")
		if request.Has("exactly") {
			alternatives = append(alternatives, request.Map("exactly"))
		}
		most := rules.Amounts{}
		for _, alternative := range alternatives {
			count := alternative.Int("count")
			if alternative.String("allocationMode") == "All" {
				count = mostDevices
			}
			most.RaiseTo(rules.Amounts{alternative.String("deviceClassName") + deviceClassSuffix: number(count)})
		}
		usage.Add(most)
	}
	return usage
}
