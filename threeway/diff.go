package threeway

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/patch"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/openapi"
)

// Patch is the content type and the body of a PATCH request. Data may hold a Secret's values.
type Patch struct {
	Type types.PatchType
	Data []byte
}

// Empty reports whether the patch is {}, which kubectl does not send: the object is "unchanged".
func (p Patch) Empty() bool { return len(p.Data) == 0 || string(p.Data) == "{}" }

// Options changes what [Diff] and [DiffFrom] do. The zero value does what kubectl does.
type Options struct {
	// NoOverwrite is kubectl's --overwrite=false: it is an error to change a field that someone
	// changed since the last apply. As in kubectl, it has no effect on a custom resource, a
	// CustomResourceDefinition or an APIService.
	NoOverwrite bool
}

// Diff returns the patch that kubectl apply would send to turn live into desired: a strategic merge
// patch for a built-in kind, and a JSON merge patch for a custom resource. The patch also sets the
// last-applied annotation. desired may leave out the namespace, and then has live's.
func Diff(kind *openapi.Kind, live, desired *unstructured.Unstructured, options Options) (Patch, error) {
	compiled, in, err := read(kind, live, desired)
	if err != nil {
		return Patch{}, err
	}
	if in.Original, err = readLastApplied(in.Live); err != nil {
		return Patch{}, err
	}
	metadata := object.Map(in.Desired).Ensure("metadata")
	if namespace := object.Map(in.Live).String("metadata", "namespace"); !compiled.Namespaced {
		delete(metadata, "namespace")
	} else if namespace != "" {
		metadata["namespace"] = namespace
	}
	if err := setLastApplied(in.Desired); err != nil {
		return Patch{}, err
	}
	result, err := diff(compiled, in, options)
	if err != nil && compiled.Custom == nil {
		if second, ok := diffWithoutOpenAPI(compiled, in, options); ok {
			return second, nil
		}
	}
	return result, err
}

// kubectlTypes is the Kubernetes release whose Go types kubectl is built with.
const kubectlTypes = "1.34"

// diffWithoutOpenAPI is kubectl's second try, after the server's schema has given no patch. It goes
// by its own Go types, and makes a JSON merge patch for the two groups that it has none for.
func diffWithoutOpenAPI(served *schema.Kind, in patch.Inputs, options Options) (_ Patch, ok bool) {
	if wellknown.IsExtensionGroup(served.GVK.Group) {
		data, err := patch.Merge(in)
		return Patch{Type: types.MergePatchType, Data: data}, err == nil
	}
	builtWith, _ := openapi.Release(kubectlTypes) // it is embedded
	kind, err := builtWith.Kind(served.GVK)
	if err != nil || schema.Of(kind).Root == served.Root {
		return Patch{}, false
	}
	result, err := diff(schema.Of(kind), in, options)
	return result, err == nil
}

// DiffFrom is [Diff] for a tool that keeps the last manifest itself, as Helm does. It neither reads
// nor writes last-applied, and takes desired as it is. With a nil original nothing is deleted.
func DiffFrom(kind *openapi.Kind, original, live, desired *unstructured.Unstructured, options Options) (Patch, error) {
	compiled, in, err := read(kind, live, desired)
	if err == nil && original != nil {
		in.Original, err = object.Content("original", original)
	}
	if err != nil {
		return Patch{}, err
	}
	return diff(compiled, in, options)
}

// DiffTwoWay returns the JSON merge patch from one manifest to the next, which Helm 3 sends for a
// custom resource. It does not see the live object, so it leaves drift in place.
func DiffTwoWay(original, desired *unstructured.Unstructured) (Patch, error) {
	from, err := object.Content("original", original)
	if err != nil {
		return Patch{}, err
	}
	to, err := object.Content("desired", desired)
	if err != nil {
		return Patch{}, err
	}
	data, err := patch.MergeTwoWay(from, to)
	if err != nil {
		return Patch{}, err
	}
	return Patch{Type: types.MergePatchType, Data: data}, nil
}

// Apply returns live with a strategic merge, JSON merge or JSON patch applied. A patch that the
// server would refuse gives an error with the server's status code and reason.
func Apply(kind *openapi.Kind, live *unstructured.Unstructured, p Patch) (*unstructured.Unstructured, error) {
	compiled, content, err := readLive(object.Content, kind, live)
	if err != nil {
		return nil, err
	}
	patched, err := patch.Apply(compiled, content, p.Type, p.Data)
	if err != nil {
		return nil, err
	}
	return &unstructured.Unstructured{Object: patched}, nil
}

func diff(kind *schema.Kind, in patch.Inputs, options Options) (result Patch, err error) {
	if kind.Custom != nil {
		result.Type = types.MergePatchType
		result.Data, err = patch.Merge(in)
	} else {
		result.Type = types.StrategicMergePatchType
		result.Data, err = patch.Strategic(kind, in, !options.NoOverwrite)
	}
	if err != nil {
		return Patch{}, err
	}
	return result, nil
}

func readLive(take object.Reader, kind *openapi.Kind, live *unstructured.Unstructured) (*schema.Kind, map[string]any, error) {
	compiled := schema.Of(kind)
	if compiled == nil {
		return nil, nil, errors.New("the kind is nil: get one from an openapi.Catalog")
	}
	content, err := readAs(take, compiled, "live", live)
	return compiled, content, err
}

// read borrows the objects, since a patch is text and shares no memory with them.
func read(kind *openapi.Kind, live, desired *unstructured.Unstructured) (compiled *schema.Kind, in patch.Inputs, err error) {
	if compiled, in.Live, err = readLive(object.Borrow, kind, live); err != nil {
		return nil, in, err
	}
	if in.Desired, err = readAs(object.Borrow, compiled, "desired", desired); err != nil {
		return nil, in, err
	}
	for _, key := range []string{"name", "namespace"} {
		has, wants := object.Map(in.Live).String("metadata", key), object.Map(in.Desired).String("metadata", key)
		if has != wants && (key == "name" || compiled.Namespaced && has != "" && wants != "") {
			return nil, in, fieldError("desired", in.Desired, ".metadata."+key, "is %q, and the live object's is %q: they are different objects", wants, has)
		}
	}
	return compiled, in, nil
}

// readAs returns the normal content of an object that must be of the kind.
func readAs(take object.Reader, kind *schema.Kind, role string, obj *unstructured.Unstructured) (map[string]any, error) {
	content, err := kind.Read(take, role, obj)
	if err != nil {
		return nil, err
	}
	return content, checkMetadata(role, content)
}

func fieldError(role string, content map[string]any, path, format string, args ...any) error {
	return fmt.Errorf("%s: %w", role, &openapi.FieldError{Object: object.Name(content), Path: path, Problem: fmt.Sprintf(format, args...)})
}
