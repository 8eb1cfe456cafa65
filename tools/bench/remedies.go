//go:build unix

package main

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
)

const (
	driftedFields = 3000
	// maxRemedyCost is what a plan with remedies may cost, in plans without them.
	maxRemedyCost = 6
)

// measureRemedies plans one object in which another manager has changed thousands of fields.
func measureRemedies(ctx context.Context, s settings, out *report) error {
	out.line("\nname\tfields\twithout remedies\twith them\ttime, at most %dx\t\tfindings helped\t", maxRemedyCost)
	for _, shape := range []struct {
		name string
		make func(value string) *unstructured.Unstructured
	}{{"map", driftingMap}, {"list", driftingList}} {
		for _, engine := range []string{"client-side", "server-side"} {
			name := "remedies/" + shape.name + "/" + engine
			if !s.only.MatchString(name) {
				continue
			}
			if err := measureDrift(ctx, s, name, shape.make, engine == "server-side", out); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

func measureDrift(ctx context.Context, s settings, name string, version func(string) *unstructured.Unstructured, serverSide bool, out *report) error {
	stage, err := newStage(ctx, change{before: []*unstructured.Unstructured{version("ours")}}, serverSide)
	if err != nil {
		return err
	}
	live, err := stage.cluster.Apply(ctx, version("theirs"), metav1.ApplyOptions{FieldManager: "other", Force: true})
	if err != nil {
		return err
	}
	manifests, helped := manifest.FromObjects(version("ours")), 0
	plan := func(flags applyset.Options, skip bool) operation {
		return func() error {
			report, err := explain.Plan(ctx, []*unstructured.Unstructured{live}, manifests, explain.Options{Kubectl: flags, SkipRemedies: skip})
			if err == nil && !skip {
				helped = 0
				for _, f := range report.Objects[0].Findings {
					helped += min(len(f.Remedies), 1)
				}
			}
			return err
		}
	}
	costs, err := s.compare(plan(stage.options, true), plan(stage.options, false))
	if err != nil {
		return err
	}
	factor := out.ratio(name+"/time", float64(costs[1].time), float64(costs[0].time))
	out.line("%s\t%d\t%s\t%s\t%.1fx\t%s\t%d\t%s", name, driftedFields, milliseconds(costs[0].time), milliseconds(costs[1].time),
		factor, verdict(factor <= maxRemedyCost), helped, verdict(helped == driftedFields))
	return nil
}

func driftingMap(value string) *unstructured.Unstructured {
	data := map[string]any{}
	for i := range driftedFields {
		data[fmt.Sprint("key-", i)] = value
	}
	return drifting("v1", "ConfigMap", "data", data)
}

func driftingList(value string) *unstructured.Unstructured {
	var env []any
	for i := range driftedFields {
		env = append(env, map[string]any{"name": fmt.Sprint("KEY_", i), "value": value})
	}
	labels := map[string]any{"app": "web"}
	return drifting("apps/v1", "Deployment", "spec", map[string]any{
		"selector": map[string]any{"matchLabels": labels},
		"template": map[string]any{
			"metadata": map[string]any{"labels": labels},
			"spec":     map[string]any{"containers": []any{map[string]any{"name": "web", "image": "web", "env": env}}},
		},
	})
}

func drifting(apiVersion, kind, field string, content map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": "web", "namespace": "default"}, field: content,
	}}
}
