package apiserver

import (
	"cmp"
	"mime"
	"net/http"
	"slices"
	"strings"
	"sync"
	"unicode"

	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/openapi"
)

// readURL reads /api/v1/... or /apis/GROUP/VERSION/..., which go on as
// [watch/][namespaces/NAMESPACE/]RESOURCE[/NAME[/SUBRESOURCE]]. Any other path leaves Resource empty.
func (r *request) readURL() {
	r.Path, r.Verb, r.Header = r.http.URL.Path, inside.Verb(strings.ToLower(r.http.Method)), r.http.Header
	parts := strings.Split(strings.Trim(r.Path, "/"), "/")
	switch {
	case slices.Contains(parts, ""):
		return
	case parts[0] == "api" && len(parts) > 2:
		r.Resource.Version, parts = parts[1], parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		r.Resource.Group, r.Resource.Version, parts = parts[1], parts[2], parts[3:]
	default:
		return
	}
	watchPath := parts[0] == "watch" && len(parts) > 1
	if watchPath {
		parts = parts[1:]
	}
	if parts[0] == "namespaces" && len(parts) > 2 && parts[2] != "status" && parts[2] != "finalize" {
		r.Namespace, parts = parts[1], parts[2:]
	}
	r.Resource.Resource = parts[0]
	if len(parts) > 1 {
		r.Name, r.Subresource = parts[1], strings.Join(parts[2:], "/")
	}

	query := r.http.URL.Query()
	r.Query = query
	r.LabelSelector, r.FieldSelector, r.DryRun = query.Get("labelSelector"), query.Get("fieldSelector"), query.Has("dryRun")
	r.Manager = cmp.Or(query.Get("fieldManager"), managerOf(r.http.UserAgent()))
	r.ContentType = mediaTypeOf(r.http.Header.Get("Content-Type"))
	var watchParameter bool
	values := query["watch"]
	_ = runtime.Convert_Slice_string_To_bool(&values, &watchParameter, nil) // it takes any text
	r.Verb = r.verb(watchPath, watchParameter)
}

// verb is empty if the method does not go with the URL.
func (r *request) verb(watchPath, watchParameter bool) inside.Verb {
	switch method, named := r.http.Method, r.Name != ""; {
	case watchPath && (method != http.MethodGet || r.Subresource != ""):
		return ""
	case watchPath, method == http.MethodGet && !named && watchParameter:
		return inside.Watch
	case method == http.MethodGet && named:
		return inside.Get
	case method == http.MethodGet:
		return inside.List
	case method == http.MethodPost && named == (r.Subresource != ""):
		return inside.Create
	case method == http.MethodPut && named:
		return inside.Update
	case method == http.MethodPatch && named && r.ContentType == string(types.ApplyPatchType):
		return inside.Apply
	case method == http.MethodPatch && named:
		return inside.Patch
	case method == http.MethodDelete && !named:
		return inside.DeleteCollection
	case method == http.MethodDelete && r.Subresource == "":
		return inside.Delete
	default:
		return ""
	}
}

// mediaTypeOf drops the parameters. What cannot be parsed is kept, to be refused by name.
func mediaTypeOf(header string) string {
	mediaType, _, _ := mime.ParseMediaType(header)
	return cmp.Or(mediaType, header)
}

// managerOf names the manager of a write that names none: the program in its User-Agent.
func managerOf(userAgent string) string {
	program, _, _ := strings.Cut(userAgent, "/")
	printable := strings.Map(func(c rune) rune {
		if unicode.IsPrint(c) {
			return c
		}
		return -1
	}, program)
	return cmp.Or(strings.ToValidUTF8(printable[:min(len(printable), metav1validation.FieldManagerMaxLength)], ""), "unknown")
}

func (r *request) key() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}

// subresources is Subresource as the cluster's methods take it.
func (r *request) subresources() []string {
	if r.Subresource == "" {
		return nil
	}
	return []string{r.Subresource}
}

// findKind follows the URL to a kind.
func (h *handler) findKind(r *request) error {
	catalog, err := h.cluster.Catalog(r.ctx)
	if err != nil {
		return err
	}
	if r.kind, err = h.kinds.find(catalog, r.Resource); err != nil {
		return err
	}
	r.Kind = r.kind.GVK
	switch inNamespace := r.Namespace != ""; {
	case inNamespace == r.kind.Namespaced:
		return nil
	case inNamespace || r.http.Method != http.MethodPost && r.Name != "":
		return errNoSuchPath()
	case r.Verb == inside.List || r.Verb == inside.Watch:
		return nil
	default:
		return errMethod()
	}
}

// kindFinder remembers the kind of each resource in the latest catalog.
type kindFinder struct {
	mu      sync.Mutex
	catalog *openapi.Catalog
	served  map[runtimeschema.GroupVersionResource]runtimeschema.GroupVersionKind
}

// find fails for a resource that is not served, and for one whose schema a real cluster withholds.
func (f *kindFinder) find(catalog *openapi.Catalog, resource runtimeschema.GroupVersionResource) (*schema.Kind, error) {
	gvk, served := f.kindAt(catalog, resource)
	if !served {
		return nil, errNoSuchPath()
	}
	kind, err := catalog.Kind(gvk)
	return schema.Of(kind), err
}

func (f *kindFinder) kindAt(catalog *openapi.Catalog, resource runtimeschema.GroupVersionResource) (runtimeschema.GroupVersionKind, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.catalog != catalog {
		f.catalog, f.served = catalog, map[runtimeschema.GroupVersionResource]runtimeschema.GroupVersionKind{}
		for _, r := range slices.Backward(listings(catalog)) { // the first of a name stays
			f.served[r.GVK.GroupVersion().WithResource(r.Plural)] = r.GVK
		}
	}
	gvk, served := f.served[resource]
	return gvk, served
}
