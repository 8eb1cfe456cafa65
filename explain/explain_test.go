package explain_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/openapi"
)

func configMap(rest string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\n" + rest
}

func secret(rest string) string { return "apiVersion: v1\nkind: Secret\nmetadata: {name: x}\n" + rest }

func widget(spec string) string {
	return "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: x}\nspec: {" + spec + "}"
}

func service(spec string) string {
	return "apiVersion: v1\nkind: Service\nmetadata: {name: x}\nspec: {" + spec + "}"
}

func deployment(spec, pod string) string {
	return "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: x}\nspec: {" + spec + " selector: {matchLabels: {a: b}}, " +
		"template: {metadata: {labels: {a: b}}, spec: {" + pod + " containers: [{name: web, image: web}]}}}"
}

func clientSide(text string) fixtures.Step { return fixtures.Step{Op: fixtures.Apply, Manifest: text} }

func serverSide(manager, text string) fixtures.Step {
	return fixtures.Step{Op: fixtures.Apply, Manifest: text, ServerSide: fixtures.On, Manager: manager}
}

func byForce(step fixtures.Step) fixtures.Step {
	step.ForceConflicts = true
	return step
}

func helm3(action explain.HelmAction, text string) fixtures.Step {
	return fixtures.Step{Op: fixtures.Helm, Version: 3, Release: "shop", Action: action, Manifest: text}
}

func helm4ServerSide(text string) fixtures.Step {
	step := serverSide("", text)
	step.Op, step.Version, step.Release, step.Action = fixtures.Helm, 4, "shop", "upgrade"
	return step
}

func edit(kind, patch string) fixtures.Step {
	target := fixtures.Target{APIVersion: "v1", Kind: kind, Name: "x"}
	if kind == "Widget" {
		target.APIVersion = "example.com/v1"
	}
	return fixtures.Step{Op: fixtures.Patch, Target: target, PatchType: "merge", Patch: patch, Manager: "editor"}
}

// brief spells a finding as "cause path [managers] remedies", with ! for a surprise and ? for doubt.
func brief(f explain.Finding) string {
	text := string(f.Cause)
	if f.Surprising {
		text += "!"
	}
	if f.Uncertain {
		text += "?"
	}
	text += fmt.Sprint(" ", f.Path, " ", f.Others)
	for _, remedy := range f.Remedies {
		text += " " + string(remedy.Action)
	}
	return text
}

