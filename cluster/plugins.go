package cluster

import (
	"fmt"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
)

const admissionGroup = "admissionregistration.k8s.io"

var (
	podKind     = runtimeschema.GroupKind{Kind: "Pod"}
	claimKind   = runtimeschema.GroupKind{Kind: "PersistentVolumeClaim"}
	serviceKind = runtimeschema.GroupKind{Kind: "Service"}
	ingressKind = runtimeschema.GroupKind{Group: "networking.k8s.io", Kind: "Ingress"}
)

// warnOfAdmission names the admission that a real server would run on this write and we do not.
// The texts name no written object, so that each is heard once.
func (r *request) warnOfAdmission(operation Operation, obj object.Map) {
	r.warnOfWebhooks(operation)
	r.warnOfPolicies(operation)
	if r.subresource != "" || operation == Delete {
		return
	}
	r.warnOfLimits(operation)
	if operation != Create {
		return
	}
	switch r.key.GroupKind {
	case podKind:
		r.warnOfPodPlugins(obj)
	case claimKind:
		if !obj.Has("spec", "storageClassName") && !obj.Has("metadata", "annotations", "volume.beta.kubernetes.io/storage-class") {
			r.notRun("a server gives a new PersistentVolumeClaim that names no class the default StorageClass")
		}
	case ingressKind:
		if !obj.Has("spec", "ingressClassName") && !obj.Has("metadata", "annotations", "kubernetes.io/ingress.class") {
			r.warnOfDefaultIngressClass()
		}
	}
}

func (r *request) notRun(format string, args ...any) {
	r.cluster.warnOnce(r.ctx, fmt.Sprintf(format, args...)+"; that admission is not run here")
}

func (r *request) warnOfPodPlugins(pod object.Map) {
	r.notRun("a server adds a service account, its token volume, a priority and two tolerations to a new Pod")
	if class := pod.String("spec", "runtimeClassName"); class != "" {
		r.notRun("a server needs RuntimeClass %q to exist, and adds its overhead and scheduling to a new Pod", class)
	}
	home := r.reads.get(namespaceKey(r.key.Namespace))
	if level := home.content.String("metadata", "labels", "pod-security.kubernetes.io/enforce"); level != "" && level != "privileged" {
		r.notRun("%s enforces the Pod security level %q, so a server may refuse a Pod there", home.key, level)
	}
}

func (r *request) warnOfDefaultIngressClass() {
	for _, class := range r.reads.list(runtimeschema.GroupKind{Group: ingressKind.Group, Kind: "IngressClass"}, "") {
		if class.content.String("metadata", "annotations", "ingressclass.kubernetes.io/is-default-class") == "true" {
			r.notRun("%s is the default, which a server gives to a new Ingress that names no class", class.key)
		}
	}
}

// warnOfLimits covers LimitRanges and ResourceQuotas. An update can raise only what a claim or a Service uses.
func (r *request) warnOfLimits(operation Operation) {
	kind := r.key.GroupKind
	if !r.kind.Namespaced || operation != Create && kind != claimKind && kind != serviceKind {
		return
	}
	if kind == podKind || kind == claimKind {
		for _, limits := range r.reads.list(runtimeschema.GroupKind{Kind: "LimitRange"}, r.key.Namespace) {
			if slices.ContainsFunc(limits.content.Maps("spec", "limits"), func(item object.Map) bool {
				return (item.String("type") == claimKind.Kind) == (kind == claimKind)
			}) {
				r.notRun("%s may make a server change or refuse a %s", limits.key, kind.Kind)
			}
		}
	}
	for _, quota := range r.reads.list(runtimeschema.GroupKind{Kind: "ResourceQuota"}, r.key.Namespace) {
		for name := range quota.content.Map("spec", "hard") {
			if quotaResource(name) == r.groupResource().String() {
				r.notRun("%s may make a server refuse a %s", quota.key, kind.Kind)
				break
			}
		}
	}
}

// quotaResource gives the API resource, such as deployments.apps, whose objects use up a quota's entry.
func quotaResource(name string) string {
	switch counted, isCount := strings.CutPrefix(name, "count/"); {
	case isCount:
		return counted
	case name == "requests.storage" || strings.Contains(name, ".storageclass.storage.k8s.io/"):
		return "persistentvolumeclaims"
	case strings.Contains(name, ".deviceclass.resource.k8s.io/"):
		return "resourceclaims.resource.k8s.io"
	case strings.HasPrefix(name, "services."):
		return "services"
	case slices.Contains([]string{"services", "secrets", "configmaps", "persistentvolumeclaims", "replicationcontrollers", "resourcequotas"}, name):
		return name
	default:
		return "pods"
	}
}

func (r *request) warnOfWebhooks(operation Operation) {
	if r.key.Group == admissionGroup { // exempt, so that a broken webhook can be removed
		return
	}
	for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
		for _, configuration := range r.reads.list(runtimeschema.GroupKind{Group: admissionGroup, Kind: kind}, "") {
			if slices.ContainsFunc(configuration.content.Maps("webhooks"), func(webhook object.Map) bool {
				return r.matchesAny(webhook.Maps("rules"), operation)
			}) {
				r.notRun("%s has a rule for %s, so a server may change or refuse this request", configuration.key, r.groupResource())
			}
		}
	}
}

func (r *request) warnOfPolicies(operation Operation) {
	if r.key.Group == admissionGroup && strings.Contains(r.key.Kind, "AdmissionPolicy") { // exempt likewise
		return
	}
	for _, kind := range []string{"MutatingAdmissionPolicy", "ValidatingAdmissionPolicy"} {
		for _, binding := range r.reads.list(runtimeschema.GroupKind{Group: admissionGroup, Kind: kind + "Binding"}, "") {
			policy := r.reads.get(object.ID{
				GroupKind: runtimeschema.GroupKind{Group: admissionGroup, Kind: kind}, Name: binding.content.String("spec", "policyName"),
			})
			if r.matchesAny(policy.content.Maps("spec", "matchConstraints", "resourceRules"), operation) {
				r.notRun("%s has a rule for %s, so a server may change or refuse this request", policy.key, r.groupResource())
			}
		}
	}
}

// matchesAny reads the operations, groups and resources of admission rules. Selectors and conditions
// are not read, so a request may match here that the server would let by.
func (r *request) matchesAny(admissionRules []object.Map, operation Operation) bool {
	fits := func(pattern, value string) bool { return pattern == "*" || pattern == value }
	return slices.ContainsFunc(admissionRules, func(rule object.Map) bool {
		lists := func(name, value string) bool {
			return slices.ContainsFunc(rule.Strings(name), func(pattern string) bool { return fits(pattern, value) })
		}
		return lists("operations", string(operation)) && lists("apiGroups", r.key.Group) &&
			slices.ContainsFunc(rule.Strings("resources"), func(pattern string) bool {
				resource, subresource, _ := strings.Cut(pattern, "/")
				return fits(resource, r.kind.Resource) && fits(subresource, r.subresource)
			})
	})
}
