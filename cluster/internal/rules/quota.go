package rules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/internal/object"
)

// quotas holds LimitRange and ResourceQuota.
func quotas() group {
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Kind: "LimitRange"}:    {CreateOnUpdate: true, Validate: validateLimitRange},
			{Kind: "ResourceQuota"}: {Validate: validateQuota, ValidateStatus: validateQuotaStatus},
		},
		derivedDefaults: map[string]func(object.Map){
			"core.v1.LimitRangeItem":      defaultLimits,
			"core.v1.ResourceQuotaSpec":   roundResources("hard"),
			"core.v1.ResourceQuotaStatus": roundResources("hard", "used"),
		},
	}
}

func defaultLimits(limits object.Map) {
	if limits.String("type") == "Container" {
		for _, step := range [][2]string{{"default", "max"}, {"defaultRequest", "default"}, {"defaultRequest", "min"}} {
			if from := limits.Map(step[1]); len(from) > 0 {
				fillMissing(limits.Ensure(step[0]), fields(from))
			}
		}
	}
	roundResources("max", "min", "default", "defaultRequest", "maxLimitRequestRatio")(limits)
}

// isObjectCount reports whether a quota counts objects under a name that has no domain.
func isObjectCount(name string) bool {
	return slices.Contains([]string{
		"pods", "services", "services.nodeports", "services.loadbalancers", "secrets", "configmaps",
		"persistentvolumeclaims", "replicationcontrollers", "resourcequotas",
	}, name)
}

func isQuotaResource(name string) bool {
	requested, isRequest := strings.CutPrefix(name, "requests.")
	limited, isLimit := strings.CutPrefix(name, "limits.")
	return isStandardResource(name) || isObjectCount(name) || isRequest && (isStandardResource(requested) || requested == "storage") ||
		isLimit && isStandardResource(limited) && !isHugePages(limited)
}

// resourceKey checks the name of the resource at n. One without a domain has to be known.
func (n node) resourceKey(name string, known func(string) bool) {
	n.holding(name).qualifiedName()
	if !strings.Contains(name, "/") && !known(name) {
		n.holding(name).invalid("is no resource that can be limited here; use one such as cpu or memory, or a name with a domain")
	}
}

func validateLimitRange(_ *Write, obj node) {
	types := sets.New[string]()
	obj.at("spec").each("limits", func(limits node) {
		limitType := limits.at("type")
		limitType.qualifiedName()
		if !strings.Contains(limitType.text(), "/") && !slices.Contains([]string{"Pod", "Container", "PersistentVolumeClaim"}, limitType.text()) {
			limitType.invalid("has to be Pod, Container or PersistentVolumeClaim")
		}
		limitType.unique(types)
		if limitType.text() == "PersistentVolumeClaim" && !limits.at("min").has("storage") && !limits.at("max").has("storage") {
			limits.at("limits").required("set min.storage or max.storage")
		}
		validateLimits(limits)
	})
}

func validateLimits(limits node) {
	known := func(name string) bool { return isQuotaResource(name) || name == "storage" }
	if limitType := limits.str("type"); limitType == "Pod" || limitType == "Container" {
		known = isStandardResource
	}
	lists := []string{"max", "min", "maxLimitRequestRatio", "default", "defaultRequest"}
	if limits.str("type") == "Pod" {
		limits.forbidAll("only containers get defaults; move it to an item of type Container", lists[3:]...)
		lists = lists[:3]
	}
	amounts := map[string]map[string]*resource.Quantity{}
	names := sets.New[string]()
	for _, list := range lists {
		for _, name := range limits.at(list).keys() {
			entry := limits.at(list).key(name)
			entry.resourceKey(name, known)
			if !names.Has(name) {
				amounts[name] = map[string]*resource.Quantity{}
			}
			names.Insert(name)
			amounts[name][list] = entry.quantity()
		}
	}
	for _, name := range sets.List(names) {
		validateLimitOrder(limits, name, amounts[name])
	}
}

