package schema

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeapply/kubeapply/internal/object"
)

// The limits on OpenAPI documents. A server's largest, that of the core group, is about 2 MiB.
const (
	MaxDocumentBytes = 32 << 20
	// maxDocumentValues bounds the memory that decoding takes, which tiny values would blow up.
	maxDocumentValues = 2_000_000
	maxDefinitions    = 50_000
)

const extGVK = "x-kubernetes-group-version-kind"

// Documents is what a server's OpenAPI v3 documents say.
type Documents struct {
	// Definitions are by [ShortName], and have passed [Check].
	Definitions map[string]object.Map
	// Resources have no short names: only discovery knows them.
	Resources []Resource
}

// ReadDocuments reads JSON as served under /openapi/v3. Where two documents define one name or one
// kind, the later wins. The error is a [*object.FieldError].
func ReadDocuments(docs ...[]byte) (*Documents, error) {
	definitions := map[string]object.Map{}
	resources := map[runtimeschema.GroupVersionKind]Resource{}
	for i, data := range docs {
		doc, failure := parseDocument(data)
		if failure == nil {
			failure = addDefinitions(definitions, doc.Map("components", "schemas"))
		}
		if failure != nil {
			failure.Object = fmt.Sprintf("OpenAPI document %d", i+1)
			return nil, failure
		}
		for _, r := range documentResources(doc) {
			resources[r.GVK] = r
		}
	}
	return &Documents{Definitions: definitions, Resources: slices.SortedFunc(maps.Values(resources), func(a, b Resource) int {
		return cmp.Compare(a.GVK.String(), b.GVK.String())
	})}, nil
}

func parseDocument(data []byte) (object.Map, *object.FieldError) {
	if len(data) > MaxDocumentBytes {
		return nil, fault("", "is larger than the limit of %d MiB", MaxDocumentBytes>>20)
	}
	if countValues(data) > maxDocumentValues {
		return nil, fault("", "holds more than the limit of %d values", maxDocumentValues)
	}
	value, err := object.ParseJSON(data)
	if err != nil {
		return nil, fault("", "is not JSON: %v", err)
	}
	switch doc := object.AsMap(value); {
	case strings.HasPrefix(doc.String("openapi"), "3."):
		return doc, nil
	case doc.Has("swagger"):
		return nil, fault("", "is OpenAPI v2, which lacks defaults; fetch each document that /openapi/v3 lists")
	case doc.Has("paths"):
		return nil, fault("", "looks like the index at /openapi/v3; fetch each document that it lists, such as /openapi/v3/apis/apps/v1")
	default:
		return nil, fault(".openapi", "is not an OpenAPI v3 document, such as /openapi/v3/apis/apps/v1 serves")
	}
}

// countValues counts the commas and opening brackets outside strings.
func countValues(data []byte) int {
	count, inString := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == ',' || c == '{' || c == '['):
			count++
		}
	}
	return count
}

func addDefinitions(all map[string]object.Map, schemas object.Map) *object.FieldError {
	names := slices.Sorted(maps.Keys(schemas))
	for _, name := range names {
		all[ShortName(name)] = schemas.Map(name)
	}
	if len(all) > maxDefinitions {
		return fault(".components.schemas", "makes more than the limit of %d schemas", maxDefinitions)
	}
	defined := func(name string) bool { return all[name] != nil }
	for _, name := range names {
		if failure := Check(schemas[name], defined); failure != nil {
			failure.Path = ".components.schemas." + name + failure.Path
			return failure
		}
	}
	return nil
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
		if gvk := operations.Map(method, extGVK); gvk != nil {
			return readGVK(gvk)
		}
	}
	return runtimeschema.GroupVersionKind{}
}

func kindTypes(schemas object.Map) map[runtimeschema.GroupVersionKind]string {
	names := map[runtimeschema.GroupVersionKind]string{}
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		for _, item := range schemas.Maps(name, extGVK) {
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
