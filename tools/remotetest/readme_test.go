package remotetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheReadmesPreview(t *testing.T) {
	admin := Admin(t)
	admin.Apply(deployment("replicas: 3", ""))
	project := t.TempDir()
	for name, text := range map[string]string{
		"deploy/web.yaml":               Join(deployment("replicas: 4", "")),
		"chart/Chart.yaml":              "{apiVersion: v2, name: shop, version: 1.0.0}",
		"chart/templates/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Values.name }}\n",
		"prod.yaml":                     "name: settings",
		"helm":                          "#!/bin/sh\nexec helm4 \"$@\"\n",
	} {
		path := filepath.Join(project, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	lines := strings.Split(strings.TrimSpace(Documented(t, "README.md", "--from-cluster")), "\n")
	wanted := []string{".spec.replicas", "ConfigMap " + admin.Namespace + "/settings"}
	if len(lines) != len(wanted) {
		t.Fatalf("the README has %q", lines)
	}
	environment := admin.Reader().Command("kubeapply").Env
	for i, line := range lines {
		shell := exec.CommandContext(t.Context(), "sh", "-c", `PATH="$PWD:$PATH"; `+line)
		shell.Dir, shell.Env = project, environment
		if output, _ := shell.CombinedOutput(); shell.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), wanted[i]) {
			t.Errorf("%s: %s\n%s", line, shell.ProcessState, output)
		}
	}
}
