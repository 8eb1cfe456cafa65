package explain_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/fixtures"
)

func named(kind, name, rest string) string {
	apiVersion := map[string]string{"Deployment": "apps/v1", "StatefulSet": "apps/v1"}[kind]
	if apiVersion == "" {
		apiVersion = "v1"
	}
	return "apiVersion: " + apiVersion + "\nkind: " + kind + "\nmetadata: {name: " + name + "}\n" + rest + "\n"
}

func selecting(kind, app, spec, container string) string {
	return named(kind, "x", "spec: {"+spec+" selector: {matchLabels: {app: "+app+"}}, template: {metadata: {labels: {app: "+app+"}}, "+
		"spec: {containers: [{name: c, "+container+"}]}}}")
}

func withNodePort(name, port string) string {
	return named("Service", name, "spec: {type: NodePort, ports: [{port: 80, nodePort: "+port+"}]}")
}

func actionsOf(f explain.Finding) string {
	var actions []string
	for _, remedy := range f.Remedies {
		actions = append(actions, string(remedy.Action))
	}
	return strings.Join(actions, " ")
}

func TestRefusals(t *testing.T) {
	const container = `.spec.template.spec.containers[name="c"]`
	const nodePort = `.spec.ports[port=80,protocol="TCP"].nodePort`
	applying := func(manifest string) fixtures.Step { return fixtures.Step{Op: fixtures.Apply, Manifest: manifest} }
	as := func(manager, manifest string) fixtures.Step {
		return fixtures.Step{Op: fixtures.Apply, ServerSide: fixtures.On, Manager: manager, Manifest: manifest}
	}
	inSet := func(manifest string) fixtures.Step {
		return fixtures.Step{Op: fixtures.Apply, ApplySet: "set", Manifest: manifest}
	}
	helm := func(action explain.HelmAction, manifest string) fixtures.Step {
		return fixtures.Step{Op: fixtures.Helm, Version: 4, Release: "shop", Action: action, Manifest: manifest}
	}
	for _, tt := range []struct {
		name  string
		steps []fixtures.Step
		// want has the path and the actions of each finding, and says is in a reason or a summary.
		want []string
		says string
	}{
		{"of several changes, only the immutable one is named",
			[]fixtures.Step{
				applying(selecting("StatefulSet", "a", "serviceName: a, replicas: 1,", "image: one")),
				applying(selecting("StatefulSet", "a", "serviceName: b, replicas: 2,", "image: two")),
			}, []string{".spec.serviceName: match-live rename"}, "set by kubectl-client-side-apply"},
		{"the labels go back with the selector, and Helm would delete what is renamed",
			[]fixtures.Step{helm("install", selecting("Deployment", "a", "", "image: one")), helm("upgrade", selecting("Deployment", "b", "", "image: two"))},
			[]string{".spec.selector.matchLabels.app: match-live"}, ".spec.template.metadata.labels.app"},
		{"another manager's value is in the way",
			[]fixtures.Step{
				as("old", selecting("Deployment", "a", "", "image: one, env: [{name: E, value: v}]")),
				as("new", selecting("Deployment", "a", "", "image: one, env: [{name: E, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]")),
			}, []string{container + `.env[name="E"].valueFrom: patch-out`, container + `.env[name="E"].value: patch-out`}, "set by old"},
		{"a default is in the way, and comes back if it is only removed",
			[]fixtures.Step{as("m", selecting("Deployment", "a", "", "image: one")), as("m", selecting("Deployment", "a", "strategy: {type: Recreate},", "image: one"))},
			[]string{".spec.strategy.rollingUpdate: patch-out match-live"}, "stays although the manifest lacks it"},
		{"a required field is let go",
			[]fixtures.Step{as("m", selecting("Deployment", "a", "", "image: one")), as("m", selecting("Deployment", "a", "", ""))},
			[]string{container + ".image: match-live hand-over"}, "would be lost"},
		{"the holder of a port leaves the release",
			[]fixtures.Step{helm("install", withNodePort("old", "30001")+"---\n"+withNodePort("other", "30002")), helm("upgrade", withNodePort("new", "30001"))},
			[]string{nodePort + ": delete-first"}, "first delete Service default/old, which"},
		{"the holder of a port leaves the ApplySet",
			[]fixtures.Step{inSet(withNodePort("old", "30001")), inSet(withNodePort("new", "30001"))},
			[]string{nodePort + ": delete-first"}, "is lost"},
		{"the holder of a port stays, and is never to be deleted",
			[]fixtures.Step{applying(withNodePort("old", "30001")), inSet(withNodePort("new", "30001"))},
			[]string{nodePort + ": drop-field"}, "in use by Service default/old"},
		{"the holder of a port gives it up later in the file",
			[]fixtures.Step{applying(withNodePort("old", "30001")), applying(withNodePort("new", "30001") + "---\n" + withNodePort("old", "30002"))},
			[]string{nodePort + ": apply-twice"}, "later write"},
		{"nobody can edit what a rollback returns to",
			[]fixtures.Step{
				helm("install", named("ConfigMap", "x", "data: {a: '1'}")),
				helm("upgrade", named("ConfigMap", "x", "data: {a: '2'}\nimmutable: true")), helm("rollback", ""),
			}, []string{".data.a: recreate", ".immutable: recreate"}, "that loses"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			w, last := newWorld(t), tt.steps[len(tt.steps)-1]
			if !w.play(tt.steps[:len(tt.steps)-1]...) {
				t.Fatal("the set-up is refused")
			}
			var got []string
			var prose string
			for _, o := range w.plan(last).Objects {
				for _, f := range o.Findings {
					if f.Cause != explain.Refusal {
						continue
					}
					got, prose = append(got, f.Path+": "+actionsOf(f)), prose+f.Reason+"\n"
					for _, remedy := range f.Remedies {
						prose += remedy.Summary + "\n"
						if err := followRemedy(w.fork(), last, o, f, remedy); err != nil {
							t.Errorf("%s, %s: %v", f.Path, remedy.Action, err)
						}
					}
				}
			}
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(tt.want))) || !strings.Contains(prose, tt.says) {
				t.Errorf("got %q, want %q and the words %q in\n%s", got, tt.want, tt.says, prose)
			}
		})
	}
}

