package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/internal/kubeconfig"
)

// useKubeconfig makes config's server that of the current context, which is named lab.
func useKubeconfig(t *testing.T, config *rest.Config, namespace string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := kubeconfig.Write(path, kubeconfig.For(config, "lab", namespace)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", path)
}

func TestPlanConnectsOnlyWhenAsked(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	useKubeconfig(t, &rest.Config{Host: server.URL}, "shop")
	for flags, connects := range map[string]bool{
		"": false, "--from-cluster=false": false, "--live testdata/live.yaml": false,
		"--from-cluster": true, "--context lab": true, "--kubeconfig " + os.Getenv("KUBECONFIG"): true,
	} {
		requests.Store(0)
		_, stdout, stderr := invoke(t, "plan -f - "+flags, settings)
		if requests.Load() > 0 != connects || strings.Contains(stderr, "may have expired") != connects || strings.Contains(stdout, "shop") {
			t.Errorf("%q made %d requests, and printed %s%s", flags, requests.Load(), stdout, stderr)
		}
	}
}

func TestAClusterThatCannotBeUsed(t *testing.T) {
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	useKubeconfig(t, &rest.Config{Host: closed.URL}, "")
	folder := t.TempDir()
	broken := func(text string) string {
		path := filepath.Join(t.TempDir(), "kubeconfig")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return "--kubeconfig " + path
	}
	const context = "current-context: lab\ncontexts: [{name: lab, context: {cluster: c, user: u}}]\n"
	noPlugin := context + "clusters: [{name: c, cluster: {server: " + strings.Replace(closed.URL, "http:", "https:", 1) + "}}]\n" +
		"users: [{name: u, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: no-such-plugin, interactiveMode: Never}}}]"
	const saved = "../../internal/snapshot/testdata/v1.json"
	for flags, says := range map[string]string{
		"--from-cluster --save-live " + folder + "/live.json": "cannot reach the cluster at " + closed.URL,
		broken("\n"):                                        "no kubeconfig has a current context",
		broken(context):                                     `no server for the cluster "c"`,
		broken(noPlugin):                                    "no-such-plugin not found\n",
		"--context prod":                                    `no context "prod"; it has ["lab"]`,
		"--from-cluster --context=":                         "is empty",
		"--kubeconfig testdata/none":                        "testdata/none",
		"--kubeconfig testdata/app.yaml":                    "reading the kubeconfig",
		"--save-live " + folder + "/live.json":              "needs --from-cluster",
		"--from-cluster --save-live -":                      "the name of a file",
		"--from-cluster --save-live " + folder:              "no plain file",
		"--from-cluster --save-live " + folder + "/no/live": "--save-live " + folder + "/no/live",
		"--from-cluster --live testdata/live.yaml":          "--live is for a plan without a cluster",
		"--context lab --kube-version 1.33":                 "--kube-version is for a plan without a cluster",
		"--context lab --from-cluster=false":                "--context cannot go with",
		"--kube-version 1.33 --live " + saved:               "has the cluster's own kinds",
	} {
		code, stdout, stderr := invoke(t, "plan -f - "+flags, settings)
		if code != exitError || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, says) {
			t.Errorf("%s: exit code %d, %s%s", flags, code, stdout, stderr)
		}
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestASavedFileHasTheNamespaceAndTheSecrets(t *testing.T) {
	folder := t.TempDir()
	dump, saved := filepath.Join(folder, "dump.yaml"), filepath.Join(folder, "live.json")
	for path, text := range map[string]string{
		dump:  `{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: kube-public}, data: {password: b2xkLXZhbHVl}}`,
		saved: "an earlier file that all may read",
	} {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	useKubeconfig(t, apiserver.Start(t, apiserver.Options{DumpPaths: []string{dump}}).Config(), "kube-public")
	_, first, stderr := invoke(t, "plan -f - -o json --from-cluster --save-live "+saved, token)
	if _, again, _ := invoke(t, "plan -f - -o json --live "+saved, token); first != again || !strings.Contains(first, "configured") {
		t.Errorf("from the cluster: %s%s\nfrom the file: %s", first, stderr, again)
	}
	if strings.Contains(first, "b2xkLXZhbHVl") || !strings.Contains(fileText(t, saved), "b2xkLXZhbHVl") {
		t.Errorf("the value belongs in the file and not in the report: %s", first)
	}
	if info, err := os.Stat(saved); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestProgressCountsRequestsUntilThePlanStarts(t *testing.T) {
	useKubeconfig(t, apiserver.Start(t, apiserver.Options{}).Config(), "")
	var out bytes.Buffer
	shown := newProgress(&out)
	shown.enabled, shown.next = true, time.Time{}
	c, err := (&connectionFlags{}).load()
	if err == nil {
		_, err = c.open(t.Context(), shown)
	}
	if shown.clear(); err != nil || !strings.HasPrefix(out.String(), "\r\x1b[Kreading the cluster: request 1") || !strings.HasSuffix(out.String(), "\r\x1b[K") {
		t.Errorf("printed %q, %v", &out, err)
	}
}