func TestCauses(t *testing.T) {
	type steps = []fixtures.Step
	scaleToZero := fixtures.Step{Op: fixtures.Scale, Target: fixtures.Target{APIVersion: "apps/v1", Kind: "Deployment", Name: "x"}}
	for _, tt := range []struct {
		reason string
		steps  steps // the last is explained, with no previous manifest handed in
		want   []string
	}{
		{
			"an unchanged apply has nothing to say",
			steps{clientSide(configMap("data: {a: '1'}")), clientSide(configMap("data: {a: '1'}"))}, nil,
		},
		{
			"any field can be reverted, and dropping it outright is not offered, since that loses it",
			steps{clientSide(widget("colour: red")), edit("Widget", `{"spec":{"colour":"blue"}}`), clientSide(widget("colour: red"))},
			[]string{"reverted! .spec.colour [editor] hand-over match-live"},
		},
		{
			"a new value over someone's edit is declared, and still a surprise",
			steps{clientSide(configMap("data: {a: '1'}")), edit("ConfigMap", `{"data":{"a":"2"}}`), clientSide(configMap("data: {a: '3'}"))},
			[]string{"declared! .data.a [editor]"},
		},
		{
			"a value that the applier still owns is certainly new",
			steps{serverSide("app", configMap("data: {a: '1'}")), serverSide("app", configMap("data: {a: '2'}"))},
			[]string{"declared .data.a []"},
		},
		{
			"over a value that nobody owns, nothing shows whether it is a revert",
			steps{serverSide("app", deployment("replicas: 3,", "")), scaleToZero, serverSide("app", deployment("replicas: 3,", ""))},
			[]string{"declared!? .spec.replicas []"},
		},
		{
			"but the server's default is no loss",
			steps{serverSide("app", deployment("", "")), serverSide("app", deployment("revisionHistoryLimit: 2,", ""))},
			[]string{"declared? .spec.revisionHistoryLimit []"},
		},
		{
			"nor is it a surprise that a dropped default stays",
			steps{clientSide(service("type: ClusterIP, ports: [{port: 80}]")), clientSide(service("ports: [{port: 80}]"))},
			[]string{"left-behind .spec.type []"},
		},
		{
			"a dropped value that the server holds on to is one",
			steps{clientSide(service("clusterIP: None, ports: [{port: 80}]")), clientSide(service("ports: [{port: 80}]"))},
			[]string{"left-behind! .spec.clusterIP []"},
		},
		{
			"a value that was handed over is meant to stay",
			steps{serverSide("", widget("size: 4")), serverSide("keeper", widget("size: 4")), serverSide("", widget("colour: red"))},
			[]string{"declared .spec.colour []", "left-behind .spec.size [keeper]"},
		},
		{
			"a manager that has more than the dropped value is no holder, whatever its name",
			steps{
				serverSide("", widget("size: 4, colour: red")), serverSide("handover-operator", widget("size: 4, colour: red")),
				serverSide("", widget("colour: red")),
			},
			[]string{"left-behind! .spec.size [handover-operator]"},
		},
		{
			"a second hand-over does not undo the first",
			steps{
				serverSide("", deployment("replicas: 3, revisionHistoryLimit: 2,", "")),
				serverSide("handover", "{apiVersion: apps/v1, kind: Deployment, metadata: {name: x}, spec: {replicas: 3}}"),
				serverSide("", deployment("revisionHistoryLimit: 2,", "")), serverSide("", deployment("", "")),
			},
			[]string{"reset! .spec.revisionHistoryLimit [] hand-over match-live"},
		},
		{
			"a field that mirrors a declared one is not lost in a migration",
			steps{clientSide(deployment("", "serviceAccountName: a,")), serverSide("", deployment("", "serviceAccountName: b,"))},
			[]string{"defaulted .spec.template.spec.serviceAccount []", "declared .spec.template.spec.serviceAccountName []"},
		},
		{
			"back on the client side, kubectl's entry shows what it dropped",
			steps{serverSide("", configMap("data: {a: '1', b: '1'}")), clientSide(configMap("data: {a: '2'}"))},
			[]string{"declared .data.a []", "left-behind! .data.b [] set-null patch-out"},
		},
		{
			"what kubectl create wrote from the last manifest is the applier's to drop",
			steps{{Op: fixtures.Create, SaveConfig: true, Manifest: configMap("data: {a: '1', b: '1'}")}, clientSide(configMap("data: {a: '1'}"))},
			[]string{"removed .data.b [kubectl-create]"},
		},
		{
			"force takes fields from an object that has no entries too",
			steps{
				clientSide(configMap("data: {a: '1'}")), edit("ConfigMap", `{"metadata":{"managedFields":[{}],"annotations":null}}`),
				byForce(serverSide("app", configMap("data: {a: '2'}"))),
			},
			[]string{"forced! .data.a [before-first-apply]"},
		},
		{
			"the applier's own entry shows what it dropped",
			steps{serverSide("app", widget("colour: red, size: 4, tags: [s]")), serverSide("app", widget("colour: red"))},
			[]string{"reset! .spec.size [] hand-over match-live", `removed .spec.tags[="s"] []`},
		},
		{
			"a refused object has only its conflicts",
			steps{serverSide("one", configMap("data: {a: '1'}")), serverSide("two", configMap("data: {a: '2', b: '2'}"))},
			[]string{"conflict! .data.a [one] drop-field match-live force"},
		},
		{
			"force is the first remedy where only defaults differ",
			steps{serverSide("one", service("ports: [{port: 80, targetPort: 80}]")), serverSide("two", service("ports: [{port: 80, targetPort: 0}]"))},
			[]string{`conflict! .spec.ports[port=80,protocol="TCP"].targetPort [one] force match-live`},
		},
		{
			"another manager's key in an atomic map is no default",
			steps{serverSide("one", widget("whole: {a: x, b: x}")), byForce(serverSide("two", widget("whole: {a: x}")))},
			[]string{"forced! .spec.whole [one]"},
		},
		{
			"force that meets no conflict takes nothing",
			steps{clientSide(configMap("data: {a: '1'}")), byForce(serverSide("", configMap("data: {a: '2'}")))},
			[]string{"declared .data.a []"},
		},
		{
			"dropping a map takes the keys of others with it",
			steps{clientSide(configMap("data: {a: '1'}")), edit("ConfigMap", `{"data":{"x":"9"}}`), clientSide(configMap(""))},
			[]string{"removed .data.a []", "collateral! .data.x [editor] keep-parent server-side match-live"},
		},
		{
			"a changed atomic list loses the item that someone added",
			steps{clientSide(widget("plain: [p]")), edit("Widget", `{"spec":{"plain":["p","q"]}}`), clientSide(widget("plain: [r]"))},
			[]string{"collateral! .spec.plain [editor] match-live"},
		},
		{
			"the defaults of a dropped item go with it, and are no loss",
			steps{clientSide(widget("parts: [{name: A}, {name: B}]")), clientSide(widget("parts: [{name: A}]"))},
			[]string{`removed .spec.parts[name="B"].name []`, `removed .spec.parts[name="B"].value []`},
		},
		{
			"a list that only changes its order has one finding",
			steps{clientSide(widget("tags: [s, t]")), clientSide(widget("tags: [t, s]"))},
			[]string{"declared .spec.tags []"},
		},
		{
			"an order can be reverted too",
			steps{clientSide(widget("tags: [s, t]")), edit("Widget", `{"spec":{"tags":["t","s"]}}`), clientSide(widget("tags: [s, t]"))},
			[]string{"reverted! .spec.tags []"},
		},
		{
			"stringData is reported under data",
			steps{clientSide(secret("stringData: {a: p, b: q}")), clientSide(secret("stringData: {a: p}"))},
			[]string{"normalized .data.a []", "left-behind! .data.b [] set-null patch-out"},
		},
		{
			"server-side, an unchanged stringData is quiet",
			steps{serverSide("", secret("stringData: {a: p}")), serverSide("", secret("stringData: {a: p}"))}, nil,
		},
		{
			"Helm's own metadata is quiet on an upgrade",
			steps{helm3("install", configMap("data: {a: '1'}")), helm3("upgrade", configMap("data: {a: '2'}"))},
			[]string{"declared .data.a []"},
		},
		{
			"Helm does not correct a custom resource",
			steps{helm3("install", widget("colour: red")), edit("Widget", `{"spec":{"colour":"blue"}}`), helm3("upgrade", widget("colour: red"))},
			[]string{"ignored! .spec.colour [editor]"},
		},
		{
			"a Helm 3 release hands a field over by moving to server-side apply with the live value",
			steps{
				helm3("install", configMap("data: {a: '1', b: '1'}")), edit("ConfigMap", `{"data":{"a":"2"}}`),
				helm4ServerSide(configMap("data: {a: '2', b: '1'}")), helm4ServerSide(configMap("data: {b: '1'}")),
			},
			[]string{"left-behind! .data.a [editor] patch-out"},
		},
		{
			"an object that leaves a release is one finding",
			steps{helm3("install", configMap("data: {a: '1'}")), helm3("uninstall", "")},
			[]string{"removed . []"},
		},
		{
			"an object that is there twice is explained from first to last",
			steps{clientSide(configMap("data: {a: '1'}")), clientSide(configMap("data: {a: '2'}\n---\n") + configMap("data: {a: '3'}"))},
			[]string{"declared .data.a []"},
		},
	} {
		w, last := newWorld(t), len(tt.steps)-1
		w.forgetful = true
		w.play(clientSide(widgets))
		w.play(tt.steps[:last]...)
		var got []string
		for _, f := range w.plan(tt.steps[last]).Findings() {
			got = append(got, brief(f))
		}
		if diff := cmp.Diff(tt.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.reason, diff)
		}
	}
}

