package helm

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/internal/helmmeta"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

func (x *run) markAll(targets []*resource) {
	for _, target := range targets {
		helmmeta.Mark(target.object.Object, x.release.Name, x.release.namespace())
	}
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
	for _, m := range helmmeta.Claims(x.release.Name, x.release.namespace()) {
		name := strings.TrimSuffix(m.Field, "s") + " " + m.Key
		if has := object.Map(live.Object).Get("metadata", m.Field, m.Key); has == nil {
			problems = append(problems, fmt.Sprintf("the %s is missing and must be %q", name, m.Value))
		} else if has != m.Value {
			problems = append(problems, fmt.Sprintf("the %s is %q and must be %q", name, has, m.Value))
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
