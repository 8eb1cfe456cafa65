// Package discovery lists a catalog's resources in the forms that clients ask a server for.
package discovery

import (
	"cmp"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kubeapply/kubeapply/internal/schema"
)

// Groups are in the server's order, which decides what a name means when two groups have it.
type Groups []Group

// Group has its preferred version first.
type Group struct {
	Name     string
	Versions []Version
	priority int
}

// Version is one version of a group, with its resources sorted by name.
type Version struct {
	runtimeschema.GroupVersion
	Resources []*schema.Resource
}

// Of sorts resources into their groups.
func Of(resources []*schema.Resource) Groups {
	var groups Groups
	for _, r := range slices.SortedFunc(slices.Values(resources), compareResources) {
		if len(groups) == 0 || groups[len(groups)-1].Name != r.GVK.Group {
			groups = append(groups, Group{Name: r.GVK.Group})
		}
		groups[len(groups)-1].add(r)
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(b.priority, a.priority) })
	return groups
}

func compareResources(a, b *schema.Resource) int {
	return cmp.Or(cmp.Compare(a.GVK.Group, b.GVK.Group), version.CompareKubeAwareVersionStrings(b.GVK.Version, a.GVK.Version), cmp.Compare(a.Plural, b.Plural))
}

func (g *Group) add(r *schema.Resource) {
	if len(g.Versions) == 0 || g.Versions[len(g.Versions)-1].Version != r.GVK.Version {
		g.Versions = append(g.Versions, Version{GroupVersion: r.GVK.GroupVersion()})
	}
	last := &g.Versions[len(g.Versions)-1]
	last.Resources = append(last.Resources, r)
	g.priority = max(g.priority, r.Priority)
}

// Under returns the groups under a root: the core group for "api", and all others for "apis".
func (gs Groups) Under(root string) Groups {
	return slices.DeleteFunc(slices.Clone(gs), func(g Group) bool { return (g.Name == "") != (root == "api") })
}

// Path is where the version is served, as in "api/v1" and "apis/apps/v1".
func (v Version) Path() string {
	if v.Group == "" {
		return "api/" + v.Version
	}
	return "apis/" + v.String()
}

// Verbs returns what a resource takes.
func Verbs(r *schema.Resource) []string {
	if r.Verbs == nil {
		return schema.AllVerbs()
	}
	return r.Verbs
}

// Subresources also has those that lead to a node. A request for one learns that it is not served.
func Subresources(r *schema.Resource) []schema.Subresource {
	kind := r.Kind(nil, 0)
	subresources := make([]schema.Subresource, len(r.Subresources))
	for i, name := range r.Subresources {
		var served bool
		if subresources[i], served = kind.Subresource(name); !served {
			subresources[i] = unserved(r.GVK, name)
		}
	}
	return subresources
}

func unserved(parent runtimeschema.GroupVersionKind, name string) schema.Subresource {
	options := func(of string) runtimeschema.GroupVersionKind {
		return parent.GroupVersion().WithKind(parent.Kind + of + "Options")
	}
	switch name {
	case "proxy":
		return schema.Subresource{Name: name, GVK: options("Proxy"), Verbs: []string{"create", "delete", "get", "patch", "update"}}
	case "portforward":
		return schema.Subresource{Name: name, GVK: options("PortForward"), Verbs: []string{"create", "get"}}
	case "attach", "exec":
		return schema.Subresource{Name: name, GVK: options(strings.ToUpper(name[:1]) + name[1:]), Verbs: []string{"create", "get"}}
	default:
		return schema.Subresource{Name: name, GVK: parent, Verbs: []string{"get"}}
	}
}
