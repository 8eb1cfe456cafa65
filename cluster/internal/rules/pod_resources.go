package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeapply/kubeapply/internal/object"
)

func isCompute(name string) bool   { return name == "cpu" || name == "memory" }
func isHugePages(name string) bool { return strings.HasPrefix(name, "hugepages-") }

func isStandardResource(name string) bool {
	return isCompute(name) || isHugePages(name) || name == "ephemeral-storage"
}

// IsExtendedResource reports whether a resource is a third party's, such as a GPU.
func IsExtendedResource(name string) bool {
	return isForeignResource(name) && !strings.HasPrefix(name, "requests.") && len(validation.IsQualifiedName("requests."+name)) == 0
}

func isForeignResource(name string) bool {
	return strings.Contains(name, "/") && !strings.Contains(name, "kubernetes.io/")
}

func canOvercommit(name string) bool { return !isForeignResource(name) && !isHugePages(name) }

func containerResourceName(name node) {
	text := name.text()
	if isCompute(text) {
		return
	}
	name.qualifiedName()
	if !strings.Contains(text, "/") && !isStandardResource(text) || isForeignResource(text) && !IsExtendedResource(text) {
		name.invalid("is no resource of a container; use cpu, memory, ephemeral-storage, hugepages-SIZE or a name such as example.com/gpu")
	}
}

func podResourceName(name node) {
	switch text := name.text(); {
	case !name.passes(node.qualifiedName) || isHugePages(text):
	case !strings.Contains(text, "/") && !isStandardResource(text) && text != "storage":
		name.invalid("is no resource of a pod; use cpu, memory or hugepages-SIZE")
	default:
		name.among("cpu", "memory")
	}
}

func (p *podCheck) validateResources(resources node, validateName func(node)) {
	if resources.zero() {
		return
	}
	limits, requests := resources.at("limits"), resources.at("requests")
	var compute, hugePages bool
	for _, list := range []node{limits, requests} {
		for _, name := range list.keys() {
			amount := list.key(name)
			validateName(amount.holding(name))
			validateResourceAmount(name, amount)
			p.warnOfSplitBytes(name, amount)
			compute, hugePages = compute || isCompute(name), hugePages || isHugePages(name)
		}
	}
	if hugePages && !compute {
		resources.forbidden("huge pages need cpu or memory beside them")
	}
	for _, name := range requests.keys() {
		request := requests.holding(requests.fields()[name])
		switch order := request.quantity().Cmp(*limits.holding(limits.fields()[name]).quantity()); {
		case !limits.has(name) && !canOvercommit(name):
			limits.required(name + " cannot be overcommitted, so it needs a limit equal to its request")
		case !limits.has(name):
		case order != 0 && !canOvercommit(name):
			request.invalid("%s cannot be overcommitted, so its request has to equal its limit of %s", name, limits.str(name))
		case order > 0:
			request.invalid("the request for %s is above its limit of %s", name, limits.str(name))
		}
	}
	resources.ifSet("claims", p.validateClaimUses)
}

func (p *podCheck) warnOfSplitBytes(name string, amount node) {
	if (name == "memory" || name == "ephemeral-storage") && strings.HasSuffix(amount.text(), "m") {
		p.w.Warn(fmt.Sprintf("%s: %s is no whole number of bytes, since m stands for thousandths; write whole Mi or M", amount.path, amount.text()))
	}
}

func validateResourceAmount(name string, amount node) {
	quantity := amount.quantity()
	if quantity.Sign() < 0 {
		amount.invalid(apivalidation.IsNegativeErrorMsg)
	}
	if IsExtendedResource(name) && quantity.MilliValue()%1000 != 0 {
		amount.invalid("has to be a whole number")
	}
	if size, found := strings.CutPrefix(name, "hugepages-"); found {
		page, ok := quantityOf(size)
		if !ok || page.Sign() <= 0 || page.MilliValue()%1000 != 0 || page.Value() == 0 || quantity.Value()%page.Value() != 0 {
			amount.grandfathered("whole pages", func() { amount.invalid("has to be a whole number of pages") })
		}
	}
}