func TestRemediesSayAllThatTheyNeed(t *testing.T) {
	type steps = []fixtures.Step
	inSet := clientSide(configMap(""))
	inSet.ApplySet = "shop"
	for _, tt := range []struct {
		steps steps
		want  []string
	}{
		{
			steps{serverSide("one", configMap("data: {a: '1'}")), serverSide("two", configMap("data: {a: '2'}"))},
			[]string{"delete it from the manifest, with any parent that this leaves empty", "write the live value into the manifest", "take it over with --force-conflicts"},
		},
		{
			steps{serverSide("one", widget("parts: [{name: A}]")), serverSide("two", widget("parts: [{name: A, value: v}]")), serverSide("one", widget("size: 1"))},
			[]string{"remove the whole list item with a patch, whoever else has fields in it"},
		},
		{
			steps{serverSide("", "{apiVersion: v1, kind: ConfigMap, metadata: {name: x, labels: {a: b}}}"), inSet},
			[]string{"remove it with a patch"}, // and no null, which an ApplySet stores as ""
		},
	} {
		w, last := newWorld(t), len(tt.steps)-1
		w.play(clientSide(widgets))
		w.play(tt.steps[:last]...)
		var got []string
		for _, remedy := range w.plan(tt.steps[last]).Findings(explain.Conflict, explain.LeftBehind)[0].Remedies {
			got = append(got, remedy.Summary)
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("got %q, want %q", got, tt.want)
		}
	}
}

