package remotetest

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestWhatAReaderOfOneNamespaceMissesOfFlux(t *testing.T) {
	t.Parallel()
	admin := Admin(t)
	local := admin.NamespaceReader()
	admin.Apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: kustomizations.kustomize.toolkit.fluxcd.io},
  spec: {group: kustomize.toolkit.fluxcd.io, scope: Namespaced, names: {kind: Kustomization, plural: kustomizations},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	Eventually(t, "the kind is published", func() bool {
		return strings.Contains(admin.Run("", "kubectl", "get", "--raw", "/openapi/v3/apis/kustomize.toolkit.fluxcd.io/v1").Stdout, "Kustomization")
	})
	kustomization := `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: apps, namespace: ` + admin.Namespace + `}, spec: {}}`
	admin.Apply(kustomization)
	const definitions, controller = "get:customresourcedefinitions", "get:deployments.apps"
	plan := []string{"plan", "-f", "-", "--flux", admin.Namespace + "/apps"}
	settings, saved := Join(`{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: `+admin.Namespace+`}}`), filepath.Join(t.TempDir(), "saved.json")

	for _, source := range [][]string{{"--from-cluster"}, {"--destination-context", Context}} {
		first := local.Run(settings, "kubeapply", slices.Concat(plan, source, []string{"--save-live", saved})...)
		if !strings.Contains(first.Stdout, controller) || strings.Contains(first.Stdout, definitions) {
			t.Errorf("%s: want the controller's flags unchecked, and no definition: %s", source, first)
		}
		if again := local.Run(settings, "kubeapply", slices.Concat(plan, []string{"--live", saved})...); again.Stdout != first.Stdout {
			t.Errorf("%s: the saved file gives %s\nand the cluster %s", source, again, first)
		}
	}
	if got := local.Run(Join(kustomization), "kubeapply", slices.Concat(plan, []string{"--from-cluster"})...); !strings.Contains(got.Stdout, definitions) {
		t.Errorf("a Kustomization among the manifests needs its definition: %s", got)
	}
}
