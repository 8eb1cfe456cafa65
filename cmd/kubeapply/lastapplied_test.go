package main

import (
	"fmt"
	"strings"
	"testing"
)

// appliedSettings is a stored ConfigMap whose annotation has the given text, and whose key an edit owns.
func appliedSettings(namespace, name, lastApplied string) string {
	return fmt.Sprintf(`---
apiVersion: v1
kind: ConfigMap
metadata:
  name: %s
  namespace: %s
  resourceVersion: "7"
  annotations: {kubectl.kubernetes.io/last-applied-configuration: %q}
  managedFields:
  - manager: kubectl-client-side-apply
    operation: Update
    apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1: {"f:metadata": {"f:annotations": {"f:kubectl.kubernetes.io/last-applied-configuration": {}}}}
  - {manager: kubectl-edit, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:data": {"f:a": {}}}}
data: {a: b}
`, name, namespace, lastApplied)
}

func settingsManifest(namespace, name, value string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": %q, "namespace": %q}, "data": {"a": %q}}`, name, namespace, value)
}

func TestPlanFromLastApplied(t *testing.T) {
	const plan = "plan --from-last-applied --live - "
	usual := appliedSettings("shop", "same", settingsManifest("shop", "same", "b"))
	edited := appliedSettings("other", "edited", settingsManifest("other", "edited", "old"))
	for _, tt := range []struct {
		reason, flags, dump string
		code                int
		says                string
	}{
		{"an edit since the last apply conflicts", "", usual + edited, exitError, "conflict .data.a"},
		{"and is reverted client-side", "--server-side=false", usual + edited, exitChanged, "reverted .data.a"},
		{"-n leaves the others out", "-n shop", usual + edited, exitChanged, "will share fields with kubectl-edit"},
		{"an object without the annotation is counted", "", usual + "---\n" + settings, exitChanged, "1 of 2 objects are left out"},
		{"a mirror does not stand for its original", "", usual + appliedSettings("mirror", "edited", settingsManifest("other", "edited", "old")),
			exitChanged, "that of another object"},
		{"a broken annotation stops a gate", "--fail-on unchecked", usual + appliedSettings("shop", "broken", "{"), exitError, "unreadable-last-applied"},
		{"nothing to plan is no calm answer", "", settings, exitError, "no object has a usable last-applied"},
		{"there is one source of manifests", "-f testdata/app.yaml", usual, exitError, "--filename cannot go with"},
		{"-A is not dropped in silence", "-A -n shop", usual, exitError, "-A cannot go with -n"},
		{"last-applied is kubectl's", "--helm shop", usual, exitError, "--helm cannot go with"},
	} {
		if code, stdout, stderr := invoke(t, plan+tt.flags, tt.dump); code != tt.code || !strings.Contains(stdout+stderr, tt.says) {
			t.Errorf("%s: exit %d, want %d and %q:\n%s%s", tt.reason, code, tt.code, tt.says, stdout, stderr)
		}
	}
}
