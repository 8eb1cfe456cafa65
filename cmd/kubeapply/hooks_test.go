package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/explain"
)

// testdata/hooks/live.yaml has the release's one object, and one hook that an earlier run left.
const planHooks = "plan --helm shop --helm-version 3 --live testdata/hooks/live.yaml --previous testdata/hooks/chart.yaml -f -"

func TestHooksAreNoChange(t *testing.T) {
	chart := fileText(t, "testdata/hooks/chart.yaml")
	for format, says := range map[string]string{
		"text":     "Plan: 1 unchanged. No surprises.\n\nHOOKS\npre-upgrade ConfigMap default/before: created in place of the one that is there\n",
		"markdown": "<summary>Hooks</summary>\n\n- pre-upgrade **`ConfigMap default/before`:**",
		"json":     `"changed": false`,
	} {
		if code, stdout, stderr := invoke(t, planHooks+" -o "+format, chart); code != exitUnchanged || !strings.Contains(stdout, says) {
			t.Errorf("exit %d, want 0 with %q in:\n%s%s", code, says, stdout, stderr)
		}
	}
	var report explain.Report
	_, stdout, _ := invoke(t, planHooks+" -o json", chart)
	if err := json.Unmarshal([]byte(stdout), &report); err != nil || len(report.Objects) != 1 || len(report.Hooks) != 2 {
		t.Fatalf("want one object and two hooks (%v):\n%s", err, stdout)
	}
	if h := report.Hooks[1]; h.Ref.Name != "after" || h.Event != "post-upgrade" || h.Outcome != explain.Created || !h.Temporary {
		t.Errorf("the last hook is %+v", h)
	}
}

func TestARefusedHookFailsThePlan(t *testing.T) {
	chart := strings.Replace(fileText(t, "testdata/hooks/chart.yaml"), "name: after", "name: After", 1)
	code, stdout, _ := invoke(t, planHooks, chart)
	if code != exitError || !strings.Contains(stdout, "RFC 1123") || !strings.Contains(stdout, "post-upgrade ConfigMap default/After: refused") {
		t.Errorf("exit %d:\n%s", code, stdout)
	}
}
