package explain_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/fixtures"
)

func documents(texts ...string) string { return strings.Join(texts, "\n---\n") }

// made returns an object with more metadata than its name, and a body.
func made(apiVersion, kind, name, metadata, body string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, %s}, %s}", apiVersion, kind, name, metadata, body)
}

func createdBy(manager string, texts ...string) fixtures.Step {
	return fixtures.Step{Op: fixtures.Create, Manager: manager, Manifest: "---\n" + documents(texts...)}
}

// planOfDump is the plan of a step against a dump of the world.
func (w *world) planOfDump(step fixtures.Step) *explain.Report {
	return must(explain.Plan(w.t.Context(), w.cluster.Objects(), setOf(step), w.options(step)))
}

func (w *world) mustPlay(steps ...fixtures.Step) *world {
	w.t.Helper()
	for _, step := range steps {
		if !w.play(step) {
			w.t.Fatalf("%s is refused", step)
		}
	}
	return w
}

func (w *world) controlledBy(apiVersion, kind, name string) string {
	owner := w.get(explain.Ref{APIVersion: apiVersion, Kind: kind, Namespace: "default", Name: name})
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s, controller: true}]", apiVersion, kind, name, owner.GetUID())
}

// wholeObjects spells the findings about whole objects, and the notes that count others.
func wholeObjects(report *explain.Report) (lines []string) {
	for _, o := range report.Objects {
		for _, f := range o.Findings {
			if cause, _, _ := strings.Cut(brief(f), " "); f.Path == "." {
				lines = append(lines, cause+" "+f.Object.String())
			}
		}
		for _, note := range o.Notes {
			if strings.Contains(note, "goes too") {
				lines = append(lines, note)
			}
		}
	}
	return lines
}

