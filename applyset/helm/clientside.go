package helm

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/internal/patch"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
	"github.com/kubeapply/kubeapply/threeway"
)

func (x *run) updateClientSide(ctx context.Context, original, target *resource, how writeMode, result *applyset.Result) error {
	x.report.Warnings = append(x.report.Warnings, advice.PatchWarnings(target.kind, target.source, target.object, result.Before)...)
	change, err := diff(original.object, result.Before, target, how)
	if err != nil {
		return err
	}
	if change.Empty() {
		if original == target && change.Type == types.MergePatchType && !how.threeWayCustom {
			applyset.Warn(ctx, "is adopted without a write: Helm compares the manifest of a custom resource with itself, so the live object keeps its values")
		}
		result.Action, result.After = applyset.Unchanged, result.Before.DeepCopy()
		return nil
	}
	result.Patch = &change
	result.After, err = x.client.Patch(ctx, target.kind.GroupVersionKind(), target.key, change.Type, change.Data, metav1.PatchOptions{FieldManager: x.Manager})
	if err == nil {
		result.Action = outcome(result)
	}
	return err
}

func diff(original, live *unstructured.Unstructured, target *resource, how writeMode) (threeway.Patch, error) {
	switch {
	case hasGoType(target):
		return threeway.DiffFrom(target.kind, original, live, target.object, threeway.Options{})
	case how.threeWayCustom:
		data, err := patch.Merge(patch.Inputs{Original: original.Object, Live: live.Object, Desired: target.object.Object})
		return threeway.Patch{Type: types.MergePatchType, Data: data}, err
	default:
		return threeway.DiffTwoWay(original, target.object)
	}
}

// hasGoType reports whether Helm can turn the object into a Go type that it was built with, which
// it needs for a strategic patch. It treats any other object as a custom resource.
func hasGoType(target *resource) bool {
	if target.kind.Custom() || target.gvk != target.kind.GroupVersionKind() || target.gvk.Group == "apiregistration.k8s.io" {
		return false
	}
	_, _, err := typed.Decode(schema.Of(target.kind), target.object.Object)
	return err == nil
}
