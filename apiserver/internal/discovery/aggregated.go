package discovery

import (
	"github.com/munnerz/goautoneg"
	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/schema"
)

const aggregatedKind = "APIGroupDiscoveryList"

// AggregatedType is the content type by which a client knows the aggregated form.
const AggregatedType = runtime.ContentTypeJSON + ";g=" + apidiscoveryv2.GroupName + ";v=v2;as=" + aggregatedKind

// WantsAggregated reports whether an Accept header takes the aggregated form, as JSON.
func WantsAggregated(accept string) bool {
	for _, clause := range goautoneg.ParseAccept(accept) {
		if clause.SubType == "json" && clause.Params["g"] == apidiscoveryv2.GroupName && clause.Params["v"] == "v2" && clause.Params["as"] == aggregatedKind {
			return true
		}
	}
	return false
}

// Aggregated returns all the groups' resources in one document.
func (gs Groups) Aggregated() *apidiscoveryv2.APIGroupDiscoveryList {
	list := &apidiscoveryv2.APIGroupDiscoveryList{
		TypeMeta: metav1.TypeMeta{APIVersion: apidiscoveryv2.SchemeGroupVersion.String(), Kind: aggregatedKind},
		Items:    make([]apidiscoveryv2.APIGroupDiscovery, len(gs)),
	}
	for i, g := range gs {
		list.Items[i].Name = g.Name
		for _, v := range g.Versions {
			version := apidiscoveryv2.APIVersionDiscovery{Version: v.Version, Freshness: apidiscoveryv2.DiscoveryFreshnessCurrent}
			for _, r := range v.Resources {
				version.Resources = append(version.Resources, aggregated(r))
			}
			list.Items[i].Versions = append(list.Items[i].Versions, version)
		}
	}
	return list
}

func aggregated(r *schema.Resource) apidiscoveryv2.APIResourceDiscovery {
	// A built-in resource names only a foreign group and version, and a custom one always its own.
	responseKind := func(gvk runtimeschema.GroupVersionKind) *metav1.GroupVersionKind {
		if r.TypeName != "" && gvk.GroupVersion() == r.GVK.GroupVersion() {
			return &metav1.GroupVersionKind{Kind: gvk.Kind}
		}
		return (*metav1.GroupVersionKind)(&gvk)
	}
	item := apidiscoveryv2.APIResourceDiscovery{
		Resource: r.Plural, SingularResource: r.Singular, ResponseKind: responseKind(r.GVK), Scope: apidiscoveryv2.ScopeCluster,
		Verbs: Verbs(r), ShortNames: r.ShortNames, Categories: r.Categories,
	}
	if r.Namespaced {
		item.Scope = apidiscoveryv2.ScopeNamespace
	}
	for _, sub := range Subresources(r) {
		item.Subresources = append(item.Subresources, apidiscoveryv2.APISubresourceDiscovery{Subresource: sub.Name, ResponseKind: responseKind(sub.GVK), Verbs: sub.Verbs})
	}
	return item
}
