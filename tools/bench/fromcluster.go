//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/remote"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

const clusterObjects = 1000

// measureFromCluster runs plan --from-cluster and kubectl diff on one real server, as a user does.
func measureFromCluster(ctx context.Context, s settings, out *report) error {
	folder, subject, err := prepareRelease(ctx, clusterObjects)
	defer os.RemoveAll(folder)
	if err != nil {
		return err
	}
	out.line("name\tours\tkubectl diff\tratio\tat least")
	for _, way := range []struct {
		name    string
		options applyset.Options
		flags   []string
		// least is 0 where there is no target.
		least float64
	}{
		{"from-cluster-client-side", applyset.Options{}, nil, 35},
		{"from-cluster-server-side", applyset.Options{ServerSide: true, Manager: applier}, []string{"--server-side", "--field-manager", applier}, 0},
	} {
		if !s.only.MatchString(way.name) {
			continue
		}
		server, err := controlplane.Start(ctx)
		if err != nil {
			return err
		}
		var ours, theirs time.Duration
		if err = deployCopies(ctx, server, subject, way.options); err == nil {
			ours, theirs, err = previews(ctx, folder, s.rounds, append([]string{"-f", "next.yaml", "--kubeconfig", server.Kubeconfig()}, way.flags...))
		}
		if err = errors.Join(err, server.Stop()); err != nil {
			return fmt.Errorf("%s: %w", way.name, err)
		}
		ratio := out.ratio(way.name, float64(theirs), float64(ours))
		out.line("%s\t%.2f s\t%.1f s\t%.0fx\t%s", way.name, ours.Seconds(), theirs.Seconds(), ratio, target(ratio, way.least))
	}
	return nil
}

// deployCopies gives each copy of the subject its three managers.
func deployCopies(ctx context.Context, server *controlplane.ControlPlane, s *subject, options applyset.Options) error {
	client, err := remote.New(server.Config())
	if err != nil {
		return err
	}
	home := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": s.key().Namespace}}}
	if _, err := client.Create(ctx, home, metav1.CreateOptions{}); err != nil {
		return err
	}
	status, err := json.Marshal(map[string]any{"status": s.live.Object["status"]})
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(4)
	for i := range clusterObjects {
		group.Go(func() error {
			obj := s.same.DeepCopy()
			obj.SetName(nameOfCopy(i))
			report, err := applyset.Apply(ctx, client, &manifest.Set{Objects: []manifest.Object{{Unstructured: obj}}}, options)
			for subresource, patch := range map[string][]byte{"status": status, "scale": []byte(`{"spec":{"replicas":7}}`)} {
				if err == nil {
					_, err = client.Patch(ctx, obj.GroupVersionKind(), report.Results[0].Key, types.MergePatchType, patch,
						metav1.PatchOptions{FieldManager: wellknown.ControllerManager}, subresource)
				}
			}
			return err
		})
	}
	return group.Wait()
}

// previews returns the median of several plans, and the time of one kubectl diff, which is long and steady.
func previews(ctx context.Context, folder string, rounds int, flags []string) (ours, theirs time.Duration, err error) {
	kubectl, err := controlplane.Program("kubectl")
	if err != nil {
		return 0, 0, err
	}
	timed := func(program, verb string, isRight func(output []byte) bool) (time.Duration, error) {
		command := exec.CommandContext(ctx, program, append([]string{verb}, flags...)...)
		command.Dir, command.Env = folder, append(os.Environ(), "KUBECACHEDIR="+filepath.Join(folder, "cache"))
		start := time.Now()
		output, err := command.Output() // a change is an exit code of 1
		if elapsed := time.Since(start); isRight(output) {
			return elapsed, nil
		}
		return 0, fmt.Errorf("%s printed %.300q: %w", verb, output, err)
	}
	samples := make([]time.Duration, rounds)
	for i := range samples {
		samples[i], err = timed(filepath.Join(folder, "kubeapply"), "plan", func(output []byte) bool {
			return bytes.HasPrefix(output, fmt.Appendf(nil, "Plan: %d configured. No surprises.", clusterObjects))
		})
		if err != nil {
			return 0, 0, err
		}
	}
	slices.Sort(samples)
	theirs, err = timed(kubectl, "diff", func(output []byte) bool { return bytes.Count(output, []byte("\n+++ ")) == clusterObjects })
	return samples[rounds/2], theirs, err
}
