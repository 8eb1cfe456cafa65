//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreconfig "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/dynamic"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/remote"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

// httpContest runs the same client code against package apiserver and against a real server.
func httpContest(prepare func(context.Context, *rest.Config, *subject) (operation, error)) func(context.Context, *subject) (contestants, error) {
	return func(ctx context.Context, s *subject) (pair contestants, err error) {
		ours, err := apiserver.New(ctx, apiserver.Options{})
		if err != nil {
			return pair, err
		}
		theirs, err := controlplane.Start(ctx)
		if err != nil {
			ours.Close()
			return pair, err
		}
		pair.tearDown = func() error {
			ours.Close()
			return theirs.Stop()
		}
		if pair.ours, err = prepare(ctx, ours.Config(), s); err == nil {
			pair.theirs, err = prepare(ctx, theirs.Config(), s)
		}
		if err != nil {
			return pair, errors.Join(err, pair.tearDown())
		}
		return pair, nil
	}
}

// replayOn gives a server the subject's Deployment, and returns a client for it.
func replayOn(ctx context.Context, config *rest.Config, s *subject) (dynamic.ResourceInterface, error) {
	player, err := remote.New(config)
	if err != nil {
		return nil, err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	deployments := client.Resource(appsv1.SchemeGroupVersion.WithResource(s.kind.Resource())).Namespace(s.key().Namespace)
	_, err = fixtures.Replay(ctx, s.scenario, fixtures.Options{Client: scaler{player, deployments}})
	return deployments, err
}

// applyDeployment stores a new image each time.
func applyDeployment(ctx context.Context, config *rest.Config, s *subject) (operation, error) {
	deployments, err := replayOn(ctx, config, s)
	next := s.alternate()
	return func() error {
		manifest := next()
		result, err := deployments.Apply(ctx, manifest.GetName(), manifest, metav1.ApplyOptions{FieldManager: applier})
		if err != nil {
			return err
		}
		return checkApplied(result, manifest)
	}, err
}

// applyConfigMap stores a new value each time. The object is tiny, so most of the cost is the request's own.
func applyConfigMap(ctx context.Context, config *rest.Config, _ *subject) (operation, error) {
	client, err := typedcorev1.NewForConfig(config)
	var turn int
	return func() error {
		turn++
		manifest := coreconfig.ConfigMap("counter", metav1.NamespaceDefault).WithData(map[string]string{"turn": strconv.Itoa(turn)})
		result, err := client.ConfigMaps(metav1.NamespaceDefault).Apply(ctx, manifest, metav1.ApplyOptions{FieldManager: applier})
		if err == nil && result.Data["turn"] != manifest.Data["turn"] {
			return fmt.Errorf("turn %d stored %v", turn, result.Data)
		}
		return err
	}, err
}
