package explain_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/explain/render"
	"github.com/kubeapply/kubeapply/internal/patch"
)

func FuzzPlan(f *testing.F) {
	for seed := range uint64(4) {
		w, d := newWorld(f), diceOf(seed)
		w.play(clientSide(widgets))
		draw := []func() tree{d.deployment, d.service, d.secret, d.widget}[seed]
		w.play(d.turns(draw)...)
		for _, obj := range w.cluster.Objects() {
			if obj.GetName() == "x" {
				f.Add(string(must(json.Marshal(obj))), string(must(json.Marshal(draw()))), string(must(json.Marshal(draw()))), uint8(seed))
			}
		}
	}
	f.Add(configMap("data: {a: '1'}"), configMap("data: null"), configMap("data: [1]"), uint8(0))
	definitions := objects(widgets)
	f.Fuzz(func(t *testing.T, live, next, previous string, way uint8) {
		options := explain.Options{CRDs: definitions, Previous: read(previous)}
		switch way % 4 {
		case 1, 2:
			options.Kubectl = applyset.Options{ServerSide: true, ForceConflicts: way%4 == 2}
		case 3:
			options.Helm = &explain.Helm{Release: &helm.Release{Name: "shop"}, Options: helm.Options{TakeOwnership: true}}
		}
		report, err := explain.Plan(t.Context(), objects(live), read(next), options)
		if err != nil {
			return
		}
		if text := string(must(json.Marshal(report))); strings.Contains(text, patch.Panicked) {
			t.Errorf("a panic was recovered: %s", text)
		}
		for _, finding := range report.Findings() {
			if _, err := explain.ParseCause(string(finding.Cause)); err != nil || finding.Path == "" || finding.Reason == "" {
				t.Errorf("an incomplete finding: %+v", finding)
			}
		}
		for _, err := range []error{render.JSON(io.Discard, report), render.Text(io.Discard, report, render.Options{})} {
			if err != nil {
				t.Error(err)
			}
		}
	})
}
