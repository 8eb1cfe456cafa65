package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeapply/kubeapply/explain"
)

// The real kubectl and Helm are rehearsed in tools/remotetest. Here the tool is this test's own program.

const (
	webPath      = "/apis/apps/v1/namespaces/default/deployments/web"
	settingsPath = "/api/v1/namespaces/default/configmaps"
	applyType    = "application/apply-patch+yaml"
	mergeType    = "application/merge-patch+json"
)

// TestAsTool sends each argument as a request: "METHOD PATH TYPE BODY". It fails if one is refused.
func TestAsTool(t *testing.T) {
	if flag.NArg() == 0 {
		t.Skip("it is the tool of other tests")
	}
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		t.Fatal(err)
	}
	config.UserAgent = "deployer/1"
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	fmt.Println(fileText(t, os.Getenv("KUBECONFIG")), strings.Join(os.Environ(), "\n"))
	for _, line := range flag.Args() {
		words := append(strings.SplitN(line, " ", 4), "", "")
		request, err := http.NewRequestWithContext(t.Context(), words[0], config.Host+words[1], strings.NewReader(words[3]))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Content-Type", words[2])
		response, err := client.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		answer, _ := io.ReadAll(response.Body)
		if _ = response.Body.Close(); response.StatusCode >= http.StatusBadRequest {
			t.Errorf("%s", answer)
		}
		fmt.Printf("%s\n", answer)
	}
}

func asTool(requests ...string) []string {
	return append([]string{os.Args[0], "-test.run=^TestAsTool$"}, requests...)
}

// rehearse runs a tool on testdata/live.yaml. It sees no kubeconfig but one that the flags name.
func rehearse(t *testing.T, flags string, tool ...string) (code int, stdout, stderr string) {
	t.Helper()
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	var out, errs strings.Builder
	args := append(strings.Fields("rehearse --live testdata/live.yaml "+flags+" --"), tool...)
	code = run(t.Context(), args, strings.NewReader(""), &out, &errs)
	return code, out.String(), errs.String()
}

func TestRehearsalOfAnyTool(t *testing.T) {
	scale := func(replicas int) string {
		return fmt.Sprintf(`PATCH %s %s {"spec":{"replicas":%d}}`, webPath, mergeType, replicas)
	}
	apply := func(query string) string {
		return "PATCH " + webPath + "?fieldManager=ci" + query + " " + applyType + " {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2}}"
	}
	create := "POST " + settingsPath + " application/yaml " + settings
	for _, tt := range []struct {
		reason   string
		requests []string
		code     int
		// want has each outcome, each finding but a new object's, and the names of what is unchecked.
		want []string
	}{
		{"a read changes nothing", []string{"GET " + webPath}, 0, nil},
		{"the status that makes it ready is no finding", []string{scale(1)}, 1, []string{"web configured", "declared .spec.replicas!"}},
		{"nor is it between two writes", []string{scale(1), scale(4)}, 1, []string{"web configured", "declared .spec.replicas!"}},
		{"nor after a wait", []string{"GET /apis/apps/v1/deployments?watch=true&timeoutSeconds=1", scale(5)}, 0, []string{"web unchanged"}},
		{"a conflict", []string{apply("")}, 2, []string{"web refused", "conflict .spec.replicas!"}},
		{"force", []string{apply("&force=true")}, 1, []string{"web configured", "forced .spec.replicas!"}},
		{"a failure keeps what came before it", []string{create, scale(-1)}, 2, []string{"settings created", "web refused", "refused .spec.replicas!"}},
		{"a deletion does not count the stand-in's ReplicaSet", []string{scale(1), "DELETE " + webPath}, 1,
			[]string{"web configured", "declared .spec.replicas!", "web deleted", "removed ."}},
		{"a collection", []string{create, "DELETE " + settingsPath}, 1, []string{"settings created", "settings deleted", "removed ."}},
		{"what the tool deletes by name is no collateral", []string{
			"POST /api/v1/namespaces application/yaml {metadata: {name: shop}}", strings.Replace(create, "default", "shop", 1),
			"DELETE /api/v1/namespaces/shop", "DELETE /api/v1/namespaces/shop/configmaps/settings",
		}, 1, []string{
			"shop created", "settings created", "shop deleted", "removed .", "what controllers made goes too: 1 ServiceAccount",
			"settings deleted", "removed .", "namespace-contents",
		}},
		{"a generated name", []string{strings.Replace(create, "name:", "generateName:", 1)}, 1, []string{"settings created"}},
		{"a dry run", []string{apply("&force=true&dryRun=All")}, 0, []string{"dry-run"}},
		{"what is not served", []string{"GET /api/v1/namespaces/default/pods/web/log"}, 2, []string{"not-served"}},
	} {
		code, stdout, stderr := rehearse(t, "-o json", asTool(tt.requests...)...)
		var report explain.Report
		if err := json.Unmarshal([]byte(stdout), &report); err != nil || code != tt.code {
			t.Errorf("%s: exit %d, want %d: %v\n%s%s", tt.reason, code, tt.code, err, stdout, stderr)
		}
		var got []string
		for _, o := range report.Objects {
			got = append(got, fmt.Sprintf("%.8s %s", o.Ref.Name, o.Outcome))
			for _, f := range o.Findings {
				if o.Outcome != explain.Created {
					got = append(got, fmt.Sprint(f.Cause, " ", f.Path, map[bool]string{true: "!"}[f.Surprising]))
				}
				if len(f.Remedies) > 0 {
					t.Errorf("%s: an unknown tool is offered %q", tt.reason, f.Remedies[0].Summary)
				}
			}
			got = append(got, o.Notes...)
		}
		for _, item := range report.Unchecked {
			got = append(got, item.Name)
		}
		if diff := cmp.Diff(tt.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.reason, diff)
		}
	}
}

