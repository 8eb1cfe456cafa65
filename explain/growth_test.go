package explain_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/explain/render"
	"github.com/kubeapply/kubeapply/fixtures"
)

// load is a dump, and a release to plan against it.
type load struct {
	live    []*unstructured.Unstructured
	next    *manifest.Set
	options explain.Options
}

func (l load) plan(t testing.TB) *explain.Report {
	return must(explain.Plan(t.Context(), l.live, l.next, l.options))
}

func loadOf(t testing.TB, options explain.Options, first, next string, between ...fixtures.Step) load {
	w := newWorld(t)
	must(w.apply(read(first), options))
	w.play(between...)
	if options.Helm != nil {
		options.Helm.Action = explain.HelmUpgrade
	}
	return load{w.cluster.Objects(), read(next), options}
}

func deploymentText(name, metadata, container string) string {
	return fmt.Sprintf(`{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":%q%s},"spec":{"replicas":3,`+
		`"selector":{"matchLabels":{"app":"x"}},"template":{"metadata":{"labels":{"app":"x"}},"spec":{"containers":[{"name":"web",%s}]}}}}`+"\n",
		name, metadata, container)
}

// wide has n entries in shuffled order. Each version changes some values, and drops and adds some.
func wide(shape string, n, version int) string {
	var entries []string
	for _, i := range rand.New(rand.NewPCG(uint64(version), 0)).Perm(n) {
		key, value := i+version*n/10, i%2*version
		entries = append(entries, fmt.Sprintf(map[string]string{
			"list": `{"name":"E%d","value":"%d"}`, "set": `"a.io/%d-%d"`, "map": `"k%d":"%d"`,
		}[shape], key, value))
	}
	switch joined := strings.Join(entries, ","); shape {
	case "list":
		return deploymentText("x", "", `"image":"web","env":[`+joined+`]`)
	case "set":
		return deploymentText("x", `,"finalizers":[`+joined+`]`, `"image":"web"`)
	default:
		return deploymentText("x", `,"labels":{`+joined+`}`, `"image":"web"`)
	}
}

// release has n objects, of the kinds that a release usually has.
func release(n, version int) string {
	var text strings.Builder
	for i := range n / 4 {
		text.WriteString(deploymentText(fmt.Sprint("app", i), "", fmt.Sprintf(`"image":"web:%d","env":[{"name":"A","value":"1"}]`, version)))
		fmt.Fprintf(&text, `{"apiVersion":"v1","kind":"Service","metadata":{"name":"app%d-%d"},"spec":{"ports":[{"port":80}]}}`+"\n", i, i%2*version)
		fmt.Fprintf(&text, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"app%d"},"data":{"version":"%d"}}`+"\n", i, version)
		fmt.Fprintf(&text, `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"app%d"},"stringData":{"token":"t"}}`+"\n", i)
	}
	return text.String()
}

func scaled(n int) (steps []fixtures.Step) {
	for i := range n {
		target := fixtures.Target{APIVersion: "apps/v1", Kind: "Deployment", Name: fmt.Sprint("app", i)}
		steps = append(steps, fixtures.Step{Op: fixtures.Scale, Target: target, Replicas: 5})
	}
	return steps
}

func ways() map[string]explain.Options {
	helmOf := func(version int) *explain.Helm {
		return &explain.Helm{Release: &helm.Release{Name: "shop"}, Action: explain.HelmInstall, Options: helm.Options{Version: version}}
	}
	return map[string]explain.Options{
		"client-side": {},
		"server-side": {Kubectl: applyset.Options{ServerSide: true}},
		"applyset":    {Kubectl: applyset.Options{ApplySet: "shop", Namespace: "default"}},
		"helm3":       {Helm: helmOf(3)},
		"helm4":       {Helm: helmOf(4)},
	}
}

func TestEveryCoreGivesTheSameReport(t *testing.T) {
	const odd = `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"late"}}
		{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a","namespace":"late"}}
		{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"app0"},"data":{"twice":"yes"}}`
	const invalid = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"Not Valid"}}`
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, extra := range []string{odd, invalid} {
		for name, options := range ways() {
			l := loadOf(t, options, release(40, 1), extra+release(40, 2)+extra, scaled(3)...)
			var outputs [2]bytes.Buffer
			dumped := must(json.Marshal(l.live))
			for i, cores := range []int{1, 8} {
				runtime.GOMAXPROCS(cores)
				if err := render.JSON(&outputs[i], l.plan(t)); err != nil {
					t.Fatal(err)
				}
			}
			if !json.Valid(outputs[0].Bytes()) || !bytes.Equal(outputs[0].Bytes(), outputs[1].Bytes()) {
				t.Errorf("%s: the report on eight cores is not the one on one core", name)
			}
			if !bytes.Equal(dumped, must(json.Marshal(l.live))) {
				t.Errorf("%s: the plan changed the dump", name)
			}
		}
	}
}

func TestDefaultsSpendNoRemedies(t *testing.T) {
	first := strings.ReplaceAll(release(4*101, 1), `"replicas":3`, `"replicas":1`)
	report := loadOf(t, explain.Options{}, first, strings.ReplaceAll(first, `"replicas":1,`, "")).plan(t)
	if left := len(report.Findings(explain.LeftBehind)); left != 101 || report.Untried != 0 {
		t.Errorf("%d fields are left behind, and %d are said to be untried", left, report.Untried)
	}
}

