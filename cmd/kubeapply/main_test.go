package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// testdata/live.yaml is a real server's dump of app.yaml at its first image, after a scale to 5.
const (
	planApp  = "plan -f testdata/app.yaml --live testdata/live.yaml"
	scenario = "../../fixtures/replicas/client-side-reverts.yaml"
	settings = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}`
	token    = `{apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {password: hunter2}}`
	widget   = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}, spec: {tags: [a]}}`
)

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return execute(ctx, rootCommand(), args, stdin, stdout, stderr)
}

// invoke runs a command line whose words are separated by spaces.
func invoke(t *testing.T, line, stdin string) (code int, stdout, stderr string) {
	t.Helper()
	var out, errs bytes.Buffer
	code = run(t.Context(), strings.Fields(line), strings.NewReader(stdin), &out, &errs)
	return code, out.String(), errs.String()
}

func fileText(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestCommands(t *testing.T) {
	app := fileText(t, "testdata/app.yaml")
	unchanged := strings.NewReplacer("replicas: 3", "replicas: 5", "web:2", "web:1").Replace(app)
	tests := []struct {
		reason, line, stdin string
		code                int
		says                string
	}{
		{"a revert is a change", planApp, "", 1, "reverted .spec.replicas: 5 -> 3"},
		{"an empty file", "plan -f -", "", 2, "no objects"},
		{"a conflict is a refusal", planApp + " --server-side", "", 2, "conflict .spec.replicas"},
		{"force", planApp + " --server-side --force-conflicts", "", 1, "forced .spec.replicas"},
		{"overwrite off", planApp + " --overwrite=false", "", 2, "refused"},
		{"a cause stops the release", planApp + " --fail-on reset,reverted", "", 2, "--fail-on: .spec.replicas of Deployment default/web is reverted"},
		{"another cause does not", planApp + " --fail-on collateral", "", 1, "reverted"},
		{"an unknown cause", planApp + " --fail-on revert", "", 2, "reverted"},
		{"matching the live value", "plan -f - --live testdata/live.yaml --fail-on reverted", unchanged, 1, "configured"},
		{"Markdown", planApp + " -o markdown", "", 1, "`.spec.replicas`"},
		{"an unknown format", planApp + " -o yaml", "", 2, "text, json, markdown or diff"},
		{"no dump is an empty cluster", "plan -f - -n shop", settings, 1, "ConfigMap shop/settings"},
		{"standard input beside a file", "plan -f testdata/app.yaml -f -", settings, 1, "2 created"},
		{"standard input twice", "plan -f - --live -", settings, 2, "only once"},
		{"no manifests", "plan", "", 2, "-f"},
		{"a file without -f", "plan testdata/app.yaml", "", 2, "a file follows -f"},
		{"a URL", "plan -f https://example.com/app.yaml", "", 2, "download it"},
		{"a misspelled command", "plna", "", 2, "\n  plan\n"},
		{"no path", "schema", "", 2, "such as deployment.spec.replicas"},
		{"a missing file", "plan -f testdata/none.yaml", "", 2, "none.yaml"},
		{"a broken dump", "plan -f testdata/app.yaml --live -", "a: [", 2, "--live: STDIN"},
		{"a dump without managedFields", "plan -f testdata/app.yaml --live -", app, 1, "--show-managed-fields"},
		{"an unknown kind", "plan -f -", widget, 2, "Widget"},
		{"its definition", "plan -f - --crd testdata/widgets.yaml", widget, 1, "Widget default/one"},
		{"no definition in --crd", "plan -f - --crd testdata/app.yaml", widget, 2, "no CustomResourceDefinition"},
		{"an unknown release", planApp + " --kube-version 1.2", "", 2, "1.34"},
		{"an ApplySet", "plan -f - -n default --applyset shop --prune", settings, 1, "created"},
		{"pruning everything", planApp + " --prune", "", 2, "not modelled"},
		{"pruning by label", "plan -f - --live testdata/live.yaml --prune -l !none", settings, 1, "1 deleted"},
		{"a rollback with manifests", planApp + " --helm shop --helm-action rollback", "", 2, "takes no -f"},
		{"a revision without a rollback", planApp + " --helm shop --helm-revision 1", "", 2, "needs --helm-action rollback"},
		{"Helm does not adopt", planApp + " --helm shop", "", 2, "refused"},
		{"unless told to", planApp + " --helm shop --helm-version 3 --take-ownership", "", 1, "configured"},
		{"a Helm flag without Helm", planApp + " --take-ownership", "", 2, "needs --helm"},
		{"a kubectl flag with Helm", planApp + " --helm shop --applyset a", "", 2, "--applyset is not modelled for Helm"},
		{"secrets on request", "plan -f - --show-defaults --show-secrets", token, 1, "aHVudGVyMg=="},

		{"owners of a path", "owners -f testdata/live.yaml .spec.replicas", "", 0, "kube-controller-manager (update of scale)  .spec.replicas"},
		{"owners of no such path", "owners -f testdata/live.yaml .spec.replica", "", 2, "replica"},
		{"owners without managedFields", "owners -f -", app, 0, "--show-managed-fields"},

		{"the engines agree", "schema deployment.spec.template.spec.containers", "", 0, "a map by name"},
		{"the engines differ", "schema svc.spec.ports", "", 0, "items merge by port\n  server-side  a map by port and protocol"},
		{"inside an atomic list", "schema deployments.apps.spec.template.spec.tolerations.key", "", 0, "together with .spec.template.spec.tolerations"},
		{"a group with dots", "schema widgets.example.com.spec.tags --crd testdata/widgets.yaml", "", 0, "replaced whole\n  server-side  a set"},
		{"another version", "schema hpa.spec.targetCPUUtilizationPercentage --api-version autoscaling/v1", "", 0, "integer"},
		{"no such field", "schema deployment.spec.replica", "", 2, `no field "replica"`},

		{"a story", "replay " + scenario, "", 0, "3. kubectl apply\n   deployment.apps/web configured"},
		{"a history", "replay - --history .spec.replicas", fileText(t, scenario), 0, "3 -> 5, owned by kube-controller-manager"},
		{"a history of nothing", "replay --history .spec.replica " + scenario, "", 2, "replica"},
	}
	for _, test := range tests {
		t.Run(test.reason, func(t *testing.T) {
			code, stdout, stderr := invoke(t, test.line, test.stdin)
			if code != test.code || !strings.Contains(stdout+stderr, test.says) {
				t.Errorf("exit %d, want %d with %q in:\n%s%s", code, test.code, test.says, stdout, stderr)
			}
		})
	}
}

func TestADumpMayRepeatAnObject(t *testing.T) {
	_, once, _ := invoke(t, "owners -f testdata/live.yaml", "")
	if _, twice, stderr := invoke(t, "owners -f testdata/live.yaml -f testdata/live.yaml", ""); twice != once || once == "" || stderr != "" {
		t.Errorf("got\n%s%s\nwant\n%s", twice, stderr, once)
	}
}

func TestNoChangeExitsWithZero(t *testing.T) {
	first := strings.NewReplacer("web:2", "web:1").Replace(fileText(t, "testdata/app.yaml"))
	_, created, _ := invoke(t, "plan -f - -o json", first)
	var report struct {
		Objects []struct{ After json.RawMessage }
	}
	if err := json.Unmarshal([]byte(created), &report); err != nil {
		t.Fatal(err)
	}
	dump := t.TempDir() + "/live.json"
	if err := os.WriteFile(dump, report.Objects[0].After, 0o600); err != nil {
		t.Fatal(err)
	}
	if code, stdout, stderr := invoke(t, "plan -f - --live "+dump, first); code != exitUnchanged {
		t.Errorf("exit %d:\n%s%s", code, stdout, stderr)
	}
}

func TestUsersTextIsNeitherLeakedNorObeyed(t *testing.T) {
	const hostile = `{apiVersion: v1, kind: ConfigMap, metadata: {name: "a\e[2J\x9b"}, data: {"k\e[2J": "v\e[2J"}}`
	for _, line := range []string{
		"plan -f - --show-defaults", "plan -f - -o json", "plan -f - -o diff", "plan -f - -o markdown --show-defaults", "owners -f -", "owners -f - -o json",
	} {
		_, stdout, stderr := invoke(t, line, "---\n"+token+"\n---\n"+hostile)
		if !strings.Contains(stdout, "token") {
			t.Errorf("%s printed no Secret:\n%s%s", line, stdout, stderr)
		}
		for _, unwanted := range []string{"hunter2", "aHVudGVyMg", "\x1b", "\u009b"} {
			if strings.Contains(stdout+stderr, unwanted) {
				t.Errorf("%s printed %q", line, unwanted)
			}
		}
	}
}

// Programs read this JSON, so its keys stay.
func TestJSONOutput(t *testing.T) {
	for line, want := range map[string]string{
		"owners -f testdata/live.yaml .spec.replicas -o json": `{"objects": [{
			"object": {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": "default", "name": "web"},
			"fields": [{"path": ".spec.replicas", "value": 5, "owners": [
				{"manager": "kube-controller-manager", "operation": "Update", "apiVersion": "apps/v1", "subresource": "scale"}]}]}],
			"managers": [{"manager": "kube-controller-manager", "operation": "Update", "subresource": "scale", "objects": 1, "fields": 1, "shared": 0}]}`,
		"schema pod.metadata.finalizers -o json": `{"apiVersion": "v1", "kind": "Pod", "path": ".metadata.finalizers",
			"type": "list", "listType": "set", "patchStrategy": "merge"}`,
	} {
		_, stdout, stderr := invoke(t, line, "")
		var got, wanted any
		if err := json.Unmarshal([]byte(stdout), &got); err != nil {
			t.Fatal(line, err, stderr)
		}
		if err := json.Unmarshal([]byte(want), &wanted); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(wanted, got); diff != "" {
			t.Errorf("%s:\n%s", line, diff)
		}
	}
}

func TestProgressShowsOnlyOnATerminal(t *testing.T) {
	for enabled, want := range map[bool]string{true: "\r\x1b[Kplanning: 1 of 2 objects\r\x1b[K", false: ""} {
		var out bytes.Buffer
		p := newProgress(&out)
		p.enabled, p.next = p.enabled || enabled, time.Time{}
		p.update(1, 2)
		p.clear()
		if out.String() != want {
			t.Errorf("got %q, want %q", out.String(), want)
		}
	}
}

func TestAnotherVersionOfKubectlIsNoChangeToAnApplySet(t *testing.T) {
	const plan = "plan -f - -n default --applyset configmaps/shop"
	var first struct {
		Objects []struct{ After json.RawMessage }
	}
	_, stdout, _ := invoke(t, plan+" -o json", settings)
	if err := json.Unmarshal([]byte(stdout), &first); err != nil || len(first.Objects) != 2 {
		t.Fatalf("%v: %s", err, stdout)
	}
	dump := string(first.Objects[0].After) + string(first.Objects[1].After)
	older := strings.Replace(dump, "kubectl/v1.", "kubectl/v0.", 1)
	if code, stdout, stderr := invoke(t, plan+" --live "+writeFile(t, t.TempDir()+"/live.json", older), settings); older == dump || code != 0 {
		t.Errorf("exit %d:\n%s%s", code, stdout, stderr)
	}
}
