package main

import (
	"context"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/tools/controlplane"
	"github.com/kubeapply/kubeapply/tools/differential/internal/generate"
)

func TestAgainstARealServer(t *testing.T) {
	plane := controlplane.ForTest(t, smallServiceRange)
	start := func(t *testing.T, s settings, report io.Writer) *hunt {
		h, err := newHunt(t.Context(), plane.Config(), s, report)
		if err != nil {
			t.Fatal(err)
		}
		return h
	}

	t.Run("every kind agrees", func(t *testing.T) {
		mustAgree(t, start(t, settings{seed: 1, steps: 1200}, t.Output()))
	})

	t.Run("a planted fault is found, shrunk and written down", func(t *testing.T) {
		var report strings.Builder
		h := start(t, settings{seed: 1, steps: 40, kinds: []string{"ConfigMap"}, out: t.TempDir(), shrink: 60}, &report)
		h.model.Mutating = []cluster.Hook{labelUpdates}
		if err := h.run(t.Context()); err != nil {
			t.Fatal(err)
		}
		files, _ := filepath.Glob(filepath.Join(h.out, "*.yaml"))
		if h.total.verdicts[differs] == 0 || len(files) == 0 || !strings.Contains(report.String(), "planted") {
			t.Fatalf("the fault was not reported:\n%s", &report)
		}
		scenario, err := fixtures.Load(files[0])
		if err != nil {
			t.Fatal(err)
		}
		if r, err := h.replay(t.Context(), scenario.Steps); err != nil || r.verdict != differs || len(scenario.Steps) != 2 {
			t.Errorf("want a creation and one update that differs, got %v: %v, %v", scenario.Steps, r.verdict, err)
		}
	})
}

func TestAgainstAStockPlane(t *testing.T) {
	kinds := []string{generate.Governed, "Pod", "Job", "Node", "PersistentVolume"}
	h, err := newHunt(t.Context(), controlplane.StockForTest(t, smallServiceRange).Config(), settings{seed: 1, steps: 600, kinds: kinds, stock: true}, t.Output())
	if err != nil {
		t.Fatal(err)
	}
	mustAgree(t, h)
}

func mustAgree(t *testing.T, h *hunt) {
	t.Helper()
	if err := h.run(t.Context()); err != nil {
		t.Fatal(err)
	}
	h.printSummary()
	if count := h.total.verdicts[differs]; count > 0 {
		t.Errorf("%d accepted steps differ", count)
	}
	if h.total.accepted() < h.steps*2/5 {
		t.Errorf("the server accepted only %d steps, which proves little", h.total.accepted())
	}
	met := 0
	for _, count := range h.met {
		met += min(1, count.refused+count.changed)
	}
	if met < 4 {
		t.Errorf("the steps met only %d kinds of rule, which proves little", met)
	}
}

func labelUpdates(_ context.Context, admission *cluster.Admission) error {
	if admission.Operation != cluster.Update {
		return nil
	}
	return unstructured.SetNestedField(admission.Object.Object, "yes", "metadata", "labels", "planted")
}
