package advice

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation/path"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/openapi"
)

// LookUp is kubectl's REST mapper. That also knows each kind in lower case, and a core kind without
// an apiVersion; it is the server that refuses those.
func LookUp(catalog *openapi.Catalog, gvk schema.GroupVersionKind) (*openapi.Kind, error) {
	kind, err := catalog.Kind(gvk)
	if err == nil {
		return kind, nil
	}
	gvk.Version = cmp.Or(gvk.Version, "v1")
	for _, served := range catalog.Kinds() {
		if served.GroupVersion() == gvk.GroupVersion() && (gvk.Kind == served.Kind || gvk.Kind == strings.ToLower(served.Kind)) {
			return catalog.Kind(served)
		}
	}
	return nil, err
}

// CheckAddress returns an error unless the key can be part of a URL.
func CheckAddress(key types.NamespacedName) error {
	if key.Name == "" {
		return BadField(".metadata.name", "is missing: add a name, or use create for an object with a generateName")
	}
	return errors.Join(CheckSegment(".metadata.name", key.Name), CheckSegment(".metadata.namespace", key.Namespace))
}

// CheckSegment returns an error about a field unless its value can be one step of a URL.
func CheckSegment(field, value string) error {
	if problems := path.IsValidPathSegmentName(value); len(problems) > 0 {
		return BadField(field, "%s", problems[0])
	}
	return nil
}

// BadField returns the error for a field of the object that [Error] goes on to name.
func BadField(path, format string, args ...any) error {
	return &openapi.FieldError{Path: path, Problem: fmt.Sprintf(format, args...)}
}
