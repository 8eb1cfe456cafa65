//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/openapi/openapitest"
	"k8s.io/client-go/openapi3"

	"github.com/kubeapply/kubeapply/ssa"
	"github.com/kubeapply/kubeapply/threeway"
)

// ssaContest applies a manifest to the live object. Both sides take and give unstructured objects,
// and the peer is spared the conversions and defaults that the server would give it.
func ssaContest(manifest *unstructured.Unstructured) func(context.Context, *subject) (contestants, error) {
	return func(_ context.Context, s *subject) (contestants, error) {
		gvk := s.live.GroupVersionKind()
		peer, err := managedfields.NewDefaultFieldManager(applyconfigurations.NewTypeConverter(scheme.Scheme),
			asItIs{}, asItIs{}, scheme.Scheme, gvk, gvk.GroupVersion(), "", nil)
		ours := func() error {
			result, err := ssa.Apply(s.kind, s.live, manifest, ssa.Options{Manager: applier})
			if err != nil {
				return err
			}
			return checkApplied(result, manifest)
		}
		theirs := func() error {
			result, err := peer.Apply(s.live, manifest, applier, false)
			if err != nil {
				return err
			}
			content, ok := result.(*unstructured.Unstructured)
			if !ok {
				return fmt.Errorf("the peer gave a %T", result)
			}
			return checkApplied(content, manifest)
		}
		return contestants{ours: ours, theirs: theirs}, err
	}
}

// asItIs neither converts nor defaults.
type asItIs struct{ runtime.ObjectConvertor }

func (asItIs) Default(runtime.Object) {}

func (asItIs) ConvertToVersion(in runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return in, nil
}

// threewayContest goes from a live object and a manifest with a new image to the patched object.
func threewayContest(_ context.Context, s *subject) (contestants, error) {
	last, err := threeway.WithLastApplied(s.same)
	if err != nil {
		return contestants{}, err
	}
	live := s.live.DeepCopy()
	live.SetAnnotations(last.GetAnnotations())
	document, err := openapi3.NewRoot(openapitest.NewEmbeddedFileClient()).GVSpec(live.GroupVersionKind().GroupVersion())
	if err != nil {
		return contestants{}, err
	}
	schemas := document.Components.Schemas
	metadata := strategicpatch.PatchMetaFromOpenAPIV3{SchemaList: schemas, Schema: schemas["io.k8s.api.apps.v1.Deployment"]}
	ours := func() error {
		patch, err := threeway.Diff(s.kind, live, s.changed, threeway.Options{})
		if err != nil {
			return err
		}
		result, err := threeway.Apply(s.kind, live, patch)
		if err != nil {
			return err
		}
		return checkApplied(result, s.changed)
	}
	theirs := func() error {
		result, err := strategicPatch(live, s.changed, metadata)
		if err != nil {
			return err
		}
		return checkApplied(result, s.changed)
	}
	return contestants{ours: ours, theirs: theirs}, nil
}

func strategicPatch(live, manifest *unstructured.Unstructured, metadata strategicpatch.LookupPatchMeta) (*unstructured.Unstructured, error) {
	lastApplied, err := json.Marshal(manifest.Object)
	if err != nil {
		return nil, err
	}
	manifest = manifest.DeepCopy()
	manifest.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: string(lastApplied)})
	modified, err := json.Marshal(manifest.Object)
	if err != nil {
		return nil, err
	}
	current, err := json.Marshal(live.Object)
	if err != nil {
		return nil, err
	}
	original := []byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation])
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, modified, current, metadata, true)
	if err != nil {
		return nil, err
	}
	patched, err := strategicpatch.StrategicMergePatchUsingLookupPatchMeta(current, patch, metadata)
	if err != nil {
		return nil, err
	}
	result := &unstructured.Unstructured{}
	return result, json.Unmarshal(patched, &result.Object)
}