// TestJSONKeys pins the format, to which keys may only be added.
func TestJSONKeys(t *testing.T) {
	w := newWorld(t)
	w.play(clientSide(configMap("data: {a: '1', b: '1'}")), edit("ConfigMap", `{"data":{"a":"2"}}`))
	got := w.plan(clientSide(configMap("data:\n  b: '1'\n  a: '1'"))).Objects[0]
	if len(got.After) == 0 || len(got.Patch) == 0 {
		t.Errorf("the object lacks what is stored or sent: %+v", got)
	}
	got.After, got.Patch, got.Findings[0].Reason = nil, nil, "why"
	got.Findings[0].Remedies = got.Findings[0].Remedies[:1]
	got.Findings[0].Remedies[0].Summary, got.Findings[0].Remedies[0].Commands[0] = "how", "run this"
	const ref = `{"apiVersion":"v1","kind":"ConfigMap","namespace":"default","name":"x"}`
	const want = `{"object":` + ref + `,"outcome":"configured","written":true,"position":{"file":"m.yaml","line":1},
		"engine":"strategic-merge","manager":"kubectl-client-side-apply","lastFrom":"last-applied","findings":[{
		"object":` + ref + `,"path":".data.a","cause":"reverted","surprising":true,"reason":"why",
		"before":"2","after":"1","manifest":"1","last":"1","managers":["editor"],"others":["editor"],
		"rule":"by-field","position":{"file":"m.yaml","line":6},"remedies":[{"action":"hand-over","summary":"how",
		"commands":["run this"],"after":"2","managers":["editor"]}]}]}`
	if text := must(json.Marshal(got)); !sameJSON(text, want) {
		t.Errorf("got %s\nwant %s", text, want)
	}
}

func TestSecretsAreMasked(t *testing.T) {
	values := []string{"hunter2", "swordfish", "aHVudGVyMg", "c3dvcmRmaXNo"}
	shows := func(report *explain.Report) bool {
		text := string(must(json.Marshal(report)))
		return slices.ContainsFunc(values, func(value string) bool { return strings.Contains(text, value) })
	}
	shown := 0
	for seed := range uint64(20) {
		w, d := newWorld(t), diceOf(seed)
		for i, step := range d.turns(d.secret) {
			if isApply(step) {
				if report := w.plan(step); shows(report) {
					t.Fatalf("seed %d, step %d shows a value: %s", seed, i+1, must(json.Marshal(report)))
				}
				options := w.options(step)
				options.ShowSecrets, options.SkipRemedies = true, true
				if shows(must(explain.PlanOn(t.Context(), w.cluster, setOf(step), options))) {
					shown++
				}
			}
			w.play(step)
		}
	}
	if shown == 0 {
		t.Error("ShowSecrets shows no value either")
	}
}

