package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestAnOddObjectCountsAsFarAsThePlanIsAboutIt(t *testing.T) {
	const relics = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true}]}}`
	odd := func(kind, metadata string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {labels: {a: 1}, %s}}", kind, metadata)
	}
	for _, tt := range []struct {
		reason, dump, flags, manifest string
		code                          int
		says                          string
	}{
		{"a bystander", odd("ConfigMap", "name: other"), "", settings, 1, "the plan is not about it"},
		{"the object itself", odd("ConfigMap", "name: settings, namespace: default"), "", settings, 2, "the plan needs an object"},
		{"one without a name", odd("ConfigMap", "namespace: default"), "", settings, 2, "the plan needs an object"},
		{"a quota here", odd("ResourceQuota", "name: q, namespace: default"), "", settings, 2, "ResourceQuota default/q"},
		{"a quota elsewhere", odd("ResourceQuota", "name: q, namespace: shop"), "", settings, 1, "the plan is not about it"},
		{"a policy", `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, spec: 1}`, "", settings, 2, "unusable-object"},
		{"a member of the release", `{apiVersion: v1, kind: ConfigMap, data: 1, metadata: {name: old, namespace: default, labels: {app.kubernetes.io/managed-by: Helm},
  annotations: {meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: default}}}`, " --helm shop", settings, 2, "the plan needs an object"},
		{"a definition of other kinds", relics, "", settings, 1, "the plan is not about it"},
		{"the manifest's definition", relics, "", widget, 2, "--crd"},
		{"one that --crd replaces", relics, " --crd testdata/widgets.yaml", widget, 1, "Widget default/one"},
	} {
		live := writeFile(t, filepath.Join(t.TempDir(), "live.yaml"), tt.dump)
		code, stdout, stderr := invoke(t, "plan -f - --fail-on unchecked --live "+live+tt.flags, tt.manifest)
		if code != tt.code || !strings.Contains(stdout+stderr, tt.says) {
			t.Errorf("%s: got code %d, want %d and %q:\n%s", tt.reason, code, tt.code, tt.says, stdout+stderr)
		}
	}
}

func TestOneCauseGivesOneMessage(t *testing.T) {
	dir := t.TempDir()
	var widgets, items string
	for i := range 30 {
		widgets += strings.Replace(widget, "one", fmt.Sprint("w", i), 1) + "\n---\n"
		items += "- " + strings.Replace(settings, "settings", fmt.Sprint("s", i), 1) + "\n"
		writeFile(t, filepath.Join(dir, "chart", "templates", fmt.Sprint(i, ".yaml")), "{{- if .Values.on }}\nkind: Pod\n{{- end }}\n")
		writeFile(t, filepath.Join(dir, "overlay", fmt.Sprint(i, ".yaml")), "- op: remove\n")
	}
	writeFile(t, filepath.Join(dir, "chart", "Chart.yaml"), "apiVersion: v2\nname: shop\n")
	writeFile(t, filepath.Join(dir, "overlay", "kustomization.yaml"), "resources: [../base]\n")
	writeFile(t, filepath.Join(dir, "flux", "kustomization.yaml"), "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: a}}")
	for _, tt := range []struct{ line, stdin, says string }{
		{"plan -f -", widgets, "--crd"},
		{"plan -f - --helm shop", widgets, "--crd"},
		{"plan -f -", "apiVersion: v1\nkind: List\nitems:\n" + items + "- {apiVersion: v1, kind: ConfigMap, metadata: {name: bad}, dta: {}}\n", "was not sent"},
		{"plan -R -f " + dir + "/chart", "", "helm template"},
		{"plan --helm shop -f " + dir + "/chart/templates", "", "helm template"},
		{"plan -f " + dir + "/overlay", "", "give -k"},
		{"plan -f " + dir + "/flux", "", "--crd"},
	} {
		code, stdout, _ := invoke(t, tt.line, tt.stdin)
		if code != exitError || strings.Count(stdout, tt.says) != 1 || strings.Count(stdout, "\n") > 20 {
			t.Errorf("%s: got code %d, and want %q once in:\n%s", tt.line, code, tt.says, stdout)
		}
	}
}

func TestHelmsOutputAsPowerShellSavesIt(t *testing.T) {
	chart := "---\n# Source: shop/templates/a.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |+\n    größe\n\n"
	saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(chart, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	_, want, _ := invoke(t, "plan -f - --helm shop -o json", chart)
	if code, got, _ := invoke(t, "plan -f - --helm shop -o json", saved); code != exitChanged || got != want {
		t.Errorf("got code %d and\n%s\nwant\n%s", code, got, want)
	}
}

func TestOnlyAnInstallWritesAChartsCRDs(t *testing.T) {
	chart := "---\n# Source: shop/crds/widgets.yaml\n" + fileText(t, "testdata/widgets.yaml") + "\n---\n# Source: shop/templates/widget.yaml\n" + widget
	last := writeFile(t, filepath.Join(t.TempDir(), "last.yaml"), settings)
	for _, tt := range []struct {
		flags string
		code  int
		says  string
	}{
		{"", exitChanged, "2 created"},
		{" --helm-version 3 --live testdata/widgets.yaml", exitChanged, "Plan: 1 created"},
		{" --previous " + last + " --live testdata/widgets.yaml", exitChanged, "Plan: 1 created"},
		{" --previous " + last, exitError, "an upgrade does not write the chart's crds folder"},
	} {
		if code, stdout, _ := invoke(t, "plan -f - --helm shop"+tt.flags, chart); code != tt.code || !strings.Contains(stdout, tt.says) {
			t.Errorf("%s: got code %d, want %d and %q:\n%s", tt.flags, code, tt.code, tt.says, stdout)
		}
	}
}

func TestAnEmptyUpgradeDoesNotPassTheGate(t *testing.T) {
	last := writeFile(t, filepath.Join(t.TempDir(), "last.yaml"), settings)
	if code, stdout, _ := invoke(t, "plan -f - --helm shop --fail-on unchecked --previous "+last, ""); code != exitError || !strings.Contains(stdout, "empty-manifest") {
		t.Errorf("got code %d:\n%s", code, stdout)
	}
}