func TestRemediesAreBoundedAndSaySo(t *testing.T) {
	const deployments, remedied = 104, 100
	report := loadOf(t, explain.Options{}, release(4*deployments, 1), release(4*deployments, 1), scaled(deployments)...).plan(t)
	with := 0
	for _, f := range report.Findings(explain.Reverted) {
		with += min(len(f.Remedies), 1)
	}
	var text strings.Builder
	if err := render.Text(&text, report, render.Options{}); err != nil {
		t.Fatal(err)
	}
	if with != remedied || report.Untried != deployments-remedied || !strings.Contains(text.String(), "not tried for 4 findings") {
		t.Errorf("%d findings have remedies, and %d are said to be untried", with, report.Untried)
	}
}

func TestOneReplayHelpsThousandsOfFindings(t *testing.T) {
	const n = 200
	configMap := func(value string) string {
		var entries []string
		for i := range n {
			entries = append(entries, fmt.Sprintf(`"k%d":%q`, i, value))
		}
		return `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"x"},"data":{` + strings.Join(entries, ",") + `}}`
	}
	for _, serverSide := range []fixtures.Switch{fixtures.Off, fixtures.On} {
		w, step := newWorld(t), fixtures.Step{Op: fixtures.Apply, ServerSide: serverSide, Manifest: configMap("ours")}
		w.play(step, fixtures.Step{Op: fixtures.Apply, ServerSide: fixtures.On, Manager: "other", ForceConflicts: true, Manifest: configMap("theirs")})
		report := w.plan(step)
		findings := report.Findings(explain.Reverted, explain.Conflict)
		if len(findings) != n || report.Untried != 0 || slices.ContainsFunc(findings, func(f explain.Finding) bool { return len(f.Remedies) < 2 }) {
			t.Fatalf("%d findings, %d untried, and each should have two remedies", len(findings), report.Untried)
		}
		if size := len(must(json.Marshal(report))); size > 1000*n {
			t.Errorf("the JSON has %d bytes", size)
		}
		last := findings[n-1]
		for _, remedy := range last.Remedies {
			if remedy.Action != explain.Force && remedy.SameAs != findings[0].Path {
				t.Errorf("%s refers to %q", remedy.Action, remedy.SameAs)
			}
			if err := followRemedy(w.fork(), step, report.Objects[0], last, remedy); err != nil {
				t.Errorf("%s: %v", remedy.Action, err)
			}
		}
	}
}

func TestSkipObjectsLeavesOutNothingElse(t *testing.T) {
	l := loadOf(t, explain.Options{}, release(8, 1), release(8, 2), scaled(1)...)
	want := l.plan(t)
	if first := want.Objects[0]; first.After == nil || first.Patch == nil {
		t.Fatalf("the whole report lacks the object or its patch: %+v", first)
	}
	for i := range want.Objects {
		want.Objects[i].Before, want.Objects[i].After, want.Objects[i].Patch = nil, nil, nil
	}
	if diff := cmp.Diff(want, l.under(explain.Options{SkipObjects: true}).plan(t)); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkGrowth(b *testing.B) {
	run := func(name string, build func(*testing.B) load) {
		b.Run(name, func(b *testing.B) {
			l := build(b)
			b.ReportAllocs()
			for b.Loop() {
				if report := l.plan(b); len(report.Findings()) == 0 {
					b.Fatalf("found nothing: %+v", report)
				}
			}
		})
	}
	for _, way := range []string{"client-side", "server-side"} {
		for _, shape := range []string{"list", "set", "map"} {
			for _, n := range []int{60, 600, 6000} {
				run(fmt.Sprintf("%s/%s/%d", way, shape, n), func(b *testing.B) load {
					return loadOf(b, ways()[way], wide(shape, n, 0), wide(shape, n, 1))
				})
			}
		}
		for _, n := range []int{10, 100} {
			run(fmt.Sprintf("%s/managers/%d", way, n), func(b *testing.B) load {
				var steps []fixtures.Step
				for i := range n {
					steps = append(steps, fixtures.Step{Op: fixtures.Apply, ServerSide: fixtures.On, Manager: fmt.Sprint("m", i), ForceConflicts: true,
						Manifest: fmt.Sprintf(`{"apiVersion":"apps/v1","kind":"Deployment","metadata":{"name":"x","labels":{"k%d":"theirs"}}}`, i)})
				}
				return loadOf(b, ways()["server-side"], wide("map", n, 0), wide("map", n, 0), steps...).under(ways()[way])
			})
		}
	}
	for _, way := range []string{"client-side", "server-side", "applyset", "helm3", "helm4"} {
		for _, n := range []int{1000, 10000} {
			run(fmt.Sprintf("%s/objects/%d", way, n), func(b *testing.B) load {
				return loadOf(b, ways()[way], release(n, 1), release(n, 2), scaled(n/4)...)
			})
		}
	}
}

func (l load) under(options explain.Options) load {
	l.options = options
	return l
}