func TestSecretsAreMaskedOutsideData(t *testing.T) {
	lax := func(text string) fixtures.Step {
		step := clientSide(text)
		step.Validate = applyset.ValidateWarn
		return step
	}
	withMetadata := func(more string) string { return "{apiVersion: v1, kind: Secret, metadata: {name: x, " + more + "}}" }
	annotated := func(key string) string { return withMetadata("annotations: {" + key + `: '{"data":{"a":"hunter2"}}'}`) }
	for reason, step := range map[string]fixtures.Step{
		"a misspelled key":             lax(secret("stringdata: {a: hunter2}")),
		"a key that is too far in":     lax(withMetadata("stringData: {a: hunter2}")),
		"Helm 3, which lets both pass": helm3("install", strings.Replace(secret("Data: {a: hunter2}"), "name: x", "name: z", 1)),
		"a conflict over last-applied": serverSide("app", annotated("kubectl.kubernetes.io/last-applied-configuration")),
		"another applier's copy":       clientSide(annotated("example.com/original")),
	} {
		w := newWorld(t)
		w.play(clientSide(secret("stringData: {a: hunter2}")))
		if text := string(must(json.Marshal(w.plan(step)))); strings.Contains(text, "hunter2") || !strings.Contains(text, `"manifest":"***"`) {
			t.Errorf("%s: got %s", reason, text)
		}
	}
}

