package helm

import (
	"context"
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/patch"
	"github.com/kubeapply/kubeapply/internal/schema"
	"github.com/kubeapply/kubeapply/internal/typed"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/threeway"
)

// The Kubernetes releases whose Go types each Helm is built with.
const (
	helm3Types = "1.34"
	helm4Types = "1.36"
)

func (x *run) updateClientSide(ctx context.Context, original, target *resource, how writeMode, result *applyset.Result) error {
	x.warnOfPatch(target, result.Before, how)
	change, err := x.diff(original.object, result.Before, target, how)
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

// warnOfPatch says what a patch would silently get wrong, now or later. live may be nil.
func (x *run) warnOfPatch(target *resource, live *unstructured.Unstructured, how writeMode) {
	if target.kind.Custom() && !x.helm3() && (!how.threeWayCustom || live == nil) {
		return // the one warning is of rounded integers, and Helm 4's two-way patch is exact
	}
	x.report.Warnings = append(x.report.Warnings, advice.PatchWarnings(target.kind, target.source, target.object, live)...)
}

func (x *run) diff(original, live *unstructured.Unstructured, target *resource, how writeMode) (threeway.Patch, error) {
	switch kind := x.goType(target); {
	case kind != nil:
		return threeway.DiffFrom(kind, original, live, target.object, threeway.Options{})
	case how.threeWayCustom:
		data, err := patch.Merge(patch.Inputs{Original: original.Object, Live: live.Object, Desired: target.object.Object})
		return threeway.Patch{Type: types.MergePatchType, Data: data}, err
	case x.helm3():
		return threeway.DiffTwoWay(original, target.object)
	default:
		data, err := json.Marshal(exactMergePatch(original.Object, target.object.Object))
		return threeway.Patch{Type: types.MergePatchType, Data: data}, err
	}
}

// exactMergePatch is the JSON merge patch of Helm 4. That of Helm 3, [threeway.DiffTwoWay], is the
// same but for reading every number as a float64.
func exactMergePatch(from, to map[string]any) map[string]any {
	changes := map[string]any{}
	for key := range from {
		if _, kept := to[key]; !kept {
			changes[key] = nil
		}
	}
	for key, value := range to {
		old, found := from[key]
		switch {
		case found && object.Equal(old, value):
		case object.AsMap(old) != nil && object.AsMap(value) != nil:
			changes[key] = exactMergePatch(object.AsMap(old), object.AsMap(value))
		default:
			changes[key] = value
		}
	}
	return changes
}

// goType returns the kind as Helm was built with it. Helm makes a strategic patch from that, and
// never from the server's schema. It is nil if Helm has no such type or the object does not fit it;
// Helm then treats the object as a custom resource.
func (x *run) goType(target *resource) *openapi.Kind {
	if target.kind.Custom() || target.gvk != target.kind.GroupVersionKind() || target.gvk.Group == "apiregistration.k8s.io" {
		return nil
	}
	release := helm4Types
	if x.helm3() {
		release = helm3Types
	}
	builtWith, _ := openapi.Release(release) // both are embedded
	kind, err := builtWith.Kind(target.gvk)
	if err != nil {
		// No alpha or beta kind is embedded, so the server's schema has to stand in for Helm's type.
		if version := target.gvk.Version; !strings.Contains(version, "alpha") && !strings.Contains(version, "beta") {
			return nil
		}
		kind = target.kind
	}
	if _, err := typed.Convert(schema.Of(kind), target.object.Object); err != nil {
		return nil
	}
	return kind
}
