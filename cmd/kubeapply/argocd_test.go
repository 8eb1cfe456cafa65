package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	argoDump = "../../docs/replicas/argocd/live.yaml"
	planArgo = "plan -f ../../docs/replicas/web.yaml --argocd web"
)

func TestTheDocumentedGatesStopAValueThatArgoCDPutsBack(t *testing.T) {
	with := func(options string) string {
		return strings.Replace(fileText(t, argoDump), "syncOptions: []", "syncOptions: ["+options+"]", 1)
	}
	for _, page := range []string{"replicas.md", "gitops.md", "command.md"} {
		line := planArgo + " --live - " + regexp.MustCompile(`--fail-on [a-z]+,[a-z,]+`).FindString(fileText(t, "../../docs/"+page))
		for option, cause := range map[string]string{"ServerSideApply=false": "reverted", "ServerSideApply=true": "forced"} {
			if code, _, stderr := invoke(t, line, with(option)); code != exitError || !strings.Contains(stderr, ".spec.replicas of Deployment default/web is "+cause) {
				t.Errorf("%s: %s ends with %d for %s: %s", page, line, code, option, stderr)
			}
			if code, stdout, stderr := invoke(t, line, with(option+", RespectIgnoreDifferences=true")); code != exitChanged {
				t.Errorf("%s: %s ends with %d although the field is respected: %s%s", page, line, code, stdout, stderr)
			}
		}
	}
}

func TestAnApplicationIsReadFromItsCluster(t *testing.T) {
	kinds := strings.NewReplacer("kustomize.toolkit.fluxcd.io", "argoproj.io", "kustomizations", "applications", "Kustomization", "Application", "name: v1,", "name: v1alpha1,").Replace(fluxKinds)
	web, local, _ := strings.Cut(fileText(t, argoDump), "---\n")
	remote := strings.ReplaceAll(local, "name: in-cluster", "name: edge")
	connected := planArgo + " --kubeconfig " + kubeconfigOf(t, map[string]string{
		"hub": kinds + "\n---\n" + remote, "edge": web, "alone": kinds + "\n---\n" + local + "---\n" + web,
		"moved": kinds + "\n---\n" + strings.NewReplacer("namespace: argocd", "namespace: cd", "Namespace: argocd", "Namespace: cd").Replace(local) + "---\n" + web,
	})
	saved, empty := filepath.Join(t.TempDir(), "saved.yaml"), writeFile(t, filepath.Join(t.TempDir(), "other.yaml"), "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}")
	const reverted = "reverted .spec.replicas: 5 -> 3"
	for _, c := range []struct {
		reason, line, want string
		code               int
	}{
		{"its own cluster", connected + " --context alone --fail-on unchecked", reverted, exitChanged},
		{"Argo CD is in another namespace", connected + " --context moved --fail-on unchecked", reverted, exitChanged},
		{"no destination is named", connected, `has the spec.destination.name "edge", so it may apply to another cluster`, exitError},
		{"the destination is named", connected + " --destination-context edge --fail-on unchecked --save-live " + saved, reverted, exitChanged},
		{"the saved file remembers that", planArgo + " --fail-on unchecked --live " + saved, reverted, exitChanged},
		{"the named one has none of the objects", connected + " --destination-context hub --fail-on unchecked", "inventory-absent is unchecked", exitError},
		{"the inventory is pruned", strings.Replace(connected, "../../docs/replicas/web.yaml", empty, 1) + " --context alone --prune", "Deployment default/web: deleted", exitChanged},
		{"a name that is not there", connected + " --context alone --argocd shop", "lack the Application shop", exitError},
		{"no Argo CD", connected + " --context edge", "looking for the Application web", exitError},
		{"a bad name", planArgo + "/", "must be an Application's NAME or NAMESPACE/NAME", exitError},
		{"a flag of kubectl", planArgo + " --server-side", "its options are read from the Application", exitError},
		{"a flag that would do nothing", planArgo + " --prune=false", "the Application says whether", exitError},
	} {
		if code, stdout, stderr := invoke(t, c.line, ""); code != c.code || !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("%s: want %d and %q, got %d:\n%s%s", c.reason, c.code, c.want, code, stdout, stderr)
		}
	}
}

func TestANamespaceWithDumpedObjectsIsNotCreated(t *testing.T) {
	dump := strings.NewReplacer("syncOptions: []", "syncOptions: [CreateNamespace=true]", "namespace: default", "namespace: shop", `"default"`, `"shop"`, ":default/", ":shop/").Replace(fileText(t, argoDump))
	_, settingsAlone, _ := strings.Cut(dump, "---\n")
	for live, want := range map[string]string{dump: "Plan: 1 configured.", settingsAlone: "Deployment shop/web"} {
		if _, stdout, stderr := invoke(t, planArgo+" --live -", live); !strings.Contains(stdout, want) {
			t.Errorf("want %q:\n%s%s", want, stdout, stderr)
		}
	}
}

func TestAControllerThatWillNotSyncIsNamed(t *testing.T) {
	const deleted = `deletionTimestamp: "2026-01-01T00:00:00Z"`
	for _, tt := range []struct{ line, dump, kind, metadata, want string }{
		{planArgo, argoDump, "Application", deleted, "Not checked: being-deleted"},
		{planFlux, fluxDump, "Kustomization", deleted, "Not checked: being-deleted"},
		{planArgo, argoDump, "Application", `annotations: {argocd.argoproj.io/skip-reconcile: "true"}`, "none of this happens until"},
	} {
		head := "kind: " + tt.kind + "\nmetadata:\n"
		dump := strings.Replace(fileText(t, tt.dump), head, head+"  "+tt.metadata+"\n", 1)
		if _, stdout, stderr := invoke(t, tt.line+" --live -", dump); !strings.Contains(stdout, tt.want) {
			t.Errorf("%s with %s: want %q:\n%s%s", tt.kind, tt.metadata, tt.want, stdout, stderr)
		}
	}
}

func TestAControllersSubfoldersAreNotLeftOutInSilence(t *testing.T) {
	folder := t.TempDir()
	writeFile(t, filepath.Join(folder, "web.yaml"), fileText(t, "../../docs/replicas/flux/web.yaml"))
	writeFile(t, filepath.Join(folder, "more", "deep.yaml"), "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: deep, namespace: default}\n")
	flux, argo := "--flux flux-system/apps --live "+fluxDump, "--argocd web --live "+argoDump
	for flags, want := range map[string]string{
		flux:               "ConfigMap default/deep: created",
		flux + " -R=false": "Plan: 1 configured.",
		argo:               "give -R if the Application's source has directory.recurse",
		argo + " -R":       "ConfigMap default/deep: created",
		argo + " -R=false": "Plan: 1 configured.",
	} {
		if _, stdout, stderr := invoke(t, "plan -f "+folder+" "+flags, ""); !strings.Contains(stdout+stderr, want) {
			t.Errorf("%s: want %q:\n%s%s", flags, want, stdout, stderr)
		}
	}
}
