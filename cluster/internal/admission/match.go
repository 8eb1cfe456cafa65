package admission

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/cluster/internal/rules"
	"github.com/kubeapply/kubeapply/internal/object"
)

const namespaceNameLabel = "kubernetes.io/metadata.name"

// criteria say which requests a policy, a binding or a webhook is for, apart from match conditions.
type criteria struct {
	rules, excluded []resourceRule
	// anyResource is for a binding without rules.
	anyResource bool
	// exact keeps a rule from matching the other versions of a resource.
	exact               bool
	namespaces, objects selector
}

type resourceRule struct {
	operations, groups, versions, resources, names []string
	scope                                          string
}

func criteriaOf(holder object.Map, rulesField string) criteria {
	rulesAt := func(field string) (rules []resourceRule) {
		for _, rule := range holder.Maps(field) {
			rules = append(rules, resourceRule{
				operations: rule.Strings("operations"), groups: rule.Strings("apiGroups"), versions: rule.Strings("apiVersions"),
				resources: rule.Strings("resources"), names: rule.Strings("resourceNames"), scope: rule.String("scope"),
			})
		}
		return rules
	}
	return criteria{
		rules: rulesAt(rulesField), excluded: rulesAt("excludeResourceRules"), exact: holder.String("matchPolicy") == "Exact",
		namespaces: selectorOf(holder.Map("namespaceSelector")), objects: selectorOf(holder.Map("objectSelector")),
	}
}

// selector is a LabelSelector. A missing one selects everything, as its default does.
type selector struct {
	labels.Selector
	// unreadable says why a selector in a dump could not be parsed. It then selects everything.
	unreadable []string
}

func selectorOf(content object.Map) selector {
	parsed, err := rules.ParseSelector(content)
	if err != nil {
		return selector{labels.Everything(), []string{fmt.Sprintf("its selector cannot be read (%v)", err)}}
	}
	return selector{Selector: parsed}
}

func (s selector) selects(obj object.Map) bool {
	return obj != nil && (s.Empty() || s.Matches(labels.Set(obj.StringMap("metadata", "labels"))))
}

// match is how a request meets some criteria.
type match struct {
	// version is the one that the rule names, at which expressions and webhooks see the object.
	version runtimeschema.GroupVersion
	// doubts say why the request may not match after all.
	doubts []string
}

func (r *Request) match(c criteria) (match, bool) {
	version, found := r.Kind.GVK.GroupVersion(), c.anyResource
	if !found {
		version, found = r.matchRules(c.rules, c.exact)
	}
	if !found || !c.objects.selects(r.Object) && !c.objects.selects(r.Old) {
		return match{}, false
	}
	if _, isExcluded := r.matchRules(c.excluded, c.exact); isExcluded {
		return match{}, false
	}
	doubts, found := r.matchNamespace(c.namespaces)
	return match{version, slices.Concat(doubts, c.namespaces.unreadable, c.objects.unreadable)}, found
}

// matchRules prefers the request's own version, and then the earliest rule.
func (r *Request) matchRules(rules []resourceRule, exact bool) (runtimeschema.GroupVersion, bool) {
	own := r.Kind.GVK.GroupVersion()
	if slices.ContainsFunc(rules, func(rule resourceRule) bool { return rule.covers(r) && rule.lists(own) }) {
		return own, true
	}
	for _, rule := range rules {
		if exact || !rule.covers(r) {
			continue
		}
		for _, version := range r.equivalentVersions() {
			if rule.lists(version) {
				return version, true
			}
		}
	}
	return own, false
}

// covers reads all of the rule but its groups and versions.
func (rule resourceRule) covers(r *Request) bool {
	if rule.scope == "Cluster" && r.Kind.Namespaced || rule.scope == "Namespaced" && !r.Kind.Namespaced {
		return false
	}
	return includes(rule.operations, string(r.Operation)) &&
		(len(rule.names) == 0 || slices.Contains(rule.names, r.ID.Name)) &&
		slices.ContainsFunc(rule.resources, func(pattern string) bool {
			resource, subresource, _ := strings.Cut(pattern, "/")
			return fits(resource, r.Kind.Resource) && fits(subresource, r.Subresource)
		})
}

func (rule resourceRule) lists(version runtimeschema.GroupVersion) bool {
	return includes(rule.groups, version.Group) && includes(rule.versions, version.Version)
}

func fits(pattern, value string) bool { return pattern == "*" || pattern == value }

func includes(patterns []string, value string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return fits(pattern, value) })
}

// equivalentVersions lists the versions that show the same stored objects as the request's.
func (r *Request) equivalentVersions() (versions []runtimeschema.GroupVersion) {
	custom := r.Kind.Custom
	if custom == nil && r.ID.Kind == "Event" {
		return []runtimeschema.GroupVersion{{Version: "v1"}, {Group: "events.k8s.io", Version: "v1"}}
	}
	names := r.Catalog.Versions(r.ID.GroupKind)
	if custom != nil && custom.VersionNames != nil {
		names = custom.VersionNames // those that are not served too
	}
	for _, name := range names {
		if custom == nil || r.Subresource == "" || custom.Version(name).HasSubresource(r.Subresource) {
			versions = append(versions, runtimeschema.GroupVersion{Group: r.ID.Group, Version: name})
		}
	}
	return versions
}

// matchNamespace lets every cluster-wide object through, but a Namespace.
func (r *Request) matchNamespace(s selector) (doubts []string, found bool) {
	name := r.namespaceName()
	if name == "" || s.Empty() {
		return nil, true
	}
	if r.writes(namespaceKind) {
		return nil, s.selects(r.Object)
	}
	if namespace, presence := r.Get(namespaceKind, "", name); presence == Present {
		known := namespace.StringMap("metadata", "labels")
		known[namespaceNameLabel] = name // a dump that was written by hand may lack it
		return nil, s.Matches(labels.Set(known))
	}
	requirements, _ := s.Requirements()
	for _, requirement := range requirements {
		if requirement.Key() != namespaceNameLabel {
			doubts = []string{fmt.Sprintf("it selects by the labels of Namespace %s, which %s lacks", name, r.Seen())}
		} else if !requirement.Matches(labels.Set{namespaceNameLabel: name}) {
			return nil, false
		}
	}
	return doubts, true
}

// namespaceName is the namespace in the request's URL, which for a Namespace is its own name.
func (r *Request) namespaceName() string {
	if r.ID.GroupKind == namespaceKind.GroupKind() {
		return r.ID.Name
	}
	return r.ID.Namespace
}
