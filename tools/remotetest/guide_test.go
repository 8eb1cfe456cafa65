package remotetest

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// writeFiles returns a new folder with these files.
func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestTheGuidesJob(t *testing.T) {
	t.Parallel()
	admin := Admin(t)
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	if err := yaml.Unmarshal([]byte(Documented(t, "docs/cluster.md", "jobs:")), &workflow); err != nil {
		t.Fatal(err)
	}
	reader := admin.Reader()
	kubeconfig := reader.Kubectl("", "config", "view", "--flatten")
	checkout := writeFiles(t, map[string]string{
		"overlays/prod/kustomization.yaml": "resources: [web.yaml]", "overlays/prod/web.yaml": Join(deployment("replicas: 3", "")),
	})
	job := func() (summary string, passed bool) {
		page := filepath.Join(t.TempDir(), "summary.md")
		step := exec.CommandContext(t.Context(), "bash", "-e", "-c", workflow.Jobs["plan"].Steps[1].Run)
		step.Dir, step.Env = checkout, reader.Command("kubeapply").Env
		step.Env = append(step.Env, "KUBECONFIG=", "PLAN_KUBECONFIG="+kubeconfig, "GITHUB_STEP_SUMMARY="+page)
		output, err := step.CombinedOutput()
		written, _ := os.ReadFile(page)
		return string(written) + string(output), err == nil
	}
	if summary, passed := job(); !passed || !strings.Contains(summary, "1 created") {
		t.Errorf("a plain change: %s", summary)
	}
	admin.Kubectl("", "apply", "-k", filepath.Join(checkout, "overlays/prod"))
	admin.Kubectl("", "scale", "deployment/web", "--replicas=7")
	if summary, passed := job(); passed || !strings.Contains(summary, "1 reverted") {
		t.Errorf("a surprise: %s", summary)
	}
}

func TestCtrlCLeavesNoFile(t *testing.T) {
	if t.Parallel(); runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent Ctrl-C")
	}
	reading := make(chan struct{}, 1)
	user := Admin(t).Through(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/configmaps/a") {
			server.ServeHTTP(w, r)
			return
		}
		reading <- struct{}{}
		<-r.Context().Done()
	})
	folder := t.TempDir()
	plan := user.Command("kubeapply", "plan", "-f", "-", "--from-cluster", "--save-live", filepath.Join(folder, "live.json"))
	var printed bytes.Buffer
	plan.Stdin, plan.Stdout, plan.Stderr = strings.NewReader(Join(configMap("a", "data: {}"))), &printed, &printed
	if err := plan.Start(); err != nil {
		t.Fatal(err)
	}
	Eventually(t, "the plan reads its object", func() bool { return len(reading) > 0 })
	if err := plan.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	err := plan.Wait()
	if left, _ := os.ReadDir(folder); err == nil || printed.Len() > 0 || len(left) > 0 {
		t.Errorf("it ended with %v, printed %q and left %v", err, &printed, left)
	}
}
