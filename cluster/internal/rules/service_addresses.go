package rules

import (
	"fmt"
	"hash/fnv"
	"net/netip"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubeapply/kubeapply/internal/object"
)

// A cluster's ranges are flags of its server, which no object shows. The ones here are assumed
// until a stored object attests to others; from then on any free address of that family passes.
const (
	serviceRange = "10.96.0.0/16"
	// The server keeps the bottom of a range for addresses that manifests ask for.
	firstDynamicAddress = 257
	dynamicAddresses    = 1<<16 - 1 - firstDynamicAddress

	otherRangeFact = "a service range other than " + serviceRange

	ipv4 = "IPv4"
	ipv6 = "IPv6"
)

func addressReservation(address string) string { return "address " + address }
func familyFact(family string) string          { return "services of family " + family }

func serviceReservations(service object.Map) []string {
	spec := specOfService(service)
	reservations := nodePortReservations(spec)
	for _, text := range spec.addresses() {
		if address, ok := parseAddress(text); ok {
			reservations = append(reservations, addressReservation(address.String()), familyFact(familyOf(address)))
			if address.Is4() && !netip.MustParsePrefix(serviceRange).Contains(address) {
				reservations = append(reservations, otherRangeFact)
			}
		}
	}
	return reservations
}

// allocation is one write's use of the cluster's addresses and node ports.
type allocation struct {
	*Write
	spec, old serviceSpec
	at        node // spec, for faults
	// held is what the stored Service reserves, and taken what this write has reserved so far.
	held  []string
	taken map[string]bool
	// highestPort is the highest node port among those taken.
	highestPort int64
}

func allocateService(w *Write) error {
	var errs field.ErrorList
	a := allocation{
		Write: w, spec: serviceSpec{w.Object.Ensure("spec")}, old: specOfService(w.Old),
		at:   node{value: map[string]any(w.Object), t: w.Kind.Root, errs: &errs}.at("spec"),
		held: serviceReservations(w.Old), taken: map[string]bool{},
	}
	a.keepAddresses()
	a.keepNodePorts()
	// Each stage relies on the ones before it, and the server answers with the first that fails.
	for _, stage := range []func() error{a.chooseFamilies, a.allocateAddresses, a.allocateNodePorts, a.allocateHealthCheck} {
		if err := stage(); err != nil {
			return err
		}
		if len(errs) > 0 {
			return apierrors.NewInvalid(w.Kind.GVK.GroupKind(), w.Object.String("metadata", "name"), errs)
		}
	}
	return nil
}

// attested reports whether any stored object, this one included, has the reservation.
func (a *allocation) attested(reservation string) bool {
	return slices.Contains(a.held, reservation) || a.HolderOf(reservation).Name != ""
}

// take reserves something for this write, if it is free.
func (a *allocation) take(reservation string) bool {
	if a.taken[reservation] || a.attested(reservation) {
		return false
	}
	a.taken[reservation] = true
	return true
}

// holderOf names who has what this write could not take.
func (a *allocation) holderOf(reservation string) string {
	switch holder := a.HolderOf(reservation); {
	case holder != object.ID{}:
		return holder.String()
	case a.taken[reservation] || slices.Contains(a.held, reservation):
		return "another field of this Service"
	default:
		return "the API server's own Service"
	}
}

// probe offers each of size slots until one is accepted. It starts at a hash of the Service's
// name, so that what a Service gets seldom depends on the others.
func (a *allocation) probe(size int, accept func(slot int) bool) bool {
	hash := fnv.New32a()
	hash.Write([]byte(a.Object.String("metadata", "namespace") + "/" + a.Object.String("metadata", "name")))
	start := int(hash.Sum32()>>1) % size
	for step := range size {
		if accept((start + step) % size) {
			return true
		}
	}
	return false
}

// keepAddresses carries over what an update leaves out, and keeps clusterIPs in step with clusterIP.
func (a *allocation) keepAddresses() {
	spec, old := a.spec, a.old
	if old.hasAddress() && spec.hasAddress() {
		for _, name := range []string{"clusterIP", "clusterIPs"} {
			if object.IsZero(spec.Get(name)) {
				spec.Take(old.Map, name)
			}
		}
	}
	address := spec.String("clusterIP")
	switch {
	case spec.same(old, "clusterIP"):
		if len(spec.addresses()) == 0 {
			spec.Take(old.Map, "clusterIPs")
		}
	case !spec.same(old, "clusterIPs"):
	case address == "":
		spec.Remove("clusterIPs")
	default:
		spec.Map["clusterIPs"] = object.List(address)
	}
}

// chooseFamilies settles ipFamilyPolicy and ipFamilies.
func (a *allocation) chooseFamilies() error {
	spec, old := a.spec, a.old
	if !spec.hasAddress() || spec.policy() == preferDualStack && spec.same(old, "type", "ipFamilyPolicy", "clusterIPs", "ipFamilies") {
		return nil
	}
	// Such a Service is only a name for endpoints of any family, whatever the cluster has.
	anyFamily := spec.String("clusterIP") == noClusterIP && object.IsEmpty(spec.Get("selector"))
	switch {
	case spec.Has("ipFamilyPolicy"):
	case old.Has("ipFamilyPolicy"):
		spec.Take(old.Map, "ipFamilyPolicy")
	case anyFamily:
		spec.Map["ipFamilyPolicy"] = requireDualStack
	default:
		spec.Map["ipFamilyPolicy"] = singleStack
	}
	if validateClusterIPs(a.Write, a.at); a.failed() {
		return nil
	}
	a.fitPolicy()
	if a.inferFamilies(); a.failed() {
		return nil
	}
	if !anyFamily {
		a.requireFamilies()
	}
	a.completeFamilies(anyFamily)
	return nil
}

