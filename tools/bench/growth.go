//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/ssa"
	"github.com/kubeapply/kubeapply/threeway"
)

// Ten times the size may cost this much more.
const (
	maxTimeGrowth   = 20
	maxMemoryGrowth = 12
)

var errNoChange = errors.New("the change had no effect")

// stage is a cluster that holds a change's first version.
type stage struct {
	change
	options applyset.Options
	cluster *cluster.Cluster
	// live holds the stored form of each object of the change.
	live []*unstructured.Unstructured
}

// A route is one way to make the change.
type route struct {
	name string
	take func(context.Context, *stage) error
}

func measureGrowth(ctx context.Context, s settings, out *report) error {
	out.line("name\tsize\ttime\tallocated\ttime, at most %dx\t\tmemory, at most %dx\t", maxTimeGrowth, maxMemoryGrowth)
	for _, shape := range shapes() {
		for _, serverSide := range []bool{true, false} {
			routes := []route{{"threeway", throughThreeway}, {"apply-client-side", throughCluster}, {"explain-client-side", throughExplain}}
			if serverSide {
				routes = []route{{"ssa", throughSSA}, {"apply-server-side", throughCluster}, {"explain-server-side", throughExplain}}
			}
			if err := shape.measure(ctx, s, serverSide, routes, out); err != nil {
				return fmt.Errorf("%s: %w", shape.name, err)
			}
		}
	}
	if err := measureLongPaths(ctx, s, out); err != nil {
		return err
	}
	if err := measureTinyMaps(s, out); err != nil {
		return err
	}
	return errors.Join(measureReplay(ctx, s, out), measureCascades(ctx, s, out))
}

func (sh shape) measure(ctx context.Context, s settings, serverSide bool, routes []route, out *report) error {
	var stages []*stage
	for _, route := range routes {
		name := sh.name + "/" + route.name
		if !s.only.MatchString(name) {
			continue
		}
		operations := make([]operation, len(sh.sizes))
		for i, size := range sh.sizes {
			if i == len(stages) {
				stage, err := newStage(ctx, sh.make(size), serverSide)
				if err != nil {
					return err
				}
				stages = append(stages, stage)
			}
			operations[i] = func() error { return route.take(ctx, stages[i]) }
		}
		costs, err := s.compare(operations...)
		if err != nil {
			return fmt.Errorf("%s: %w", route.name, err)
		}
		out.growth(name, sh.sizes, costs, maxTimeGrowth)
	}
	return nil
}

func (r *report) growth(name string, sizes []int, costs []cost, maxTime float64) {
	for i, c := range costs {
		factors := "\t\t\t"
		if i > 0 {
			key := fmt.Sprintf("%s/%d/", name, sizes[i])
			time := r.ratio(key+"time", float64(c.time), float64(costs[i-1].time))
			memory := r.ratio(key+"memory", c.bytes, costs[i-1].bytes)
			factors = fmt.Sprintf("%.1fx\t%s\t%.1fx\t%s", time, verdict(time <= maxTime), memory, verdict(memory <= maxMemoryGrowth))
		}
		r.line("%s\t%d\t%s\t%s\t%s", name, sizes[i], milliseconds(c.time), mebibytes(c.bytes), factors)
	}
}

func newStage(ctx context.Context, c change, serverSide bool) (*stage, error) {
	s := &stage{change: c, options: applyset.Options{ServerSide: serverSide, Manager: applier}, cluster: cluster.New(cluster.Options{})}
	report, err := applyset.Apply(ctx, s.cluster, manifest.FromObjects(c.before...), s.options)
	if err != nil {
		return nil, err
	}
	for _, result := range report.Results {
		s.live = append(s.live, result.After)
	}
	for i, other := range c.others {
		if s.live[0], err = s.cluster.Apply(ctx, other, metav1.ApplyOptions{FieldManager: fmt.Sprint("other-", i)}); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// eachObject has merge make the change to each object.
func (s *stage) eachObject(merge func(kind *openapi.Kind, live, desired *unstructured.Unstructured) (*unstructured.Unstructured, error)) error {
	for i, live := range s.live {
		kind, err := openapi.Builtin().Kind(live.GroupVersionKind())
		if err != nil {
			return err
		}
		result, err := merge(kind, live, s.after[i])
		if err != nil {
			return err
		}
		if object.Equal(result.Object, live.Object) {
			return errNoChange
		}
	}
	return nil
}

func throughSSA(_ context.Context, s *stage) error {
	return s.eachObject(func(kind *openapi.Kind, live, desired *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return ssa.Apply(kind, live, desired, ssa.Options{Manager: applier})
	})
}

func throughThreeway(_ context.Context, s *stage) error {
	return s.eachObject(func(kind *openapi.Kind, live, desired *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		patch, err := threeway.Diff(kind, live, desired, threeway.Options{})
		if err != nil {
			return nil, err
		}
		return threeway.Apply(kind, live, patch)
	})
}

func throughCluster(ctx context.Context, s *stage) error {
	report, err := applyset.Apply(ctx, s.cluster.Fork(), manifest.FromObjects(s.after...), s.options)
	if err == nil && report.Results[0].Action != applyset.Configured {
		return errNoChange
	}
	return err
}

func throughExplain(ctx context.Context, s *stage) error {
	report, err := explain.Plan(ctx, s.live, manifest.FromObjects(s.after...), explain.Options{Kubectl: s.options})
	if err == nil && (report.Refused() || !report.Changed()) {
		return errNoChange
	}
	return err
}
