package explain_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset/argocd"
	"github.com/kubeapply/kubeapply/applyset/flux"
	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/fixtures"
)

func kustomization(spec string, inventory ...string) string {
	for i, id := range inventory {
		inventory[i] = "{id: " + id + ", v: v1}"
	}
	return fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec: {prune: true, %s}
status: {inventory: {entries: [%s]}}
`, spec, strings.Join(inventory, ", "))
}

const (
	fluxLabels   = "labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux-system}"
	fluxOwns     = "{manager: kustomize-controller, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {f:data: {f:a: {}}}}"
	motdManifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: motd, namespace: default}\ndata: {a: b}\n"
	motdID       = "default_motd__ConfigMap"
	liveMotd     = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: motd, namespace: default, uid: one, " + fluxLabels + ", managedFields: [" + fluxOwns + "]}\ndata: {a: b}\n"
)

func planFlux(t *testing.T, manifests string, dump ...string) (*explain.Report, error) {
	t.Helper()
	options := explain.Options{Flux: &explain.Flux{Options: flux.Options{Namespace: "flux-system", Name: "apps"}, FromLive: true}}
	return explain.Plan(t.Context(), objects(strings.Join(dump, "---\n")), read(manifests), options)
}

func TestWhatAPlanTakesFromAKustomization(t *testing.T) {
	const role = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "web:view", ` + fluxLabels + "}\n"
	const encrypted = "apiVersion: v1\nkind: Secret\nmetadata: {name: token, namespace: default}\ndata: {a: 'ENC[x]'}\nsops: {version: 3.9.0}\n"
	const controller = `apiVersion: apps/v1
kind: Deployment
metadata: {name: kustomize-controller, namespace: flux-system}
spec: {template: {spec: {containers: [{name: manager, args: [--log-level=info, --override-manager, terra]}]}}}
`
	withExtra := strings.NewReplacer("{a: b}", "{a: b, c: d}", fluxOwns,
		fluxOwns+", {manager: terraform, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {f:data: {f:c: {}}}}").Replace(liveMotd)
	for _, c := range []struct {
		reason, manifests string
		dump              []string
		want              string
	}{
		{"nothing to say", motdManifest, []string{kustomization("", motdID), liveMotd}, "default/motd unchanged"},
		{"common metadata", motdManifest, []string{kustomization("commonMetadata: {labels: {a: b}}", motdID), liveMotd}, "default/motd configured"},
		{"an ignore rule", strings.Replace(motdManifest, "a: b", "a: c", 1), []string{kustomization("ignore: [{paths: [/data/a]}]", motdID), liveMotd}, "default/motd unchanged"},
		{"force", motdManifest + "immutable: false\n", []string{kustomization("force: true", motdID), liveMotd + "immutable: true\n"}, "default/motd replaced"},
		{"a manager that is left alone", motdManifest, []string{kustomization("", motdID), withExtra}, "default/motd unchanged"},
		{"one that the controller overrides", motdManifest, []string{kustomization("", motdID), withExtra, controller}, "default/motd configured"},
		{"a name with a colon", motdManifest, []string{kustomization("", motdID, "_web__view_rbac.authorization.k8s.io_ClusterRole"), liveMotd, role},
			"default/motd unchanged, /web:view deleted, no-managed-fields?"},
		{"what is pruned is not dumped", motdManifest, []string{kustomization("", motdID, "default_old__Secret"), liveMotd}, "default/motd unchanged, inventory-not-dumped?"},
		{"the Kustomization is from Git", motdManifest, []string{kustomization(""), liveMotd}, "default/motd unchanged, no-inventory?"},
		{"the build printed nothing", "", []string{kustomization("", motdID), liveMotd}, "default/motd deleted, empty-manifest?"},
		{"an object twice", motdManifest + "---\n" + motdManifest, []string{kustomization("", motdID), liveMotd}, "default/motd unchanged, kustomize-build?"},
		{"a target namespace", motdManifest, []string{kustomization("targetNamespace: shop")}, "shop/motd created, spec.targetNamespace?"},
		{"an encrypted Secret is neither applied nor pruned", motdManifest + "---\n" + encrypted,
			[]string{kustomization("decryption: {provider: sops}", motdID, "default_token__Secret"), liveMotd}, "default/motd unchanged, spec.decryption?"},
		{"settings that are not run", motdManifest, []string{kustomization("postBuild: {substitute: {a: b}}, patches: [{}], images: [{}], components: [a], namePrefix: a, nameSuffix: b")},
			"default/motd created, spec.components?, spec.images?, spec.namePrefix?, spec.nameSuffix?, spec.patches?, spec.postBuild?"},
		{"empty settings", motdManifest, []string{kustomization(`patches: [], namePrefix: ""`)}, "default/motd created"},
	} {
		report, err := planFlux(t, c.manifests, c.dump...)
		if err != nil {
			t.Fatalf("%s: %v", c.reason, err)
		}
		var got []string
		for _, o := range report.Objects {
			got = append(got, fmt.Sprint(o.Ref.Namespace, "/", o.Ref.Name, " ", o.Outcome))
		}
		for _, item := range report.Unchecked {
			got = append(got, item.Name+"?")
		}
		if diff := cmp.Diff(c.want, strings.Join(got, ", ")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.reason, diff)
		}
	}
}