const gadgets = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`

const (
	podTemplate = "selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: web, image: web}]}}"
	claimSpec   = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
)

func TestDeletionsListWhatTheyTakeAlong(t *testing.T) {
	stays := configMap("")
	for _, tt := range []struct {
		reason  string
		dropped string
		others  func(w *world) []string
		want    []string
	}{
		{
			"a Namespace takes its contents, and what any namespace has is counted",
			made("v1", "Namespace", "team", "", ""),
			func(*world) []string {
				return []string{made("v1", "Secret", "key", "namespace: team", ""), made("v1", "ConfigMap", "kube-root-ca.crt", "namespace: team", "")}
			},
			[]string{"removed! Namespace team", "collateral! Secret team/key", "what controllers made goes too: 1 ConfigMap"},
		},
		{
			"a definition takes its resources, also one that a finalizer holds",
			gadgets,
			func(*world) []string {
				return []string{made("example.com/v1", "Gadget", "payroll", "finalizers: [example.com/hold]", "")}
			},
			[]string{"removed! CustomResourceDefinition gadgets.example.com", "collateral! Gadget default/payroll"},
		},
		{
			"a ReplicaSet is only counted",
			made("apps/v1", "Deployment", "web", "", "spec: {"+podTemplate+"}"),
			func(w *world) []string {
				return []string{made("apps/v1", "ReplicaSet", "web-1", w.controlledBy("apps/v1", "Deployment", "web"), "spec: {"+podTemplate+"}")}
			},
			[]string{"removed Deployment default/web", "what controllers made goes too: 1 ReplicaSet"},
		},
		{
			"a claim has data, whoever made it",
			made("apps/v1", "StatefulSet", "db", "", "spec: {"+podTemplate+"}"),
			func(w *world) []string {
				return []string{made("v1", "PersistentVolumeClaim", "data-db-0", w.controlledBy("apps/v1", "StatefulSet", "db"), claimSpec)}
			},
			[]string{"removed! StatefulSet default/db", "collateral! PersistentVolumeClaim default/data-db-0"},
		},
		{
			"someone's finalizer may hold an object for ever",
			made("v1", "Secret", "held", "finalizers: [example.com/hold]", ""), nil,
			[]string{"left-behind! Secret default/held"},
		},
		{
			"the cluster's own does not",
			made("v1", "PersistentVolumeClaim", "data", "finalizers: [kubernetes.io/pvc-protection]", claimSpec), nil,
			[]string{"removed PersistentVolumeClaim default/data"},
		},
	} {
		t.Run(tt.reason, func(t *testing.T) {
			w := newWorld(t).mustPlay(helm3(explain.HelmInstall, documents(stays, tt.dropped)))
			if tt.others != nil {
				w.mustPlay(createdBy("someone", tt.others(w)...))
			}
			upgrade := helm3(explain.HelmUpgrade, stays)
			for from, report := range map[string]*explain.Report{"cluster": w.plan(upgrade), "dump": w.planOfDump(upgrade)} {
				if diff := cmp.Diff(tt.want, wholeObjects(report)); diff != "" {
					t.Errorf("from a %s (-want +got):\n%s", from, diff)
				}
			}
		})
	}
}

func TestPruningWhatAnotherMade(t *testing.T) {
	both, one := clientSide(documents(configMap(""), made("v1", "ConfigMap", "old", "", ""))), clientSide(configMap(""))
	both.ApplySet, one.ApplySet = "shop", "shop"
	w := newWorld(t).mustPlay(both)
	const partOf = "applyset.kubernetes.io/part-of"
	label := w.get(explain.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: "default", Name: "x"}).GetLabels()[partOf]
	w.mustPlay(createdBy("operator", made("v1", "ConfigMap", "theirs", "labels: {"+partOf+": "+label+"}", "")))
	if diff := cmp.Diff([]string{"removed ConfigMap default/old", "collateral! ConfigMap default/theirs"}, wholeObjects(w.plan(one))); diff != "" {
		t.Error(diff)
	}
}

func TestAnObjectWhoseOwnerIsGoneIsCollected(t *testing.T) {
	w := newWorld(t).mustPlay(clientSide(secret("")))
	report := w.planOfDump(clientSide("---\n" + made("v1", "ConfigMap", "restored", "ownerReferences: [{apiVersion: v1, kind: Secret, name: x, uid: earlier}]", "")))
	if diff := cmp.Diff([]string{"collateral! ConfigMap default/restored"}, wholeObjects(report)); diff != "" {
		t.Error(diff)
	}
}

func TestRevertsInsideOneValue(t *testing.T) {
	for _, tt := range []struct {
		reason, last, live, next string
		want                     explain.Cause
	}{
		{"an item is put back", `[a, b]`, `["A","b"]`, `[a, c]`, explain.Reverted},
		{"the manifest has the fix", `[a, b]`, `["A","b"]`, `[A, c]`, explain.Declared},
		{"both change the same item", `[a, b]`, `["A","b"]`, `[c, b]`, explain.Declared},
		{"a removed item returns in another place", `[a, b]`, `["b"]`, `[c, a, b]`, explain.Reverted},
		{"an added item is lost", `[a]`, `["a","b"]`, `[c, a]`, explain.Collateral},
		{"a field of an edited item", `[{p: 1, q: 1}]`, `[{"p":2,"q":1}]`, `[{p: 1, q: 2}]`, explain.Reverted},
		{"that item has the fix", `[{p: 1, q: 1}]`, `[{"p":2,"q":1}]`, `[{p: 2, q: 2}]`, explain.Declared},
		{"an item is found by its name", `[{name: a, p: 1, q: 1}]`, `[{"name":"a","p":2,"q":1}]`, `[{name: b}, {name: a, p: 1, q: 2}]`, explain.Reverted},
		{"a line is put back", `"a\nb\n"`, `"A\nb\n"`, `"a\nc\n"`, explain.Reverted},
		{"the text has the fix", `"a\nb\n"`, `"A\nb\n"`, `"A\nc\n"`, explain.Declared},
		{"an added line is lost", `"a\nb\n"`, `"a\nfix\nb\n"`, `"a\nc\n"`, explain.Collateral},
		{"a line of a script in a list", `["a\nb\n"]`, `["A\nb\n"]`, `["a\nc\n"]`, explain.Reverted},
	} {
		t.Run(tt.reason, func(t *testing.T) {
			gadget := func(value string) fixtures.Step {
				return clientSide("---\n" + made("example.com/v1", "Gadget", "x", "", "value: "+value))
			}
			byHand := edit("Gadget", `{"value":`+tt.live+`}`)
			byHand.Target.APIVersion = "example.com/v1"
			findings := newWorld(t).mustPlay(clientSide(gadgets), gadget(tt.last), byHand).plan(gadget(tt.next)).Findings()
			if len(findings) != 1 || findings[0].Cause != tt.want {
				t.Fatalf("got %+v, want one that is %s", findings, tt.want)
			}
			for _, remedy := range findings[0].Remedies {
				if !strings.Contains(remedy.Summary, "your own change") {
					t.Errorf("the remedy %q does not say that it undoes the manifest's change", remedy.Summary)
				}
			}
		})
	}
}

func TestAReplacementHasNoFindingsOnWhatItsControllerWrote(t *testing.T) {
	byController := func(subresource, patch string) fixtures.Step {
		step := edit("Deployment", patch)
		step.Target.APIVersion, step.Manager, step.Subresource = "apps/v1", "a-controller", subresource
		return step
	}
	byHand := byController("", `{"metadata":{"annotations":{"ticket":"7"}}}`)
	byHand.Manager = "editor"
	w := newWorld(t).mustPlay(clientSide(deployment("", "")), byHand,
		byController("", `{"metadata":{"annotations":{"revision":"4"}}}`), byController("status", `{"status":{"replicas":1}}`))
	forced := clientSide(strings.ReplaceAll(deployment("", ""), "{a: b}", "{a: c}"))
	forced.Force = true
	report := w.plan(forced)
	var paths []string
	for _, f := range report.Findings() {
		paths = append(paths, f.Path)
	}
	want := []string{".metadata.annotations.ticket", ".spec.selector.matchLabels.a", ".spec.template.metadata.labels.a"}
	if o := report.Objects[0]; o.Outcome != explain.Replaced || !slices.Equal(paths, want) {
		t.Errorf("it is %s, with findings at %v", o.Outcome, paths)
	}
}

func TestNotesOnWhatFollows(t *testing.T) {
	const edited = "hostname: h,"
	balancer := "type: LoadBalancer, ports: [{port: 80}]"
	for _, tt := range []struct{ reason, last, next, want string }{
		{"a new template", deployment("", ""), deployment("", edited), "rolls the Pods"},
		{"a new count", deployment("", ""), deployment("replicas: 3,", ""), ""},
		{"no Pod runs", deployment("replicas: 0,", ""), deployment("replicas: 0,", edited), ""},
		{"paused", deployment("", ""), deployment("paused: true,", edited), "stay as they are"},
		{"all at once", deployment("strategy: {type: Recreate},", ""), deployment("strategy: {type: Recreate},", edited), "all of them stop"},
		{"another spelling", secret("stringData: {a: b}"), secret("stringData: {a: b}"), "never ends"},
		{"node ports stay", service(balancer), service(balancer + ", allocateLoadBalancerNodePorts: false"), "frees no node port"},
	} {
		notes := strings.Join(newWorld(t).mustPlay(clientSide(tt.last)).plan(clientSide(tt.next)).Objects[0].Notes, "\n")
		if !strings.Contains(notes, tt.want) || tt.want == "" && notes != "" {
			t.Errorf("%s: the notes are %q, want %q", tt.reason, notes, tt.want)
		}
	}
}