func TestARehearsalPrintsNoSecret(t *testing.T) {
	const path = "/api/v1/namespaces/default/secrets"
	requests := []string{
		"POST " + path + " application/yaml " + token,
		"PATCH " + path + "/token " + mergeType + ` {"stringData":{"password":"hunter3"}}`,
		"PATCH " + path + `/token application/json-patch+json [{"op":"add","path":"/data/password","value":"aHVudGVyNA=="}]`,
		"PATCH " + path + `/token application/json-patch+json [{"op":"add","path":"/data/password","value":"hunter5!"}]`,
		"PATCH " + path + "/token application/strategic-merge-patch+json " + `{"data":{"password":["hunter6"]}}`,
	}
	for _, format := range []string{"text --show-defaults", "json", "markdown", "diff"} {
		code, stdout, _ := rehearse(t, "-o "+format, asTool(requests...)...)
		if code != 2 || !strings.Contains(stdout, "token") || strings.Contains(stdout, "hunter") || strings.Contains(stdout, "aHVudGVy") {
			t.Errorf("%s: exit %d:\n%s", format, code, stdout)
		}
	}
}

func TestTheToolSeesOnlyTheCopy(t *testing.T) {
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	const content = `{current-context: other, clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}], users: [{name: u, user: {token: real-token}}],
  contexts: [{name: prod, context: {cluster: c, user: u, namespace: shop}}, {name: other, context: {cluster: c, user: u}}]}`
	if err := os.WriteFile(kubeconfig, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	removed := []string{"HELM_KUBEAPISERVER", "HELM_KUBETOKEN", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "KUBERNETES_MASTER"}
	for _, name := range removed {
		t.Setenv(name, "127.0.0.1")
	}
	code, stdout, stderr := rehearse(t, "--context prod --kubeconfig "+kubeconfig, asTool("GET /version")...)
	if code != 0 || stdout != "Plan: no objects.\n" {
		t.Errorf("exit %d, and more than the report on standard output:\n%s", code, stdout)
	}
	for _, wanted := range []string{"current-context: prod", "namespace: shop", "KUBECONFIG=" + scratch} {
		if !strings.Contains(stderr, wanted) {
			t.Errorf("the tool does not see %q", wanted)
		}
	}
	for _, hidden := range append(removed, "real-token", "127.0.0.1:1\n", "name: other") {
		if strings.Contains(stderr, hidden) {
			t.Errorf("the tool sees %q", hidden)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(scratch, "kubeapply*")); len(left) > 0 {
		t.Errorf("%s is left", left)
	}
}

func TestDetoursAreRefusedByName(t *testing.T) {
	for command, name := range map[string]string{
		"kubectl|apply|--kubeconfig|other":                      "--kubeconfig",
		"kubectl|--server=https://user:pw@127.0.0.1:1|apply":    "--server",
		"kubectl|apply|-s|127.0.0.1":                            "-s",
		"kubectl|apply|-Rs127.0.0.1":                            "-s",
		"wrapper|-s|https://127.0.0.1:1":                        "-s",
		"helm|upgrade|--kube-apiserver=127.0.0.1":               "--kube-apiserver",
		"helm|upgrade|--kube_apiserver|127.0.0.1":               "--kube_apiserver",
		"operator|-kubeconfig=other":                            "-kubeconfig",
		"sh|-ec|true; kubectl '--kubeconfig' other apply":       "--kubeconfig",
		"env|KUBECONFIG=other|kubectl":                          "KUBECONFIG",
		"env|HELM_KUBEAPISERVER=127.0.0.1|helm":                 "HELM_KUBEAPISERVER",
		"env|-i|kubectl":                                        "env -i",
		"sh|-c|unset KUBECONFIG; kubectl apply":                 "unset KUBECONFIG",
		"sudo|kubectl":                                          "sudo",
		"kubectl|apply|--server-side|-nkube-system|-fsvc":       "",
		"helm|upgrade|--set|args=--v=2 --kubeconfig=/etc/own":   "",
		"kubectl|run|job|--image=x|--|tool|-s|--server=db":      "",
		"kubectl|create|job|x|--|sh|-c|tool --master=db":        "",
		"kubectl|run|job|-s|other|--|tool":                      "-s",
		"env|--|kubectl|run|job|-s|other":                       "-s",
		"kubectl|plugin|--|--server=other":                      "--server",
		"sh|-c|kubectl run x -- tool; helm --kubeconfig other":  "--kubeconfig",
		"sh|-c|kubectl run x -- $(kubectl -s other get cm)":     "-s",
		"sh|-c|kubectl patch -p 'a;b' 2>&1 \\\n -s other":       "-s",
		"sh|-c|kubectl get cm > a && jq -s . a":                 "",
		"sh|-c|curl -s https://127.0.0.1 >a; kubectl apply -fa": "",
		"helm|template|-s|templates/web.yaml":                   "",
	} {
		err := refuseDetours(strings.Split(command, "|"))
		if refused := fmt.Sprint(err); name == "" && err != nil || name != "" && !strings.Contains(refused, "argument "+name+" is refused") || strings.Contains(refused, "pw@") {
			t.Errorf("%s: got %v, want a refusal of %q", command, err, name)
		}
	}
}

func TestARehearsalWithoutAReport(t *testing.T) {
	for _, tt := range []struct {
		flags string
		tool  []string
		says  string
	}{
		{"", nil, "name the tool after --"},
		{"kubectl", nil, `put -- before the tool "kubectl"`},
		{"", []string{"./no-such-tool"}, "cannot be run"},
		{"", asTool(), "never called the copy, so there is nothing to report"},
		{"", append(asTool(), "-nonsense"), "failed with exit code 2, and never called the copy"},
		{"", append(asTool("GET /version"), "--kubeconfig=other"), "--kubeconfig is refused"},
		{"--from-cluster", asTool("GET /version"), "cannot go with --live"},
		{"--context=", asTool("GET /version"), "--context is empty"},
		{"--context=gone", asTool("GET /version"), `no context "gone"`},
		{"--fail-on nonsense", asTool("GET /version"), "is not known"},
	} {
		code, stdout, stderr := rehearse(t, tt.flags, tt.tool...)
		if code != 2 || stdout != "" || !strings.Contains(stderr, tt.says) || strings.Contains(stderr, "gitVersion") {
			t.Errorf("%s -- %q: exit %d, want 2 with %q:\n%s%s", tt.flags, tt.tool, code, tt.says, stdout, stderr)
		}
	}
}