func TestPlanFromADump(t *testing.T) {
	dumpOf := func(steps ...fixtures.Step) []*unstructured.Unstructured {
		w := newWorld(t)
		w.play(steps...)
		return slices.DeleteFunc(w.cluster.Objects(), func(obj *unstructured.Unstructured) bool { return obj.GetKind() == "Namespace" })
	}
	const inShop = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: z, namespace: shop}"
	helm4Install, drift := helm4ServerSide(configMap("data: {a: '1', b: '1', c: '1'}")), edit("ConfigMap", `{"data":{"a":"2"}}`)
	helm4Install.Action = explain.HelmInstall
	wentBack := dumpOf(helm4Install, helm3("upgrade", configMap("data: {a: '1', b: '2'}")), drift)
	inKubeSystem := fixtures.Step{Op: fixtures.Apply, Manifest: configMap(""), Namespace: "kube-system"}
	inSet := dumpOf(fixtures.Step{Op: fixtures.Apply, Manifest: configMap(""), ApplySet: "shop"})
	asSet := explain.Options{Kubectl: applyset.Options{ApplySet: "shop", Namespace: "default"}}
	shop := func() *explain.Helm { return &explain.Helm{Release: &helm.Release{Name: "shop"}} }
	installed := dumpOf(helm3("install", configMap("data: {a: '1', b: '1'}")), edit("ConfigMap", `{"data":{"a":"2"}}`))
	for _, tt := range []struct {
		reason    string
		live      []*unstructured.Unstructured
		manifests string
		options   explain.Options
		outcome   explain.Outcome
		surprises []string
		warning   string
	}{
		{reason: "the namespace of -n exists", manifests: configMap(""), options: explain.Options{Kubectl: applyset.Options{Namespace: "shop"}}, outcome: explain.Created},
		{reason: "so does one that a manifest names, with a doubt", manifests: inShop, outcome: explain.Created, warning: "namespace shop"},
		{reason: "unless it is created too late", manifests: inShop + "\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop}}", outcome: explain.Refused},
		{reason: "a dump needs managedFields", live: objects(inShop), manifests: inShop, outcome: explain.Configured, warning: "--show-managed-fields"},
		{reason: "a dump from another namespace", live: dumpOf(inKubeSystem), manifests: configMap(""), outcome: explain.Created, warning: "--namespace=kube-system"},
		{reason: "is no doubt beside the right one", live: dumpOf(inKubeSystem, clientSide(configMap(""))), manifests: configMap(""), outcome: explain.Unchanged},
		{reason: "an ApplySet's dump", live: inSet, manifests: configMap(""), options: asSet, outcome: explain.Unchanged},
		{reason: "needs its parent", live: inSet[:1], manifests: configMap(""), options: asSet, outcome: explain.Created, warning: "lacks its parent, Secret default/shop"},
		{
			reason: "a last manifest that lacks some of the release", live: installed, manifests: secret(""), outcome: explain.Created,
			options: explain.Options{Helm: shop(), Previous: read(secret(""))}, warning: "ConfigMap default/x, which the dump shows in the release",
		},
		{reason: "a custom resource needs its definition", manifests: widget("size: 2"), outcome: explain.Refused},
		{reason: "which can be handed in", manifests: widget("size: 2"), options: explain.Options{CRDs: objects(widgets)}, outcome: explain.Created},
		{
			reason: "a previous manifest settles a doubt", live: dumpOf(serverSide("app", configMap("data: {a: '1', b: '1'}")), edit("ConfigMap", `{"data":{"a":null}}`)),
			manifests: configMap("data: {a: '1', b: '1'}"), outcome: explain.Configured, surprises: []string{"reverted! .data.a [] drop-field"},
			options: explain.Options{Kubectl: applyset.Options{ServerSide: true, Manager: "app"}, Previous: read(configMap("data: {a: '1', b: '1'}"))},
		},
		{
			reason: "the dump shows that a release is deployed, and client-side", live: installed, manifests: configMap("data: {a: '1'}"),
			options: explain.Options{Helm: shop()}, outcome: explain.Configured, surprises: []string{"declared!? .data.a [editor]"}, warning: "helm get manifest",
		},
		{
			reason: "a release that Helm 3 upgraded last is client-side again", live: wentBack, manifests: configMap("data: {a: '1', b: '2'}"), outcome: explain.Configured,
			options: explain.Options{Helm: shop(), Previous: read(configMap("data: {a: '1', b: '2'}"))}, surprises: []string{"reverted! .data.a [editor] match-live"},
		},
		{
			reason: "one that Helm 4 applied is server-side", live: dumpOf(helm4Install, drift), manifests: configMap("data: {a: '1'}"), outcome: explain.Refused,
			options: explain.Options{Helm: shop(), Previous: read(helm4Install.Manifest)}, surprises: []string{"conflict! .data.a [editor] drop-field match-live force"},
		},
		{
			reason: "its last manifest shows the revert", live: installed, manifests: configMap("data: {a: '1'}"), outcome: explain.Configured,
			options: explain.Options{Helm: shop(), Previous: read(configMap("data: {a: '1', b: '1'}"))}, surprises: []string{"reverted! .data.a [editor] match-live"},
		},
	} {
		set := read(tt.manifests)
		inputs := func() string {
			return string(must(json.Marshal([]any{tt.live, set.Unstructured(), tt.options.Helm != nil && tt.options.Helm.Release.History != nil})))
		}
		before := inputs()
		report := must(explain.Plan(t.Context(), tt.live, set, tt.options))
		var surprises []string
		for _, f := range report.Findings() {
			if f.Surprising {
				surprises = append(surprises, brief(f))
			}
		}
		warnings := strings.Join(report.Warnings, "\n")
		if report.Objects[0].Outcome != tt.outcome || !slices.Equal(surprises, tt.surprises) || !strings.Contains(warnings, tt.warning) || tt.warning == "" && warnings != "" {
			t.Errorf("%s: got %s %s, surprises %q and warnings %q", tt.reason, report.Objects[0].Outcome, report.Objects[0].Error, surprises, warnings)
		}
		if inputs() != before {
			t.Errorf("%s: an input changed", tt.reason)
		}
	}
}

