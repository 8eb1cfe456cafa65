package cluster_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
)

const writers, turns = 8, 10

func together(t *testing.T, work func(writer, turn int) error) {
	t.Helper()
	var group sync.WaitGroup
	for writer := range writers {
		group.Add(1)
		go func() {
			defer group.Done()
			for turn := range turns {
				if err := work(writer, turn); err != nil {
					t.Error(err)
				}
			}
		}()
	}
	group.Wait()
}

func applyAs(t *testing.T, c *cluster.Cluster, manager string, obj *unstructured.Unstructured) error {
	_, err := c.Apply(t.Context(), obj, metav1.ApplyOptions{FieldManager: manager, Force: true})
	return err
}

func TestConcurrentWritersLoseNoUpdate(t *testing.T) {
	c := cluster.New(cluster.Options{})
	together(t, func(writer, turn int) error {
		name := fmt.Sprintf("w%d-%d", writer, turn)
		return applyAs(t, c, name, with(settings, map[string]any{name: "here"}, "data"))
	})
	stored := c.Objects()[0]
	if keys, owners := len(object.AsMap(stored.Object["data"])), len(stored.GetManagedFields()); keys != writers*turns || owners != keys {
		t.Errorf("%d keys and %d managers, want %d", keys, owners, writers*turns)
	}
}

func TestConcurrentWritersNeverShareANodePort(t *testing.T) {
	const service = `{apiVersion: v1, kind: Service, metadata: {}, spec: {type: NodePort, ports: [{port: 80, nodePort: %d}]}}`
	c := cluster.New(cluster.Options{})
	together(t, func(writer, turn int) error {
		obj := with(fmt.Sprintf(service, 30000+turn), fmt.Sprintf("w%d-%d", writer, turn), "metadata", "name")
		if err := applyAs(t, c, "test", obj); codeOf(err) != 422 {
			return err
		}
		return nil
	})
	if services := len(c.Objects()) - systemNamespaces; services != turns {
		t.Errorf("%d Services hold %d ports", services, turns)
	}
}

func TestAForkNeverAffectsItsOrigin(t *testing.T) {
	h := start(t, cluster.Options{})
	h.apply(parse(web))
	h.apply(parse(settings))
	origin := cluster.New(cluster.Options{})
	h.check(origin.Load(t.Context(), h.Objects()...))
	before := origin.Objects()

	together(t, func(writer, turn int) error {
		fork := origin.Fork()
		for _, obj := range []*unstructured.Unstructured{with(web, writer*turns+turn, "spec", "replicas"), parse(widgets), parse(widget)} {
			if err := applyAs(t, fork, "fork", obj); err != nil {
				return err
			}
		}
		return fork.Delete(t.Context(), parse(settings).GroupVersionKind(), keyOf(parse(settings)), metav1.DeleteOptions{})
	})
	if diff := cmp.Diff(before, origin.Objects()); diff != "" {
		t.Error(diff)
	}
	if err := applyAs(t, origin, "test", parse(widget)); codeOf(err) != 404 {
		t.Errorf("a fork's definition reached the origin: %v", err)
	}
}
