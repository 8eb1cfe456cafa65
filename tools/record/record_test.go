package main

import (
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

// The sample has each operation, and its golden file each key.
const sample = "../../fixtures/testdata/formats/1/sample"

func needPrograms(t *testing.T) {
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kubectl", "helm3", "helm4"} {
		if _, err := controlplane.Program(name); err != nil {
			t.Skip(err)
		}
	}
}

// serverRelease returns the catalog of the kube-apiserver that the tests run against.
func serverRelease(t *testing.T) *openapi.Catalog {
	t.Helper()
	program, err := controlplane.Program("kube-apiserver")
	if err != nil {
		t.Fatal(err)
	}
	output, err := exec.CommandContext(t.Context(), program, "--version").Output()
	if err != nil {
		t.Fatal(err)
	}
	catalog, err := openapi.Release(strings.TrimSpace(strings.TrimPrefix(string(output), "Kubernetes")))
	if err != nil {
		t.Fatal(err)
	}
	return catalog
}

func copied(t *testing.T, from string, change *strings.Replacer) string {
	t.Helper()
	base := filepath.Join(t.TempDir(), "copy")
	for _, extension := range []string{".yaml", ".json"} {
		text, err := os.ReadFile(from + extension)
		if err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(base+extension, []byte(change.Replace(string(text))), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return base + ".yaml"
}

func TestVerifyAgreesWithRecordingsAndOnlyWithThem(t *testing.T) {
	needPrograms(t)
	if recorded := openapi.Builtin().Release(); serverRelease(t).Release() != recorded {
		t.Skip("the recordings are of Kubernetes", recorded)
	}
	const withSetup = "../../fixtures/testdata/formats/1/scenarios/setup.yaml"
	const reverts = "../../fixtures/replicas/helm3-reverts"
	wrong := copied(t, reverts, strings.NewReplacer(`"replicas": 5`, `"replicas": 6`))
	// Each step on a stock plane waits for seconds, so this is the only one.
	const onStock = "../../fixtures/testdata/cascade/orphan.yaml"
	// The same objects come twice, which works only if each scenario cleans up.
	err := run(t.Context(), []string{reverts + ".yaml", "../../fixtures/testdata/applyset/custom-parent.yaml", withSetup, onStock, wrong}, true, io.Discard)
	if err == nil || strings.Count(err.Error(), "differs") != strings.Count(err.Error(), "copy.json differs") || !strings.Contains(err.Error(), "copy.json differs: step 2: written Deployment.apps default/web .spec.replicas") {
		t.Errorf("want differences only in the copy that was changed; got %v", err)
	}
}

func TestARecordingIsAGoldenTest(t *testing.T) {
	needPrograms(t)
	scenario := copied(t, sample, strings.NewReplacer())
	if err := run(t.Context(), []string{scenario}, false, io.Discard); err != nil {
		t.Fatal(err)
	}
	if text, err := os.ReadFile(strings.TrimSuffix(scenario, "yaml") + "json"); err != nil || !strings.Contains(string(text), `"kubernetes": "v1.`) {
		t.Errorf("the recording names no server: %v", err)
	}
	fixtures.Golden(t, scenario, fixtures.GoldenOptions{Options: fixtures.Options{Catalog: serverRelease(t)}})
}

func TestNothingIsRecordedAgainstAnExpectation(t *testing.T) {
	needPrograms(t)
	base := filepath.Join(t.TempDir(), "typo")
	if err := os.WriteFile(base+".yaml", []byte(`steps: [{op: apply, expect: ok, manifest: "kind: ConfigMap"}]`), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := run(t.Context(), []string{base + ".yaml"}, false, io.Discard); err == nil || !strings.Contains(err.Error(), "step 1: expected ok") {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(base + ".json"); err == nil {
		t.Error("a recording was written")
	}
}

func TestWritesThatWouldDialOut(t *testing.T) {
	const crds = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
	for _, c := range []struct {
		reason, path, body string
		want               bool
	}{
		{"any APIService", "/apis/apiregistration.k8s.io/v1/apiservices", `{}`, true},
		{"a conversion webhook", crds, `{"spec":{"conversion":{"strategy":"Webhook"}}}`, true},
		{"one that a JSON patch adds", crds + "/a", `[{"op":"add","path":"/spec/conversion/strategy","value":"Webhook"}]`, true},
		{"a CRD that only has the word", crds, `{"spec":{"names":{"kind":"Webhook"}}}`, false},
		{"an admission webhook, which the server ignores", "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", `{"kind":"MutatingWebhookConfiguration"}`, false},
	} {
		if got := (write{url: &url.URL{Path: c.path}, body: []byte(c.body)}).dialsOut(); got != c.want {
			t.Errorf("%s: got %v", c.reason, got)
		}
	}
}
