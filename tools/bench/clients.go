//go:build unix

package main

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	clientgofake "k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/kubeapply/kubeapply/remote"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

// applyToCluster stores a new image each time.
func applyToCluster(ctx context.Context, s *subject) operation {
	c, next := s.cluster.Fork(), s.alternate()
	return func() error {
		manifest := next()
		result, err := c.Apply(ctx, manifest, metav1.ApplyOptions{FieldManager: applier})
		if err != nil {
			return err
		}
		return checkApplied(result, manifest)
	}
}

func (s *subject) typed() (*appsv1.Deployment, error) {
	deployment := &appsv1.Deployment{}
	return deployment, runtime.DefaultUnstructuredConverter.FromUnstructured(s.live.Object, deployment)
}

func controllerRuntimeContest(ctx context.Context, s *subject) (contestants, error) {
	live, err := s.typed()
	if err != nil {
		return contestants{}, err
	}
	peer, next := fake.NewClientBuilder().WithObjects(live).WithReturnManagedFields().Build(), s.alternate()
	return contestants{ours: applyToCluster(ctx, s), theirs: func() error {
		manifest := next()
		result := manifest.DeepCopy() // the client writes its answer into the request
		if err := peer.Apply(ctx, client.ApplyConfigurationFromUnstructured(result), client.FieldOwner(applier)); err != nil {
			return err
		}
		return checkApplied(result, manifest)
	}}, nil
}

func clientGoContest(ctx context.Context, s *subject) (contestants, error) {
	live, err := s.typed()
	if err != nil {
		return contestants{}, err
	}
	peer, next := clientgofake.NewClientset(live), s.alternate()
	return contestants{ours: applyToCluster(ctx, s), theirs: func() error {
		manifest := next()
		data, err := manifest.MarshalJSON()
		if err != nil {
			return err
		}
		peer.ClearActions()
		result, err := peer.AppsV1().Deployments(live.Namespace).Patch(ctx, live.Name, types.ApplyPatchType, data, metav1.PatchOptions{FieldManager: applier})
		if err != nil {
			return err
		}
		got := result.Spec.Template.Spec.Containers[0]
		return checkOutcome(container(manifest), got.Image, len(got.Env), len(result.ManagedFields))
	}}, nil
}

func realServerContest(ctx context.Context, s *subject) (contestants, error) {
	server, err := controlplane.Start(ctx)
	if err != nil {
		return contestants{}, err
	}
	theirs, err := dryRunOn(ctx, server, s)
	if err != nil {
		return contestants{}, errors.Join(err, server.Stop())
	}
	return contestants{ours: applyToCluster(ctx, s), theirs: theirs, tearDown: server.Stop}, nil
}

func dryRunOn(ctx context.Context, server *controlplane.ControlPlane, s *subject) (operation, error) {
	deployments, err := replayOn(ctx, server.Config(), s)
	if err != nil {
		return nil, err
	}
	return func() error {
		result, err := deployments.Apply(ctx, s.key().Name, s.changed, metav1.ApplyOptions{FieldManager: applier, DryRun: []string{metav1.DryRunAll}})
		if err != nil {
			return err
		}
		return checkApplied(result, s.changed)
	}, nil
}

// scaler is a real client that can also do what the scenario's autoscaler does.
type scaler struct {
	*remote.Client
	deployments dynamic.ResourceInterface
}

func (s scaler) UpdateScale(ctx context.Context, _ schema.GroupVersionKind, scale *unstructured.Unstructured, options metav1.UpdateOptions) (*unstructured.Unstructured, error) {
	return s.deployments.Update(ctx, scale, options, "scale")
}
