package rules

import (
	pathvalidation "k8s.io/apimachinery/pkg/api/validation/path"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
)

const rbacGroup = "rbac.authorization.k8s.io"

// rbac holds roles and their bindings.
func rbac() group {
	// A name is not checked as a prefix, since a suffix cannot mend it.
	name := func(name string, _ bool) []string { return pathvalidation.IsValidPathSegmentName(name) }
	role := &Kind{Name: name, CreateOnUpdate: true, Validate: validateRole}
	binding := &Kind{Name: name, CreateOnUpdate: true, Validate: validateRoleBinding}
	return group{
		kinds: map[runtimeschema.GroupKind]*Kind{
			{Group: rbacGroup, Kind: "Role"}: role, {Group: rbacGroup, Kind: "ClusterRole"}: role,
			{Group: rbacGroup, Kind: "RoleBinding"}: binding, {Group: rbacGroup, Kind: "ClusterRoleBinding"}: binding,
		},
		staticDefaults:  map[string]fields{"rbac.v1.RoleRef": {"apiGroup": rbacGroup}},
		derivedDefaults: map[string]func(object.Map){"rbac.v1.Subject": defaultSubjectGroup},
	}
}

func defaultSubjectGroup(subject object.Map) {
	if kind := subject.String("kind"); kind == "User" || kind == "Group" {
		fillMissing(subject, fields{"apiGroup": rbacGroup})
	}
}

func validateRole(w *Write, obj node) {
	obj.each("rules", func(rule node) {
		rule.at("verbs").need()
		switch urls := rule.at("nonResourceURLs"); {
		case urls.zero():
			if groups := rule.at("apiGroups"); groups.zero() {
				groups.required(`for the core group, write [""]`)
			}
			rule.at("resources").need()
		case w.Kind.Namespaced:
			urls.invalid("needs a ClusterRole")
		case rule.has("apiGroups") || rule.has("resources") || rule.has("resourceNames"):
			urls.invalid("needs a rule of its own, without apiGroups or resources")
		}
	})
	obj.ifSet("aggregationRule", func(aggregation node) {
		aggregation.at("clusterRoleSelectors").need()
		aggregation.each("clusterRoleSelectors", func(selector node) {
			if !selector.passes(node.labelSelector) {
				selector.grandfathered("selector", func() { selector.invalid("cannot select any role") })
			}
		})
	})
}

func validateRoleBinding(w *Write, obj node) {
	role := obj.at("roleRef")
	role.at("apiGroup").oneOf(rbacGroup)
	if w.Kind.Namespaced {
		role.at("kind").oneOf("ClusterRole", "Role")
	} else {
		role.at("kind").oneOf("ClusterRole")
	}
	role.at("name").needValid(node.pathSegment)
	obj.keepFixed(w.Old, "roleRef")
	obj.each("subjects", func(subject node) {
		named := subject.at("name").need()
		subject.at("kind").oneOf("Group", "ServiceAccount", "User")
		switch subject.str("kind") {
		case "User", "Group":
			subject.at("apiGroup").oneOf(rbacGroup)
		case "ServiceAccount":
			if subject.at("apiGroup").oneOf(""); named {
				subject.at("name").dnsSubdomain()
			}
			if !w.Kind.Namespaced && !subject.has("namespace") {
				subject.at("namespace").required("a ClusterRoleBinding has no namespace to lend to a ServiceAccount")
			}
		}
	})
}
