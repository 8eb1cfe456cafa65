package main

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/schema"
)

var (
	// A server turns on its stable API versions, and no new alpha or beta one.
	stableVersion  = regexp.MustCompile(`^v\d+$`)
	subresourceTag = regexp.MustCompile(`(?m)^\+genclient:method=.*subresource=(\w+)`)
)

// resources says what the release serves by default, going by the tags from which client-go is
// generated. Those tell neither every subresource nor what only discovery does, so known adds them.
func (s *source) resources(known []schema.Resource) []schema.Resource {
	var resources []schema.Resource
	for _, name := range slices.Sorted(maps.Keys(s.structs)) {
		r, served := s.tagged(name)
		if at := slices.IndexFunc(known, func(k schema.Resource) bool { return k.GVK.Group == r.GVK.Group }); at >= 0 {
			r.Priority = known[at].Priority
		}
		if at := slices.IndexFunc(known, func(k schema.Resource) bool { return k.TypeName == name }); at >= 0 {
			r, served = r.Discovered(known[at]), true
			r.Subresources = append(r.Subresources, known[at].Subresources...)
		}
		if served {
			slices.Sort(r.Subresources)
			r.Subresources = slices.Compact(r.Subresources)
			resources = append(resources, r)
		}
	}
	return resources
}

func (s *source) tagged(name string) (r schema.Resource, served bool) {
	st := s.structs[name]
	has := func(tag string) bool { return slices.Contains(strings.Fields(st.comments), tag) }
	r.GVK = runtimeschema.GroupVersionKind{Group: s.groups[st.importPath], Version: path.Base(st.importPath), Kind: strings.TrimPrefix(path.Ext(name), ".")}
	plural, singular := meta.UnsafeGuessKindToResource(r.GVK)
	r.Plural, r.Singular, r.TypeName, r.Namespaced = plural.Resource, singular.Resource, name, !has("+genclient:nonNamespaced")

	for _, match := range subresourceTag.FindAllStringSubmatch(st.comments, -1) {
		r.Subresources = append(r.Subresources, match[1])
	}
	if status, _ := s.find(name, "status"); status != nil && has("+genclient") && !has("+genclient:noStatus") && !has("+genclient:onlyVerbs=create") {
		r.Subresources = append(r.Subresources, "status")
	}
	return r, has("+genclient") && !has("+genclient:noVerbs") && stableVersion.MatchString(r.GVK.Version)
}