func (a *allocation) failed() bool { return len(*a.at.errs) > 0 }

// fitPolicy drops the second family of a Service that turns single-stack, and nothing else may.
func (a *allocation) fitPolicy() {
	policy := a.at.at("ipFamilyPolicy")
	for _, name := range []string{"clusterIPs", "ipFamilies"} {
		list := a.spec.List(name)
		switch single := policy.text() == singleStack; {
		case single && len(list) > 1 && a.spec.same(a.old, name):
			a.spec.Map[name] = list[:1]
		case single && len(list) > 1:
			policy.invalid("must be PreferDualStack or RequireDualStack, since %s has two entries", name)
		case !single && len(list) > 0 && len(list) < len(a.old.List(name)):
			policy.invalid("must be SingleStack to give up the second entry of %s", name)
		}
	}
}

func (a *allocation) inferFamilies() {
	for i, item := range a.at.at("clusterIPs").items() {
		address, ok := parseAddress(item.text())
		if ok && i >= len(a.spec.families()) && a.requireFamily(item, familyOf(address)) {
			a.spec.Map["ipFamilies"] = append(a.spec.List("ipFamilies"), familyOf(address))
		}
	}
}

const assumedIPv4 = "the cluster is taken to be IPv4 only; if it is not, load its ServiceCIDR or a Service that has an IPv6 address"

func (a *allocation) requireFamilies() {
	if policy := a.at.at("ipFamilyPolicy"); policy.text() == requireDualStack {
		a.requireFamily(policy, ipv6)
	}
	for _, family := range a.at.at("ipFamilies").items() {
		a.requireFamily(family, family.text())
	}
}

func (a *allocation) requireFamily(at node, family string) bool {
	if family == ipv6 && !a.hasFamily(ipv6) {
		at.invalid("needs IPv6, and " + assumedIPv4)
		return false
	}
	return true
}

func (a *allocation) hasFamily(family string) bool {
	if !slices.Contains(a.held, familyFact(family)) {
		a.LearnServices(false)
	}
	return a.attested(familyFact(family))
}

func (a *allocation) completeFamilies(anyFamily bool) {
	families := a.spec.families()
	if len(families) == 0 {
		has4, has6 := a.hasFamily(ipv4), a.hasFamily(ipv6)
		switch old := a.old.families(); {
		case has4 && has6 && len(old) > 0 && !anyFamily: // which family such a cluster prefers is not known
			families = old[:1]
		case has6 && !has4:
			families = []string{ipv6}
		default:
			families = []string{ipv4}
		}
	}
	policy := a.spec.policy()
	if len(families) == 1 && (policy == requireDualStack || policy == preferDualStack && (anyFamily || a.hasFamily(ipv4) && a.hasFamily(ipv6))) {
		families = append(families, map[string]string{ipv4: ipv6, ipv6: ipv4}[families[0]])
	}
	a.spec.Map["ipFamilies"] = object.List(families...)
}

// allocateAddresses gives an address to each family that is new to the Service.
func (a *allocation) allocateAddresses() error {
	if !a.spec.hasAddress() || a.spec.headless() && !a.old.hasAddress() || a.old.headless() {
		return nil
	}
	addresses, families := a.spec.addresses(), a.spec.families()
	for i := len(a.old.addresses()); i < len(families); i++ {
		if i < len(addresses) {
			a.takeAddress(addresses[i])
			continue
		}
		found := a.probe(dynamicAddresses, func(slot int) bool {
			addresses = append(addresses[:i], nthAddress(families[i], firstDynamicAddress+slot))
			return a.take(addressReservation(addresses[i]))
		})
		if !found {
			return apierrors.NewInternalError(fmt.Errorf("no %s address is left for Service %q", families[i], a.Object.String("metadata", "name")))
		}
		a.spec.Map["clusterIP"], a.spec.Map["clusterIPs"] = addresses[0], object.List(addresses...)
	}
	return nil
}

func nthAddress(family string, n int) string {
	if family == ipv6 {
		return fmt.Sprintf("fd00:10:96::%x", n)
	}
	return fmt.Sprintf("10.96.%d.%d", n>>8, n&0xff)
}

const passesDryRun = "the server lets that pass in a dry run, and refuses the real write"

func (a *allocation) takeAddress(text string) {
	a.LearnServices(true)
	address, _ := parseAddress(text)
	at := a.at.at("clusterIPs")
	at.value = text
	apiServer := a.Object.String("metadata", "namespace") == "default" && a.Object.String("metadata", "name") == "kubernetes"
	inRange := netip.MustParsePrefix(serviceRange).Contains(address) && text != nthAddress(ipv4, 0) && text != nthAddress(ipv4, 1<<16-1)
	switch {
	case address.Is4() && !inRange && !a.attested(otherRangeFact):
		at.invalid("is outside %s, which is taken to be the cluster's range; if the cluster has another, load its ServiceCIDR or one of its Services", serviceRange)
	case text == nthAddress(ipv4, 1) && !apiServer, !a.take(addressReservation(address.String())):
		if a.DryRun {
			a.Warn(fmt.Sprintf("spec.clusterIP: %s belongs to another Service; %s", address, passesDryRun))
		} else {
			at.invalid("is in use by %s", a.holderOf(addressReservation(address.String())))
		}
	case !inRange:
		a.Warn(fmt.Sprintf("spec.clusterIP: whether %s is in the cluster's service range is not checked", address))
	}
}
