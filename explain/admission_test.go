package explain_test

import (
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/explain"
)

func TestAPlanCreditsAQuotaWithWhatItDeletes(t *testing.T) {
	live := objects(configMap("immutable: true\ndata: {a: '1'}") + `
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget}
spec: {hard: {configmaps: "1"}}
status: {hard: {configmaps: "1"}, used: {configmaps: "1"}}`)
	next := read(configMap("immutable: true\ndata: {a: '2'}") + "\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: second}")
	report := must(explain.Plan(t.Context(), live, next, explain.Options{Kubectl: applyset.Options{Force: true}}))
	if replaced := report.Objects[0]; replaced.Outcome == explain.Refused || !replaced.Written {
		t.Errorf("the object that takes its own place is %s: %s", replaced.Outcome, replaced.Error)
	}
	if second := report.Objects[1]; !strings.Contains(second.Error, "exceeded quota: budget") {
		t.Errorf("one more is %s: %s", second.Outcome, second.Error)
	}
}

func TestAnAssumedNamespaceHasUnknownLabels(t *testing.T) {
	pod := read("apiVersion: v1\nkind: Pod\nmetadata: {name: x, namespace: shop}\nspec: {hostPID: true, containers: [{name: a, image: a}]}")
	report := must(explain.Plan(t.Context(), nil, pod, explain.Options{}))
	if report.Refused() || !strings.Contains(strings.Join(report.Warnings, "\n"), "not checked: the dump lacks Namespace shop") {
		t.Errorf("refused: %t, warned %q", report.Refused(), report.Warnings)
	}
}

func TestAHelmPlanChargesItsRecord(t *testing.T) {
	for hard, want := range map[string]string{"0": "revision is kept in a Secret", "1": "exceeded quota: budget", "2": ""} {
		live := objects("apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: budget}\nspec: {hard: {secrets: " + hard + "}}\n" +
			"status: {hard: {secrets: " + hard + "}, used: {secrets: 0}}")
		report := must(explain.Plan(t.Context(), live, read(secret("")), explain.Options{Helm: &explain.Helm{Release: &helm.Release{Name: "shop"}}}))
		said := strings.Join(report.Errors, "\n")
		for _, obj := range report.Objects {
			said += obj.Error
		}
		if report.Refused() != (want != "") || !strings.Contains(said, want) {
			t.Errorf("with room for %s, refused: %t, said %q", hard, report.Refused(), said)
		}
	}
}