func TestAKustomizationThatCannotBeUsed(t *testing.T) {
	for want, dump := range map[string]string{
		"lack Kustomization flux-system/apps": liveMotd,
		"not NAMESPACE_NAME_GROUP_KIND":       kustomization("", "motd"),
		"cannot unmarshal":                    kustomization("force: often"),
		"--destination-context":               kustomization("kubeConfig: {configMapRef: {name: edge}}"),
	} {
		if _, err := planFlux(t, motdManifest, dump); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestANamespaceThatTheTargetReplacesIsNotNeeded(t *testing.T) {
	report, err := planFlux(t, strings.Replace(motdManifest, "default", "base", 1), kustomization("targetNamespace: shop"))
	if err != nil {
		t.Fatal(err)
	}
	if warnings := strings.Join(report.Warnings, "\n"); strings.Contains(warnings, "namespace base") {
		t.Errorf("nothing is written to the namespace base, and the report says: %s", warnings)
	}
}

func TestAKustomizationThatCannotBeReadLeavesTheOptionsAlone(t *testing.T) {
	secret := flux.Resource{GVK: schema.GroupVersionKind{Version: "v1", Kind: "Secret"}, Key: types.NamespacedName{Namespace: "default", Name: "token"}}
	chosen := &explain.Flux{Options: flux.Options{Namespace: "flux-system", Name: "apps", Inventory: []flux.Resource{secret}}, FromLive: true}
	encrypted := read("apiVersion: v1\nkind: Secret\nmetadata: {name: token, namespace: default}\nsops: {version: 3.9.0}\n")
	_, err := explain.Plan(t.Context(), objects(kustomization("force: often, decryption: {provider: sops}")), encrypted, explain.Options{Flux: chosen})
	if err == nil || chosen.Options.Inventory[0] != secret {
		t.Errorf("got the error %v, and the caller's inventory is %v", err, chosen.Options.Inventory)
	}
}

func TestAPlanIsForOneTool(t *testing.T) {
	byHelm := &explain.Helm{Release: &helm.Release{Name: "shop"}}
	byFlux := &explain.Flux{Options: flux.Options{Namespace: "flux-system", Name: "apps"}}
	byArgoCD := &explain.ArgoCD{Options: argocd.Options{Name: "shop"}}
	for i, options := range []explain.Options{{Helm: byHelm, Flux: byFlux}, {Helm: byHelm, ArgoCD: byArgoCD}, {Flux: byFlux, ArgoCD: byArgoCD}} {
		if _, err := explain.Plan(t.Context(), nil, read(motdManifest), options); err == nil || !strings.Contains(err.Error(), "one tool") {
			t.Errorf("pair %d: got %v", i, err)
		}
	}
}

func TestFluxSurprisesHaveTheirReasons(t *testing.T) {
	for scenario, reason := range map[string]string{
		"replicas/flux-reverts":                   "has not changed its value, which is put back at every sync",
		"testdata/flux/force-invalid":             "deletes a live object whose change is invalid in any way, and here it then fails to create it",
		"testdata/flux/force-and-a-later-failure": "and here it then fails to create it",
		"testdata/flux/rollout-restart":           "undoes kubectl rollout restart",
		"testdata/flux/merge-leaves":              "takes over the fields of kubectl-patch at every sync",
		"testdata/flux/go-types":                  `drops it in silence: did you mean "imagePullPolicy"?`,
		"testdata/flux/ignore-dropped-field":      "Flux will fail on it once anything else in the object changes",
	} {
		if !slices.ContainsFunc(fluxFindings(t, "../fixtures/"+scenario+".yaml"), func(f explain.Finding) bool { return f.Surprising && strings.Contains(f.Reason, reason) }) {
			t.Errorf("%s has no surprise that says %q", scenario, reason)
		}
	}
}

func TestNoRemedyGivesFluxAFlag(t *testing.T) {
	remedies := 0
	for _, scenario := range must(filepath.Glob("../fixtures/testdata/flux/*.yaml")) {
		for _, f := range fluxFindings(t, scenario) {
			for _, remedy := range f.Remedies {
				if remedies++; strings.Contains(remedy.Summary, "--") {
					t.Errorf("%s: %s: %s", scenario, f.Path, remedy.Summary)
				}
			}
		}
	}
	if remedies == 0 {
		t.Error("no scenario has a remedy")
	}
}

func fluxFindings(t *testing.T, file string) (findings []explain.Finding) {
	t.Helper()
	for _, step := range must(fixtures.Replay(t.Context(), must(fixtures.Load(file)), fixtures.Options{})).Steps {
		if step.Tool == fixtures.Flux {
			findings = append(findings, step.Findings...)
		}
	}
	return findings
}

func TestWhatOnlyALaterSyncDoesIsANote(t *testing.T) {
	edited := strings.Replace(liveMotd, fluxOwns, strings.Replace(fluxOwns, "f:data", "f:metadata: {f:annotations: {f:kustomize.toolkit.fluxcd.io/ssa: {}}}, f:data", 1)+
		", {manager: kubectl-edit, operation: Update, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {f:data: {f:a: {}}}}", 1)
	for want, live := range map[string]string{
		"the next one takes over the fields of kubectl-edit": strings.Replace(edited, "uid: one", "annotations: {kustomize.toolkit.fluxcd.io/ssa: Merge}", 1),
		"taken from the Kustomization flux-system/infra":     strings.Replace(liveMotd, "name: apps", "name: infra", 1),
	} {
		if notes := must(planFlux(t, motdManifest, kustomization("", motdID), live)).Objects[0].Notes; !strings.Contains(strings.Join(notes, "\n"), want) {
			t.Errorf("want %q, got %q", want, notes)
		}
	}
}