// validateClaimUses checks a container's references to the pod's resourceClaims.
func (p *podCheck) validateClaimUses(uses node) {
	whole, requests, partly := sets.New[string](), sets.New[string](), sets.New[string]()
	for _, use := range uses.items() {
		name := use.holding(use.str("name"))
		if !name.need() {
			continue
		}
		switch {
		case whole.Has(name.text()):
			name.duplicate()
		case use.has("request"):
			use.at("request").dnsLabel()
			if partly.Insert(name.text()); name.holding(name.text() + "/" + use.str("request")).repeats(requests) {
				name.duplicate()
			}
		default:
			if whole.Insert(name.text()); partly.Has(name.text()) {
				name.duplicate()
			}
		}
		if !p.claims.Has(name.text()) {
			name.notFound()
		}
	}
}

func (p *podCheck) validatePodResources(resources node) {
	// The server tells an empty list from none.
	if sent := p.w.Undecoded.Map(strings.Split(resources.path.String(), ".")...); resources.has("claims") || sent["claims"] != nil {
		resources.at("claims").forbidden("only a container can use claims")
	}
	p.validateResources(resources, podResourceName)
	for _, list := range []string{"requests", "limits"} {
		own, needs := resources.at(list), ContainersTotal(p.spec.fields(), list)
		for _, name := range own.keys() {
			if need := needs[name]; (list == "requests" || isHugePages(name)) && need.Cmp(*own.key(name).quantity()) > 0 {
				own.key(name).invalid("is below the %s that the containers add up to", need.String())
			}
		}
	}
	podLimits := resources.at("limits")
	for i, container := range p.spec.at("containers").items() {
		limits := container.at("resources", "limits")
		for _, name := range limits.keys() {
			if limit := limits.key(name); podLimits.has(name) && limit.quantity().Cmp(*podLimits.key(name).quantity()) > 0 {
				limit.spelled(resources.path.Child("containers").Index(i).Key(name).Child("limits")).
					invalid("is above the pod's limit of %s", podLimits.str(name))
			}
		}
	}
}

// defaultPodResources completes a Pod's own resources from its containers'.
func defaultPodResources(spec object.Map) {
	resources := spec.Map("resources")
	if !resources.Has("limits") && !resources.Has("requests") {
		return
	}
	for name, total := range ContainersTotal(spec, "limits") {
		if isHugePages(name) && !resources.Has("requests", name) {
			fillMissing(resources.Ensure("limits"), fields{name: total.String()})
		}
	}
	if !resources.Has("limits") {
		return
	}
	for name, total := range ContainersTotal(spec, "requests") {
		if isCompute(name) {
			fillMissing(resources.Ensure("requests"), fields{name: total.String()})
		}
	}
	for name, limit := range resources.Map("limits") {
		if isCompute(name) || isHugePages(name) {
			fillMissing(resources.Ensure("requests"), fields{name: limit})
		}
	}
}

// QOSClass is the class of a Pod with this spec.
func QOSClass(spec object.Map) string {
	holders := slices.Concat(spec.Maps("containers"), spec.Maps("initContainers"))
	if spec.Has("resources") {
		holders = []object.Map{spec}
	}
	requests, limits, allLimited := Amounts{}, Amounts{}, true
	for _, holder := range holders {
		own := computeAmounts(holder.Map("resources", "limits"))
		allLimited = allLimited && len(own) == 2
		limits.Add(own)
		requests.Add(computeAmounts(holder.Map("resources", "requests")))
	}
	switch {
	case len(requests)+len(limits) == 0:
		return "BestEffort"
	case allLimited && maps.EqualFunc(requests, limits, resource.Quantity.Equal):
		return "Guaranteed"
	default:
		return "Burstable"
	}
}

// computeAmounts keeps what counts for the QoS class: cpu and memory above zero.
func computeAmounts(list object.Map) Amounts {
	parsed := AmountsOf(list)
	maps.DeleteFunc(parsed, func(name string, quantity resource.Quantity) bool { return !isCompute(name) || quantity.Sign() <= 0 })
	return parsed
}
