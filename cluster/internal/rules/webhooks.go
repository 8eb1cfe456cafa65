package rules

import (
	"net/url"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeapply/kubeapply/internal/object"
)

// admission holds the admissionregistration.k8s.io group.
func admission() group {
	const name, types = "admissionregistration.k8s.io", "admissionregistration.v1."
	matching := fields{"matchPolicy": "Equivalent", "namespaceSelector": map[string]any{}, "objectSelector": map[string]any{}}
	validating, mutating := fields{"failurePolicy": "Fail", "timeoutSeconds": int64(10)}, fields{"reinvocationPolicy": "Never"}
	fillMissing(object.Map(validating), matching)
	fillMissing(object.Map(mutating), validating)
	webhooks := &Kind{NeedsResourceVersion: true, AnyFinalizer: true, Prepare: countWebhookChange, Validate: validateWebhooks}
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Group: name, Kind: "MutatingWebhookConfiguration"}:   webhooks,
			{Group: name, Kind: "ValidatingWebhookConfiguration"}: webhooks,
			{Group: name, Kind: "ValidatingAdmissionPolicy"}: {
				NeedsResourceVersion: true, AnyFinalizer: true, Generation: specChanged,
				Validate: validateAdmissionPolicy, ValidateStatus: validatePolicyStatus,
			},
			{Group: name, Kind: "ValidatingAdmissionPolicyBinding"}: {NeedsResourceVersion: true, AnyFinalizer: true, Generation: specChanged, Validate: validatePolicyBinding},
		},
		staticDefaults: map[string]fields{
			types + "ValidatingWebhook":             validating,
			types + "MutatingWebhook":               mutating,
			types + "MatchResources":                matching,
			types + "RuleWithOperations":            {"scope": "*"},
			types + "NamedRuleWithOperations":       {"scope": "*"},
			types + "ServiceReference":              {"port": int64(443)},
			types + "ValidatingAdmissionPolicySpec": {"failurePolicy": "Fail"},
		},
	}
}

// countWebhookChange raises the generation. Storage keeps an empty caBundle apart from a missing
// one, so going from either to the other counts.
func countWebhookChange(w *Write) {
	emptyBundles := "empty caBundles:"
	for _, hook := range w.Undecoded.Maps("webhooks") {
		if hook.Get("clientConfig", "caBundle") == "" {
			emptyBundles += " " + hook.String("name")
		}
	}
	if w.Old == nil || differsExactly(w, "webhooks") || w.HiddenState != "" && w.HiddenState != emptyBundles {
		RaiseGeneration(w)
	}
	w.HiddenState = emptyBundles
}

func validateWebhooks(w *Write, obj node) {
	names := sets.New[string]()
	obj.each("webhooks", func(hook node) {
		name := hook.at("name")
		name.add(validation.IsFullyQualifiedName(name.path, name.text())...)
		if !name.zero() && name.repeats(names) {
			name.grandfathered("unique names", name.duplicate)
		}
		hook.each("rules", validateAdmissionRule)
		hook.at("failurePolicy").among("Fail", "Ignore")
		hook.at("reinvocationPolicy").among("IfNeeded", "Never")
		hook.at("timeoutSeconds").between(1, 30)
		validateMatching(hook)
		validateSideEffects(hook.at("sideEffects"))
		validateReviewVersions(hook.at("admissionReviewVersions"))
		validateClientConfig(hook.at("clientConfig"))
		validateMatchConditions(hook)
		validateExpressions(w, hook, w.Old.Maps("webhooks")...)
	})
}

func validateMatching(holder node) {
	holder.at("matchPolicy").among("Equivalent", "Exact")
	holder.at("namespaceSelector").labelSelector()
	holder.at("objectSelector").labelSelector()
}

func validateSideEffects(effects node) {
	if !effects.present() {
		effects.required("set it to None or NoneOnDryRun")
	}
	effects.grandfathered("side effects", func() { effects.among("None", "NoneOnDryRun") })
}

func validateReviewVersions(versions node) {
	if versions.zero() {
		versions.required(`list the versions that the webhook understands, such as ["v1"]`)
		return
	}
	seen := sets.New[string]()
	for _, version := range versions.items() {
		if version.repeats(seen) {
			version.invalid("is listed twice")
		}
		version.satisfies(validation.IsDNS1035Label)
	}
	if !seen.HasAny("v1", "v1beta1") {
		versions.grandfathered("review versions", func() { versions.invalid("has to include v1 or v1beta1") })
	}
}

func validateClientConfig(config node) {
	if config.has("url") == config.has("service") {
		config.required("needs exactly one of url and service")
		return
	}
	config.ifSet("url", func(at node) {
		address, err := url.Parse(at.text())
		at = at.holding(nil) // it may hold a password
		if err != nil {
			at.required("has to be a URL, such as https://example.com/validate")
		} else if address.Scheme != "https" || address.Host == "" || address.User != nil || address.RawQuery != "" || address.Fragment != "" {
			at.invalid("has to be https://host/path, without a user, a query or a fragment")
		}
	})
	config.ifSet("service", func(service node) {
		for _, pair := range [][2]string{{"name", "namespace"}, {"namespace", "name"}} {
			if missing, blamed := pair[0], pair[1]; service.at(missing).zero() { // the server swaps the two
				service.at(blamed).required("the service has no " + missing)
			}
		}
		service.at("port").port()
		if path := service.at("path"); path.text() != "" && path.text() != "/" {
			if !strings.HasPrefix(path.text(), "/") {
				path.invalid("has to start with a slash")
			}
			for element := range strings.SplitSeq(strings.TrimSuffix(path.text()[1:], "/"), "/") {
				path.holding(element).dnsSubdomain()
			}
		}
	})
}

func validateAdmissionRule(rule node) {
	rule.needAll("operations", "apiGroups", "apiVersions", "resources")
	for _, name := range []string{"operations", "apiGroups", "apiVersions"} {
		rule.at(name).wildcardAlone()
	}
	rule.each("operations", func(operation node) { operation.among("*", "CONNECT", "CREATE", "DELETE", "UPDATE") })
	rule.each("apiVersions", func(version node) { version.need() })
	rule.at("scope").among("*", "Cluster", "Namespaced")
	validateRuleResources(rule.at("resources"))
}

// wildcardAlone reports a list that has "*" beside other entries.
func (n node) wildcardAlone() {
	if list, _ := n.value.([]any); len(list) > 1 && slices.Contains(list, any("*")) {
		n.invalid(`"*" covers the other entries; remove them or it`)
	}
}

func validateRuleResources(resources node) {
	seen, lastPlain := sets.New[string](), ""
	for _, item := range resources.items() {
		resource, subresource, nested := strings.Cut(item.text(), "/")
		switch {
		case !item.need():
		case !nested:
			lastPlain = resource
		case seen.HasAny(resource+"/*", "*/"+subresource):
			item.invalid("is covered by an earlier wildcard; remove it")
		}
		seen.Insert(item.text())
	}
	// The server only holds the last entry without a subresource against "*".
	if seen.Has("*/*") && resources.size() > 1 || seen.Has("*") && lastPlain != "*" {
		resources.invalid("a wildcard covers other entries; remove them or it")
	}
}

func validateMatchConditions(holder node) {
	holder.at("matchConditions").atMostItems(64)
	names := sets.New[string]()
	holder.each("matchConditions", func(condition node) {
		condition.at("expression").needText()
		if name := condition.at("name"); name.need() {
			name.qualifiedName()
			name.unique(names)
		}
	})
}

// needText reports a value that is missing or only white space.
func (n node) needText() { n.holding(strings.TrimSpace(n.text())).need() }