func TestUnusableInput(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	set, c := read(configMap("")), cluster.New(cluster.Options{})
	failure := func(_ *explain.Report, err error) error { return err }
	for reason, err := range map[string]error{
		"nil manifests":       failure(explain.Plan(t.Context(), nil, nil, explain.Options{})),
		"a nil live object":   failure(explain.Plan(t.Context(), []*unstructured.Unstructured{nil}, set, explain.Options{})),
		"a CRD that is none":  failure(explain.Plan(t.Context(), nil, set, explain.Options{CRDs: objects(configMap(""))})),
		"Helm and no release": failure(explain.Plan(t.Context(), nil, set, explain.Options{Helm: &explain.Helm{}})),
		"an unknown action":   failure(explain.Plan(t.Context(), nil, set, explain.Options{Helm: &explain.Helm{Release: &helm.Release{}, Action: "x"}})),
		"a nil cluster":       failure(explain.PlanOn(t.Context(), nil, set, explain.Options{})),
		"two catalogs":        failure(explain.PlanOn(t.Context(), c, set, explain.Options{Catalog: openapi.Builtin()})),
	} {
		if err == nil {
			t.Errorf("%s: no error", reason)
		}
	}
	if _, err := explain.Plan(ended, nil, set, explain.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a context that has ended: got %v", err)
	}
	for reason, set := range map[string]*manifest.Set{
		"an empty set": {}, "a nil object": {Objects: []manifest.Object{{}}}, "a broken file": read("a: ["), "no kind": manifest.FromObjects(&unstructured.Unstructured{}),
	} {
		if report := must(explain.Plan(t.Context(), nil, set, explain.Options{})); !report.Refused() || report.Changed() {
			t.Errorf("%s: got %+v", reason, report)
		}
	}
}

func TestHistory(t *testing.T) {
	historyOf := func(path string, steps ...fixtures.Step) (lines []string, err error) {
		w := newWorld(t)
		var writes []explain.Write
		for _, step := range steps {
			w.play(step)
			obj := w.get(explain.Ref{APIVersion: "v1", Kind: objects(steps[0].Manifest)[0].GetKind(), Namespace: "default", Name: "x"})
			writes = append(writes, explain.Write{Object: obj})
		}
		changes, err := explain.History(path, writes, explain.HistoryOptions{})
		for _, c := range changes {
			lines = append(lines, fmt.Sprintf("%d %s>%s %v %v", c.Write, c.Before, c.After, c.ValueChanged, c.Managers))
		}
		return lines, err
	}
	got := must(historyOf("data.a.b",
		serverSide("one", configMap("data: {c: '1'}")), serverSide("one", configMap("data: {a.b: '1'}")), serverSide("two", configMap("data: {a.b: '1'}")),
		edit("ConfigMap", `{"data":{"c":"2"}}`), edit("ConfigMap", `{"data":{"a.b":"2"}}`),
		fixtures.Step{Op: fixtures.Delete, Target: fixtures.Target{APIVersion: "v1", Kind: "ConfigMap", Name: "x"}}))
	if want := []string{`1 >"1" true [one]`, `2 "1">"1" false [one two]`, `4 "1">"2" true [editor]`, `5 "2"> true []`}; !slices.Equal(got, want) {
		t.Errorf("values and owners: got %q, want %q", got, want)
	}
	got = must(historyOf(".data", serverSide("one", secret("stringData: {a: p}")), serverSide("one", secret("stringData: {a: q}"))))
	if want := []string{`0 >{"a":"***"} true [one]`, `1 {"a":"***"}>{"a":"***"} true [one]`}; !slices.Equal(got, want) {
		t.Errorf("a Secret: got %q, want %q", got, want)
	}
	var fieldError *openapi.FieldError
	if _, err := historyOf(".data.typo", clientSide(configMap("data: {a: '1'}"))); !errors.As(err, &fieldError) {
		t.Errorf("a path that fits nothing: got %v", err)
	}
}
