package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeapply/kubeapply/apiserver"
)

const (
	fluxDump  = "../../docs/replicas/flux/live.yaml"
	planFlux  = "plan -f ../../docs/replicas/flux/web.yaml --flux flux-system/apps"
	fluxKinds = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: kustomizations.kustomize.toolkit.fluxcd.io},
  spec: {group: kustomize.toolkit.fluxcd.io, scope: Namespaced, names: {kind: Kustomization, plural: kustomizations},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
)

func TestTheDocumentedGatesStopAValueThatFluxPutsBack(t *testing.T) {
	ignoring := strings.Replace(fileText(t, fluxDump), "  prune: true\n", "  prune: true\n  ignore: [{paths: [/spec/replicas]}]\n", 1)
	for _, page := range []string{"replicas.md", "gitops.md", "command.md"} {
		gate := " " + regexp.MustCompile(`--fail-on [a-z]+,[a-z,]+`).FindString(fileText(t, "../../docs/"+page))
		if code, _, stderr := invoke(t, planFlux+" --live "+fluxDump+gate, ""); code != exitError || !strings.Contains(stderr, ".spec.replicas of Deployment default/web is forced") {
			t.Errorf("%s:%s ends with %d: %s", page, gate, code, stderr)
		}
		if code, stdout, stderr := invoke(t, planFlux+" --live -"+gate, ignoring); code != exitChanged {
			t.Errorf("%s:%s ends with %d although the field is ignored: %s%s", page, gate, code, stdout, stderr)
		}
	}
}

// kubeconfigOf serves each text as a dump, in a context of its name. The current one is hub.
func kubeconfigOf(t *testing.T, dumps map[string]string) string {
	t.Helper()
	config := api.NewConfig()
	for name, dump := range dumps {
		server := apiserver.Start(t, apiserver.Options{DumpPaths: []string{writeFile(t, filepath.Join(t.TempDir(), "dump.yaml"), "# YAML\n"+dump)}})
		own, err := clientcmd.Load(server.Kubeconfig())
		if err != nil {
			t.Fatal(err)
		}
		current := own.Contexts[own.CurrentContext]
		config.Clusters[name], config.AuthInfos[name] = own.Clusters[current.Cluster], own.AuthInfos[current.AuthInfo]
		config.Contexts[name] = &api.Context{Cluster: name, AuthInfo: name}
	}
	config.CurrentContext = "hub"
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(*config, path); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAPlanIsNeverMadeForTheClusterThatOnlyHoldsTheSettings(t *testing.T) {
	local, web, _ := strings.Cut(fileText(t, fluxDump), "---\n")
	remote := strings.Replace(local, "  prune: true\n", "  prune: true\n  kubeConfig: {secretRef: {name: edge}}\n", 1)
	connected := planFlux + " --kubeconfig " + kubeconfigOf(t, map[string]string{
		"hub": fluxKinds + "\n---\n" + remote, "edge": web, "alone": fluxKinds + "\n---\n" + local + "---\n" + web,
	})
	saved := filepath.Join(t.TempDir(), "saved.yaml")
	both := writeFile(t, filepath.Join(t.TempDir(), "both.yaml"), remote+"---\n"+web)
	own := writeFile(t, filepath.Join(t.TempDir(), "own.yaml"), strings.Replace(local, "  prune: true\n", "  ignore: [{paths: [/spec/replicas]}]\n", 1)+"---\n"+web)
	empty := writeFile(t, filepath.Join(t.TempDir(), "empty.yaml"), "")
	const forced, asks = "forced .spec.replicas: 5 -> 3", "has spec.kubeConfig, so it may apply to another cluster"
	for _, c := range []struct {
		reason, line, want string
		code               int
	}{
		{"its own cluster", connected + " --context alone", forced, exitChanged},
		{"no destination is named", connected, asks, exitError},
		{"a dump does not say which cluster it is of", planFlux + " --live -", asks, exitError},
		{"one file is both dumps", planFlux + " --live - --destination-live " + both, forced, exitChanged},
		{"the destination's own settings do not count", planFlux + " --live - --destination-live " + own, forced, exitChanged},
		{"the objects beside the settings do not count", planFlux + " --live - --destination-live " + empty, "1 created", exitChanged},
		{"the dumped settings name no other cluster", planFlux + " --live " + own + " --destination-live -", "leave out --destination-live", exitError},
		{"the destination is named", connected + " --destination-context edge --save-live " + saved, forced, exitChanged},
		{"the saved file remembers that", planFlux + " --live " + saved, forced, exitChanged},
		{"and takes no other dump", planFlux + " --live " + saved + " --destination-live -", "goes with dumps alone", exitError},
		{"the named one has none of the objects", connected + " --destination-context hub --fail-on unchecked", "inventory-absent is unchecked", exitError},
		{"the settings name no other cluster", connected + " --context alone --destination-context edge", "leave out --destination-context", exitError},
		{"the Kustomization is not there", connected + " --context edge", "reading Kustomization flux-system/apps", exitError},
		{"an unknown context", connected + " --destination-context nowhere", `has no context "nowhere"`, exitError},
	} {
		if code, stdout, stderr := invoke(t, c.line, remote+"---\n"+web); code != c.code || !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("%s: want %d and %q, got %d:\n%s%s", c.reason, c.code, c.want, code, stdout, stderr)
		}
	}
}

func TestMistakesInTheFlagsForFlux(t *testing.T) {
	for line, want := range map[string]string{
		planFlux:                                         "the live objects lack Kustomization flux-system/apps",
		planFlux + " --flux apps":                        "must be a Kustomization's NAMESPACE/NAME",
		planFlux + " --force-conflicts":                  "its options are read from the Kustomization",
		planFlux + " --helm shop":                        "a plan is for one tool",
		planFlux + " --destination-context=":             "--destination-context is empty",
		planFlux + " --destination-context=a --live=-":   "cannot go with --live",
		planFlux + " --destination-live=-":               "--destination-live needs --live",
		"plan -f - --destination-context=somewhere-else": "--destination-context needs --flux",
	} {
		if code, _, stderr := invoke(t, line, ""); code != exitError || !strings.Contains(stderr, want) {
			t.Errorf("%s: want %q, got %d: %s", line, want, code, stderr)
		}
	}
}
