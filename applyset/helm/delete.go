package helm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/helmmeta"
	"github.com/kubeapply/kubeapply/internal/object"
)

const keepPolicy = "keep"

// prune deletes the objects that left the release. Here the policy that counts is the live
// object's, and only if it is exactly "keep".
func (x *run) prune(ctx context.Context, dropped []*resource) error {
	return x.each(ctx, dropped, func(ctx context.Context, res *resource) bool {
		live, err := x.find(ctx, res)
		if err != nil {
			applyset.Warn(ctx, fmt.Sprintf("left the release, but is not deleted, as it cannot be read: %v", err))
		}
		if live == nil {
			return true
		}
		result := applyset.Result{GVK: res.gvk, Key: res.key, Before: live}
		if object.Map(live.Object).String("metadata", "annotations", helmmeta.PolicyAnnotation) == keepPolicy {
			x.keep(ctx, res, result, keepPolicy)
		} else if err := x.deleteMember(ctx, res, &result); err != nil && x.helm3() {
			applyset.Warn(ctx, fmt.Sprintf("left the release, but is not deleted, which Helm 3 does not count as a failure: %v", err))
		} else {
			x.finish(res, result, err)
		}
		return true
	})
}

// deleteAll is an uninstall. Here the policy that counts is the manifest's, and any value keeps
// the object, although Helm reports only "keep".
func (x *run) deleteAll(ctx context.Context, revision Revision) error {
	entries := x.inOrder(revision.Manifest)
	toDelete := &manifest.Set{}
	for _, entry := range entries {
		policy, found := annotation(entry, helmmeta.PolicyAnnotation)
		if !found {
			toDelete.Objects = append(toDelete.Objects, entry)
		} else if res, err := x.resolve(entry); err == nil { // Helm does not look up the kind of what it keeps
			if live, _ := x.find(ctx, res); live != nil {
				x.keep(x.warningsAbout(ctx, res), res, applyset.Result{GVK: res.gvk, Key: res.key, Before: live}, policy)
			}
		}
	}
	if revision.Manifest != nil {
		toDelete.Errors = revision.Manifest.Errors
	}
	resources, err := x.resourcesOf(Revision{Number: revision.Number, Manifest: toDelete})
	if err != nil {
		return err
	}
	slices.Reverse(resources)
	return x.each(ctx, resources, func(ctx context.Context, res *resource) bool {
		live, err := x.find(ctx, res)
		result := applyset.Result{GVK: res.gvk, Key: res.key, Before: live}
		if err == nil {
			err = x.deleteMember(ctx, res, &result)
		}
		if live != nil || err != nil {
			x.finish(res, result, err)
		}
		return true
	})
}

func (x *run) keep(ctx context.Context, res *resource, result applyset.Result, policy string) {
	result.Action, result.After = applyset.Unchanged, result.Before.DeepCopy()
	x.finish(res, result, nil)
	if strings.EqualFold(strings.TrimSpace(policy), keepPolicy) {
		applyset.Warn(ctx, "is kept, as its "+helmmeta.PolicyAnnotation+" asks, and no release manages it any more")
	} else {
		applyset.Warn(ctx, fmt.Sprintf("is not deleted, as an uninstall skips an object with any %s, even %q: remove the annotation from the chart first", helmmeta.PolicyAnnotation, policy))
	}
}

// deleteMember deletes an object of the release. It sets result.After if a finalizer or a grace period holds the object.
func (x *run) deleteMember(ctx context.Context, res *resource, result *applyset.Result) (err error) {
	if result.Before != nil {
		if owner := result.Before.GetAnnotations()[helmmeta.ReleaseNameAnnotation]; owner != "" && owner != x.release.Name {
			applyset.Warn(ctx, fmt.Sprintf("is deleted although it now belongs to the release %q: Helm does not check; to save it, give it the policy keep first", owner))
		}
	}
	result.Action = applyset.Pruned
	result.After, err = x.delete(ctx, res)
	return err
}

// delete returns the object if a finalizer or a grace period holds it.
func (x *run) delete(ctx context.Context, res *resource) (held *unstructured.Unstructured, err error) {
	err = x.client.Delete(ctx, res.kind.GroupVersionKind(), res.key, metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationBackground)})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	held, _ = x.find(ctx, res) // the deletion stands even if this read fails
	return held, nil
}
