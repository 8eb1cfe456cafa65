//go:build unix

package main

import (
	"bufio"
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeapply/kubeapply/internal/httpcases"
)

// asCommand makes the test binary be kubeapply, for tests that need a process to signal.
const asCommand = "KUBEAPPLY_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

// startCommand starts kubeapply as a process, and returns its standard output.
func startCommand(t *testing.T, args ...string) (*exec.Cmd, *bufio.Scanner) {
	t.Helper()
	process := exec.CommandContext(t.Context(), os.Args[0], args...)
	process.Env = append(os.Environ(), asCommand+"=yes")
	stdout, err := process.StdoutPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	return process, bufio.NewScanner(stdout)
}

func exitAfter(t *testing.T, process *exec.Cmd, signal os.Signal) int {
	t.Helper()
	if err := process.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	_ = process.Wait() // the code tells
	return process.ProcessState.ExitCode()
}

func TestServeIsReadyOnceTheKubeconfigAppears(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "lab config")
	process, stdout := startCommand(t, "serve", "--stock", "--kube-version", "1.33", "--live", "testdata/live.yaml", "--crd", "testdata/widgets.yaml", "--write-kubeconfig", path)
	data, err := os.ReadFile(path)
	for deadline := time.Now().Add(2 * time.Minute); err != nil && time.Now().Before(deadline); data, err = os.ReadFile(path) {
		time.Sleep(time.Millisecond)
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(data)
	if err != nil {
		t.Fatal(err)
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []httpcases.Case{
		{Why: "--crd", Send: "GET /apis/example.com/v1/widgets"},
		{Why: "--live", Send: "GET /apis/apps/v1/namespaces/default/deployments/web", Has: map[string]any{"spec": map[string]any{"replicas": 5.0}}},
		{Why: "--stock", Send: "GET /api/v1/namespaces/kube-system/serviceaccounts/default"},
		{Why: "--kube-version", Send: "GET /version", Has: map[string]any{"minor": "33"}},
	} {
		c.Code = http.StatusOK
		if err := c.Check(client, config.Host); err != nil {
			t.Error(err)
		}
	}
	if stdout.Scan(); stdout.Text() != "export KUBECONFIG='"+path+"'" {
		t.Errorf("it printed %q", stdout.Text())
	}
	if code := exitAfter(t, process, syscall.SIGTERM); code != 0 {
		t.Errorf("exit %d", code)
	}
}

func TestServePassesSignalsOnAndCleansUp(t *testing.T) {
	t.Parallel()
	const wait = `echo "$KUBECONFIG"; while :; do sleep 0.05; done`
	for _, tt := range []struct {
		script string
		signal syscall.Signal
		code   int
	}{
		{`trap "exit 7" TERM; ` + wait, syscall.SIGTERM, 7},
		{`trap "exit 0" INT; ` + wait, syscall.SIGINT, 0},
		{wait, syscall.SIGTERM, 143},
	} {
		process, stdout := startCommand(t, "serve", "--", "sh", "-c", tt.script)
		stdout.Scan()
		kubeconfig := stdout.Text()
		if _, err := os.Stat(kubeconfig); err != nil {
			t.Error(err)
		}
		if code := exitAfter(t, process, tt.signal); code != tt.code {
			t.Errorf("%s: exit %d after %v, want %d", tt.script, code, tt.signal, tt.code)
		}
		if _, err := os.Stat(filepath.Dir(kubeconfig)); !os.IsNotExist(err) {
			t.Errorf("the folder of %s is left: %v", kubeconfig, err)
		}
	}
}

func TestServeGivesItsCommandNoOtherCluster(t *testing.T) {
	for _, name := range []string{"KUBECONFIG", "HELM_KUBEAPISERVER", "HELM_KUBECONTEXT", "KUBERNETES_SERVICE_HOST", "KUBERNETES_MASTER", "UNRELATED"} {
		t.Setenv(name, "from-the-shell")
	}
	t.Chdir(t.TempDir())
	var out bytes.Buffer
	script := `cd /; env | grep from-the-shell; echo "$USE_EXISTING_CLUSTER"; grep -c 127.0.0.1 "$KUBECONFIG"; cat; exit 3`
	code := run(t.Context(), []string{"serve", "--write-kubeconfig", "relative", "--", "sh", "-c", script}, strings.NewReader("input"), &out, &out)
	if want := "UNRELATED=from-the-shell\ntrue\n1\ninput"; code != 3 || out.String() != want {
		t.Errorf("exit %d with %q, want 3 with %q", code, &out, want)
	}
}

func TestServeStartsNothingOnAMistake(t *testing.T) {
	for line, says := range map[string]string{
		"serve echo started":         `put -- before the command "echo"`,
		"serve --":                   "no command after --",
		"serve -- ./no-such-program": "no-such-program",
		"serve --live testdata/none.yaml -- echo started":     "none.yaml",
		"serve --crd testdata/app.yaml -- echo started":       "there is no CustomResourceDefinition",
		"serve --kube-version 1.2 -- echo started":            "1.34",
		"serve --write-kubeconfig testdata -- echo started":   "no plain file",
		"serve --write-kubeconfig none/there -- echo started": "none/there",
	} {
		if code, stdout, stderr := invoke(t, line, ""); code != exitError || stdout != "" || !strings.Contains(stderr, says) {
			t.Errorf("%s: exit %d with %q and %q, want 2 with %q", line, code, stdout, stderr, says)
		}
	}
}