func TestTheLikeliestRemedyComesFirst(t *testing.T) {
	for _, tt := range []struct{ name, manager, patch, next, want string }{
		{"a new image is meant to go out", "updater", "template: {spec: {containers: [{name: c, image: hot}]}}", "image: two", "force match-live drop-field"},
		{"a hotfix is meant to stay", "kubectl-set", "template: {spec: {containers: [{name: c, image: hot}]}}", "image: one", "match-live force drop-field"},
		{"an autoscaler is meant to decide", "autoscaler", "replicas: 5", "image: two", "drop-field match-live force"},
	} {
		w := newWorld(t)
		step := fixtures.Step{Op: fixtures.Apply, ServerSide: fixtures.On, Manager: "ci", Manifest: selecting("Deployment", "a", "replicas: 2,", "image: one")}
		patch := string(must(objects(named("Deployment", "x", "spec: {"+tt.patch+"}"))[0].MarshalJSON()))
		w.play(step, fixtures.Step{Op: fixtures.Patch, Manager: tt.manager, Patch: patch, Target: fixtures.Target{APIVersion: "apps/v1", Kind: "Deployment", Name: "x"}})
		step.Manifest = selecting("Deployment", "a", "replicas: 2,", tt.next)
		if found := w.plan(step).Findings(explain.Conflict); len(found) != 1 || actionsOf(found[0]) != tt.want {
			t.Errorf("%s: want %s, got %+v", tt.name, tt.want, found)
		}
	}
}
