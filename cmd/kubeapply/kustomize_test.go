package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestKustomize(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "base", "app.yaml"), fileText(t, "testdata/app.yaml"))
	writeFile(t, filepath.Join(dir, "base", "kustomization.yaml"), "resources: [app.yaml]")
	writeFile(t, filepath.Join(dir, "prod", "space.yaml"), "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: base}}}")
	writeFile(t, filepath.Join(dir, "prod", "kustomization.yaml"), `{namespace: shop, resources: [../base, space.yaml],
  configMapGenerator: [{name: settings, literals: [a=b], options: {labels: {tier: app}}}]}`)
	writeFile(t, filepath.Join(dir, "slip", "kustomization.yaml"), "secretGenerator: [{name: token, literals: [password=hunter2, hunter3]}]")
	for _, tt := range []struct {
		reason, line string
		code         int
		says         string
	}{
		{"a base", "-k " + dir + "/base --live testdata/live.yaml", 1, "reverted .spec.replicas: 5 -> 3"},
		{"the namespace goes first, as in kubectl", "-k " + dir + "/prod", 1, "3 created"},
		{"a generated name", "-k " + dir + "/prod", 1, "ConfigMap shop/settings-"},
		{"a selector, which leaves out the namespace", "-k " + dir + "/prod -l tier=app", 1, "1 created"},
		{"a Secret in an error", "-k " + dir + "/slip", 2, "[password=*** ***]: invalid literal source ***"},
		{"no kustomization", "-k " + dir, 2, "kustomization.yaml"},
		{"with a file", "-k " + dir + "/base -f testdata/app.yaml", 2, "cannot go with -f"},
		{"a selector for Helm", "-f testdata/app.yaml --helm shop -l a=b", 2, "--selector is not modelled for Helm"},
	} {
		if code, stdout, stderr := invoke(t, "plan "+tt.line, ""); code != tt.code || !strings.Contains(stdout+stderr, tt.says) {
			t.Errorf("%s: exit %d, want %d with %q in:\n%s%s", tt.reason, code, tt.code, tt.says, stdout, stderr)
		}
	}
}

func TestKustomizeFetchesNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	path, transport := os.Getenv("PATH"), http.DefaultTransport
	lines := []string{"plan -k " + server.URL + "/shop/base.git"}
	for _, text := range []string{
		"resources: ['URL/app.yaml']", "resources: ['URL/shop/base.git//prod?ref=v1']", "components: ['URL/shop/base.git']",
		"patches: [{path: 'URL/patch.yaml'}]", "configMapGenerator: [{name: a, files: ['key=URL/value']}]",
		"resources: ['ssh://git@HOST/shop/base.git']", "transformers: ['ssh://git@HOST/shop/base.git']",
	} {
		text = strings.NewReplacer("URL", server.URL, "HOST", server.Listener.Addr().String()).Replace(text)
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, "base", "kustomization.yaml"), text)
		writeFile(t, filepath.Join(dir, "prod", "kustomization.yaml"), "resources: [../base]")
		lines = append(lines, "plan -k "+dir+"/prod")
	}
	for _, line := range lines {
		if code, _, stderr := invoke(t, line, ""); code != exitError || !strings.Contains(stderr, "-k fetches nothing; to fetch it, run kubectl kustomize") {
			t.Errorf("%s: exit %d: %s", line, code, stderr)
		}
	}
	if os.Getenv("PATH") != path || http.DefaultTransport != transport {
		t.Error("the program stays offline")
	}
}
