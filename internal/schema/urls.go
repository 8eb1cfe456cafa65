package schema

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/object"
)

// ExtGVK is the OpenAPI extension that ties a schema or an operation to its kind.
const ExtGVK = "x-kubernetes-group-version-kind"

// customKinds tells custom resources as kubectl does: they take patches, but no strategic one.
func customKinds(doc object.Map) map[runtimeschema.GroupVersionKind]bool {
	custom := map[runtimeschema.GroupVersionKind]bool{}
	for _, path := range slices.Sorted(maps.Keys(doc.Map("paths"))) {
		patch := doc.Map("paths", path, "patch")
		if content := patch.Map("requestBody", "content"); content != nil && strings.HasSuffix(path, "/{name}") {
			custom[readGVK(patch.Map(ExtGVK))] = !content.Has(string(types.StrategicMergePatchType))
		}
	}
	return custom
}

// documentResources finds scope, plural and subresources in a document's URL paths.
func documentResources(doc object.Map) []Resource {
	typeNames := kindTypes(doc.Map("components", "schemas"))
	found := map[runtimeschema.GroupVersionResource]Resource{}
	for _, path := range slices.Sorted(maps.Keys(doc.Map("paths"))) {
		gvr, namespaced, subresource := parseURL(path)
		r := found[gvr]
		r.Namespaced = r.Namespaced || namespaced
		if subresource == "" {
			r.GVK = cmp.Or(r.GVK, operationKind(doc.Map("paths", path)))
		} else if !slices.Contains(r.Subresources, subresource) {
			r.Subresources = append(r.Subresources, subresource)
		}
		found[gvr] = r
	}
	var resources []Resource
	for gvr, r := range found {
		r.Plural, r.Singular, r.TypeName = gvr.Resource, strings.ToLower(r.GVK.Kind), typeNames[r.GVK]
		if r.Plural != "" && r.TypeName != "" && r.GVK.GroupVersion() == gvr.GroupVersion() {
			resources = append(resources, r)
		}
	}
	slices.SortFunc(resources, func(a, b Resource) int { return cmp.Compare(a.Plural, b.Plural) })
	return resources
}

// parseURL reads /apis/GROUP/VERSION[/namespaces/{namespace}]/PLURAL[/{name}[/SUBRESOURCE]]. For
// any other path, a watch included, gvr is zero.
func parseURL(path string) (gvr runtimeschema.GroupVersionResource, namespaced bool, subresource string) {
	if rest, isCore := strings.CutPrefix(path, "/api/"); isCore {
		path = "/apis//" + rest
	}
	steps := strings.Split(path, "/")
	if len(steps) < 5 || steps[1] != "apis" {
		return gvr, false, ""
	}
	group, version, steps := steps[2], steps[3], steps[4:]
	if namespaced = len(steps) > 2 && steps[1] == "{namespace}"; namespaced {
		steps = steps[2:]
	}
	if len(steps) > 1 && steps[1] != "{name}" {
		return gvr, false, ""
	}
	if len(steps) > 2 {
		subresource = steps[2]
	}
	return runtimeschema.GroupVersionResource{Group: group, Version: version, Resource: steps[0]}, namespaced, subresource
}

func operationKind(operations object.Map) runtimeschema.GroupVersionKind {
	for _, method := range [...]string{"post", "get", "put", "patch"} {
		if gvk := operations.Map(method, ExtGVK); gvk != nil {
			return readGVK(gvk)
		}
	}
	return runtimeschema.GroupVersionKind{}
}

func kindTypes(schemas object.Map) map[runtimeschema.GroupVersionKind]string {
	names := map[runtimeschema.GroupVersionKind]string{}
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		for _, item := range schemas.Maps(name, ExtGVK) {
			if gvk := readGVK(item); gvk.Kind != "" && gvk.Version != "" {
				names[gvk] = ShortName(name)
			}
		}
	}
	return names
}

func readGVK(m object.Map) runtimeschema.GroupVersionKind {
	return runtimeschema.GroupVersionKind{Group: m.String("group"), Version: m.String("version"), Kind: m.String("kind")}
}
