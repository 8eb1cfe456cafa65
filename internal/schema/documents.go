package schema

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubeapply/kubeapply/internal/object"
)

// The limits on OpenAPI documents. A server's largest, that of the core group, is about 2 MiB.
const (
	MaxDocumentBytes = 32 << 20
	// maxDocumentValues bounds the memory that decoding takes, which tiny values would blow up.
	maxDocumentValues = 2_000_000
	maxDefinitions    = 50_000
)

// Documents is what a server's OpenAPI v3 documents say.
type Documents struct {
	// Minor is the Kubernetes release that they state, 34 for 1.34, or 0.
	Minor int
	// Definitions are by [ShortName], and have passed [Check].
	Definitions map[string]object.Map
	// Resources lack what only discovery knows; see [Resource.Discovered].
	Resources []Resource
	// Custom tells the kinds that a CustomResourceDefinition made.
	Custom map[runtimeschema.GroupVersionKind]bool
}

// ReadDocuments reads JSON as served under /openapi/v3. Where two documents define one name or one
// kind, the later wins. The error is a [*object.FieldError].
func ReadDocuments(docs ...[]byte) (*Documents, error) {
	all := &Documents{Definitions: map[string]object.Map{}, Custom: map[runtimeschema.GroupVersionKind]bool{}}
	resources := map[runtimeschema.GroupVersionKind]Resource{}
	for i, data := range docs {
		doc, failure := parseDocument(data)
		if failure == nil {
			failure = addDefinitions(all.Definitions, doc.Map("components", "schemas"))
		}
		if failure != nil {
			failure.Object = fmt.Sprintf("OpenAPI document %d", i+1)
			return nil, failure
		}
		for _, r := range documentResources(doc) {
			resources[r.GVK] = r
		}
		if v, err := version.ParseGeneric(doc.String("info", "version")); err == nil && v.Major() == 1 && doc.String("info", "title") == "Kubernetes" {
			all.Minor = int(v.Minor())
		}
		maps.Copy(all.Custom, customKinds(doc))
	}
	all.Resources = slices.SortedFunc(maps.Values(resources), func(a, b Resource) int { return cmp.Compare(a.GVK.String(), b.GVK.String()) })
	for _, r := range all.Resources {
		if root := all.Definitions[r.TypeName]; !all.Custom[r.GVK] && shapeOf(root) != Struct {
			return nil, fault(".components.schemas."+r.TypeName, "the schema of the kind %s must be an object", r.GVK.Kind)
		}
	}
	return all, nil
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
