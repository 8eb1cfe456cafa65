package helm

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

const (
	releaseNameAnnotation      = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

// Owns reports whether the annotations of a live object name this release.
func (r *Release) Owns(live *unstructured.Unstructured) bool {
	if r == nil || live == nil {
		return false
	}
	annotations := object.Map(live.Object).Map("metadata", "annotations")
	return annotations[releaseNameAnnotation] == r.Name && annotations[releaseNamespaceAnnotation] == r.namespace()
}

// A mark is a label or an annotation that says which release an object belongs to.
type mark struct{ field, key, value string }

func (x *run) marks() []mark {
	return []mark{
		{"labels", "app.kubernetes.io/managed-by", "Helm"},
		{"annotations", releaseNameAnnotation, x.release.Name},
		{"annotations", releaseNamespaceAnnotation, x.release.namespace()},
	}
}

func (x *run) markAll(targets []*resource) {
	marks := x.marks()
	for _, target := range targets {
		metadata := object.Map(target.object.Object).Ensure("metadata")
		for _, m := range marks {
			values := asStrings(metadata.Map(m.field))
			values[m.key] = m.value
			metadata[m.field] = values
		}
	}
}

// asStrings is what Helm keeps of labels or annotations when it adds its own: null becomes "",
// and one value that is no string loses them all.
func asStrings(values map[string]any) map[string]any {
	kept := make(map[string]any, len(values)+2)
	for key, value := range values {
		text, isString := value.(string)
		if !isString && value != nil {
			return map[string]any{}
		}
		kept[key] = text
	}
	return kept
}

// adopt returns the targets that are new to the release and exist already. Each stands as its own
// earlier manifest. An object at a new API version counts as new.
func (x *run) adopt(ctx context.Context, targets, originals []*resource) (adopted []*resource, err error) {
	type versioned struct {
		object.ID
		version string
	}
	known := make(map[versioned]bool, len(originals))
	for _, original := range originals {
		known[versioned{original.id(), original.gvk.Version}] = true
	}
	err = x.each(ctx, targets, func(ctx context.Context, target *resource) bool {
		if known[versioned{target.id(), target.gvk.Version}] {
			return true
		}
		result := target.result()
		var err error
		if result.Before, err = x.findAdoptable(ctx, target); err != nil {
			x.finish(target, result, err)
		} else if result.Before != nil {
			adopted = append(adopted, target)
		}
		return true // Helm stops at the first, but nothing is written yet and the user needs them all
	})
	return adopted, err
}

// findAdoptable returns the live object, if any, and an error unless the release may have it.
func (x *run) findAdoptable(ctx context.Context, target *resource) (*unstructured.Unstructured, error) {
	if !x.helm3() && target.object.GetGenerateName() != "" {
		if target.key.Name != "" {
			return nil, &openapi.FieldError{Path: ".metadata.generateName", Problem: "is set beside a name, which Helm 4 refuses: remove one of them"}
		}
		return nil, nil
	}
	live, err := x.find(ctx, target)
	if err != nil || live == nil || x.TakeOwnership {
		return live, err
	}
	var problems []string
	for _, m := range x.marks() {
		name := strings.TrimSuffix(m.field, "s") + " " + m.key
		if has := object.Map(live.Object).Get("metadata", m.field, m.key); has == nil {
			problems = append(problems, fmt.Sprintf("the %s is missing and must be %q", name, m.value))
		} else if has != m.value {
			problems = append(problems, fmt.Sprintf("the %s is %q and must be %q", name, has, m.value))
		}
	}
	if len(problems) > 0 {
		return live, &openapi.FieldError{Problem: "exists, and its ownership metadata is not this release's: " +
			strings.Join(problems, ", ") + "; set these on the live object, or use --take-ownership"}
	}
	return live, nil
}

// find returns the live object, or nil if there is none.
func (x *run) find(ctx context.Context, res *resource) (*unstructured.Unstructured, error) {
	if err := advice.CheckAddress(res.key); err != nil {
		return nil, err
	}
	live, err := x.client.Get(ctx, res.kind.GroupVersionKind(), res.key)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}
