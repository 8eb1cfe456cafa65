package discovery

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Plain returns the document at a path such as "apis/apps", or nil. host is the server's address.
func (gs Groups) Plain(path, host string) runtime.Object {
	switch path {
	case "api":
		return gs.Under(path).coreVersions(host)
	case "apis":
		list := &metav1.APIGroupList{TypeMeta: plainType("APIGroupList"), Groups: []metav1.APIGroup{}}
		for _, g := range gs.Under(path) {
			list.Groups = append(list.Groups, g.plain())
		}
		return list
	}
	for _, g := range gs {
		if path == "apis/"+g.Name {
			group := g.plain()
			group.TypeMeta = plainType("APIGroup")
			return &group
		}
		for _, v := range g.Versions {
			if path == v.Path() {
				return v.plain()
			}
		}
	}
	return nil
}

func plainType(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }

func (gs Groups) coreVersions(host string) *metav1.APIVersions {
	core := &metav1.APIVersions{
		TypeMeta:                   metav1.TypeMeta{Kind: "APIVersions"},
		Versions:                   []string{},
		ServerAddressByClientCIDRs: []metav1.ServerAddressByClientCIDR{{ClientCIDR: "0.0.0.0/0", ServerAddress: host}},
	}
	for _, g := range gs {
		for _, v := range g.Versions {
			core.Versions = append(core.Versions, v.Version)
		}
	}
	return core
}

func (g Group) plain() metav1.APIGroup {
	group := metav1.APIGroup{Name: g.Name}
	for _, v := range g.Versions {
		group.Versions = append(group.Versions, metav1.GroupVersionForDiscovery{GroupVersion: v.String(), Version: v.Version})
	}
	group.PreferredVersion = group.Versions[0]
	return group
}

func (v Version) plain() *metav1.APIResourceList {
	list := &metav1.APIResourceList{TypeMeta: plainType("APIResourceList"), GroupVersion: v.String()}
	for _, r := range v.Resources {
		list.APIResources = append(list.APIResources, metav1.APIResource{
			Name: r.Plural, SingularName: r.Singular, Namespaced: r.Namespaced, Kind: r.GVK.Kind,
			Verbs: Verbs(r), ShortNames: r.ShortNames, Categories: r.Categories,
		})
		for _, sub := range Subresources(r) {
			item := metav1.APIResource{Name: r.Plural + "/" + sub.Name, Namespaced: r.Namespaced, Kind: sub.GVK.Kind, Verbs: sub.Verbs}
			if sub.GVK.GroupVersion() != v.GroupVersion {
				item.Group, item.Version = sub.GVK.Group, sub.GVK.Version
			}
			list.APIResources = append(list.APIResources, item)
		}
	}
	return list
}
