//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

// applier is the manager that applies the release.
const applier = "gitops"

// subject is the Deployment of the scenario whole-release-server-side, as its last step leaves it.
type subject struct {
	scenario *fixtures.Scenario
	cluster  *cluster.Cluster
	kind     *openapi.Kind
	live     *unstructured.Unstructured
	// same is the last manifest, changed has a new image, and dropped lacks one env entry.
	same, changed, dropped *unstructured.Unstructured
}

func newSubject(ctx context.Context) (*subject, error) {
	scenario, err := fixtures.LoadFS(fixtures.Replicas(), "whole-release-server-side.yaml")
	if err != nil {
		return nil, err
	}
	s := &subject{scenario: scenario, cluster: cluster.New(cluster.Options{})}
	if _, err := fixtures.Replay(ctx, scenario, fixtures.Options{Client: s.cluster}); err != nil {
		return nil, err
	}
	release, err := manifest.Read("release", strings.NewReader(scenario.Steps[len(scenario.Steps)-1].Manifest), manifest.Options{})
	if err != nil {
		return nil, err
	}
	for _, obj := range release.Unstructured() {
		if obj.GetKind() == "Deployment" {
			s.same, s.changed, s.dropped = obj, obj.DeepCopy(), obj.DeepCopy()
		}
	}
	if s.same == nil {
		return nil, errors.New("the scenario has no Deployment")
	}
	container(s.changed)["image"] = "example.com/web:next"
	container(s.dropped)["env"] = container(s.dropped).List("env")[1:]
	if s.kind, err = openapi.Builtin().Kind(s.same.GroupVersionKind()); err != nil {
		return nil, err
	}
	if s.live, err = s.cluster.Get(ctx, s.same.GroupVersionKind(), s.key()); err != nil {
		return nil, err
	}
	return s, checkApplied(s.live, s.same)
}

func (s *subject) key() types.NamespacedName {
	return types.NamespacedName{Namespace: s.same.GetNamespace(), Name: s.same.GetName()}
}

// alternate gives the two manifests in turn, so that each apply to a store changes the image.
func (s *subject) alternate() func() *unstructured.Unstructured {
	this, next := s.same, s.changed
	return func() *unstructured.Unstructured {
		this, next = next, this
		return this
	}
}

func container(deployment *unstructured.Unstructured) object.Map {
	if containers := object.Map(deployment.Object).Maps("spec", "template", "spec", "containers"); len(containers) > 0 {
		return containers[0]
	}
	return nil
}

// checkApplied makes sure that a result has the manifest's image and env, and all three managers.
func checkApplied(result, manifest *unstructured.Unstructured) error {
	got, want := container(result), container(manifest)
	return checkOutcome(want, got.String("image"), len(got.List("env")), len(object.Map(result.Object).List("metadata", "managedFields")))
}

func checkOutcome(want object.Map, image string, env, managers int) error {
	if image != want.String("image") || env != len(want.List("env")) || managers != 3 {
		return fmt.Errorf("got the image %q, %d env entries and %d managers; want %q, %d and 3",
			image, env, managers, want.String("image"), len(want.List("env")))
	}
	return nil
}