// validateLimitOrder checks one resource's amounts, which are keyed by their list.
func validateLimitOrder(limits node, name string, amount map[string]*resource.Quantity) {
	for _, rule := range []struct{ lower, upper, blamed string }{
		{"min", "max", "min"}, {"min", "defaultRequest", "defaultRequest"}, {"defaultRequest", "max", "defaultRequest"},
		{"defaultRequest", "default", "defaultRequest"}, {"min", "default", "default"}, {"default", "max", "default"},
	} {
		if lower, upper := amount[rule.lower], amount[rule.upper]; lower != nil && upper != nil && lower.Cmp(*upper) > 0 {
			limits.at(rule.blamed).key(name).invalid("%s (%s) cannot be above %s (%s)", rule.lower, lower, rule.upper, upper)
		}
	}
	if ratio := amount["maxLimitRequestRatio"]; ratio != nil {
		at, lowest, highest := limits.at("maxLimitRequestRatio").key(name), amount["min"], amount["max"]
		if ratio.CmpInt64(1) < 0 {
			at.invalid("has to be at least 1")
		} else if lowest != nil && highest != nil && float64(ratio.MilliValue())/1000 > float64(highest.MilliValue())/float64(lowest.MilliValue()) {
			at.invalid("cannot be above max divided by min")
		}
	}
	if request, limit := amount["defaultRequest"], amount["default"]; !canOvercommit(name) && request != nil && limit != nil && request.Cmp(*limit) != 0 {
		limits.at("defaultRequest").key(name).invalid("has to equal default (%s), since %s cannot be overcommitted", limit, name)
	}
}

func validateQuota(w *Write, obj node) {
	spec := obj.at("spec")
	validateQuotaAmounts(spec.at("hard"))
	scopes, selected := spec.fields().Strings("scopes"), []string{}
	for _, scope := range scopes {
		validateQuotaScope(spec.at("scopes").holding(scope), spec.at("scopes"), spec)
	}
	expressions := spec.at("scopeSelector", "matchExpressions")
	for _, expression := range expressions.items() {
		validateScopeExpression(expression.spelled(expressions.path), spec)
		selected = append(selected, expression.str("scopeName"))
	}
	validateScopesAgree(spec.at("scopes"), scopes)
	validateScopesAgree(expressions, selected)
	if w.Old != nil && !sets.New(scopes...).Equal(sets.New(w.Old.Strings("spec", "scopes")...)) {
		spec.at("scopes").invalid(isImmutable)
	}
}

func validateQuotaStatus(_ *Write, obj node) {
	validateQuotaAmounts(obj.at("status", "hard"))
	validateQuotaAmounts(obj.at("status", "used"))
}

func validateQuotaAmounts(amounts node) {
	for _, name := range amounts.keys() {
		amounts.key(name).resourceKey(name, isQuotaResource)
		amounts.key(name).amountOf(name)
	}
}

// amountOf checks a quantity of the named resource.
func (n node) amountOf(name string) {
	whole := isObjectCount(name) || IsExtendedResource(name)
	if n.quantity().Sign() < 0 {
		n.invalid(apivalidation.IsNegativeErrorMsg)
	} else if whole && n.quantity().MilliValue()%1000 != 0 {
		n.invalid("has to be a whole number")
	}
}

// validateQuotaScope reports a scope that does not suit a resource at the list that names it.
func validateQuotaScope(scope, list, spec node) {
	allowed := []string{"pods", "cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory"}
	switch scope.text() {
	case "Terminating", "NotTerminating", "NotBestEffort", "PriorityClass", "CrossNamespacePodAffinity":
	case "BestEffort":
		allowed = allowed[:1]
	case "VolumeAttributesClass":
		allowed = []string{"persistentvolumeclaims", "requests.storage"}
	default:
		scope.invalid("is no scope; use one such as BestEffort, Terminating or PriorityClass")
		return
	}
	for _, name := range spec.at("hard").keys() {
		if isQuotaResource(name) && !slices.Contains(allowed, name) {
			list.holding(scope.text()).invalid("cannot apply to %s; move that to a quota without this scope", name)
		}
	}
}

func validateScopeExpression(expression, spec node) {
	scope, operator, values := expression.at("scopeName"), expression.at("operator"), expression.at("values")
	validateQuotaScope(scope, expression, spec)
	takesNoValues := []string{"BestEffort", "NotBestEffort", "Terminating", "NotTerminating", "CrossNamespacePodAffinity"}
	if slices.Contains(takesNoValues, scope.text()) && operator.text() != "Exists" {
		operator.invalid("has to be Exists for the scope %s", scope.text())
	}
	switch operator.text() {
	case "In", "NotIn":
		values.need()
	case "Exists", "DoesNotExist":
		if !values.zero() {
			values.invalid("the operator %s takes no values", operator.text())
		}
	default:
		operator.invalid("is no operator; use In, NotIn, Exists or DoesNotExist")
	}
}

func validateScopesAgree(at node, scopes []string) {
	for _, scope := range []string{"BestEffort", "Terminating"} {
		if slices.Contains(scopes, scope) && slices.Contains(scopes, "Not"+scope) {
			at.invalid("no pod is both %s and Not%[1]s", scope)
		}
	}
}
