package helm_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
)

// What Helm writes is tested against recordings, in package fixtures. These tests are for what no
// recording shows: the report, the history and the messages.

func configMap(name, metadata string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, %s}, data: {k: v}}", name, metadata)
}

func chart(t *testing.T, documents ...string) *manifest.Set {
	t.Helper()
	set, err := manifest.Read("chart.yaml", strings.NewReader(strings.Join(documents, "\n---\n")), manifest.Options{Helm: true})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func actions(report *applyset.Report) string {
	var parts []string
	for _, result := range report.Results {
		parts = append(parts, result.Key.Name+" "+string(result.Action))
	}
	return strings.Join(parts, ", ")
}

func history(release *helm.Release) string {
	var parts []string
	for _, revision := range release.History {
		parts = append(parts, fmt.Sprint(revision.Number, " ", revision.Status))
	}
	return strings.Join(parts, ", ")
}

func installed(t *testing.T, options helm.Options, documents ...string) (*cluster.Cluster, *helm.Release) {
	t.Helper()
	c, release := cluster.New(cluster.Options{}), &helm.Release{Name: "app"}
	if _, err := release.Install(t.Context(), c, chart(t, documents...), options); err != nil {
		t.Fatal(err)
	}
	return c, release
}

func TestUpgradeReport(t *testing.T) {
	for _, version := range []int{3, 4} {
		options := helm.Options{Version: version}
		c, release := installed(t, options, configMap("same", ""), configMap("changed", ""), configMap("dropped", ""),
			configMap("kept", "annotations: {helm.sh/resource-policy: keep}"))
		next := chart(t, configMap("same", ""), configMap("changed", "labels: {a: b}"),
			configMap("hook", "annotations: {helm.sh/hook: pre-upgrade}"), "{apiVersion: v1, kind: Secret, metadata: {name: first}}")
		untouched := next.Objects[1].DeepCopy()
		report, err := release.Upgrade(t.Context(), c, next, options)
		if want := "hook created, first created, same unchanged, changed configured, dropped pruned, kept unchanged"; err != nil || actions(report) != want {
			t.Fatalf("Helm %d: got %q, %v; want %q", version, actions(report), err, want)
		}
		if len(report.Warnings) != 1 || !strings.Contains(report.Warnings[0], "is kept") {
			t.Errorf("Helm %d: got the warnings %q", version, report.Warnings)
		}
		changed := report.Results[3]
		if changed.Before.GetLabels()["a"] != "" || changed.After.GetLabels()["a"] != "b" || (changed.Patch != nil) != (version == 3) ||
			changed.Sent.GetAnnotations()["meta.helm.sh/release-name"] != "app" {
			t.Errorf("Helm %d: got the result %+v", version, changed)
		}
		if diff := cmp.Diff(untouched, next.Objects[1].Unstructured); diff != "" {
			t.Errorf("Helm %d changed its input:\n%s", version, diff)
		}
	}
}

func TestRefusalsBeforeAnyWrite(t *testing.T) {
	fine := configMap("fine", "")
	for _, test := range []struct {
		reason  string
		release helm.Release
		options helm.Options
		set     *manifest.Set
		want    string
	}{
		{reason: "no set", release: helm.Release{Name: "new"}, want: "the set is nil"},
		{reason: "a nil object", release: helm.Release{Name: "new"}, set: &manifest.Set{Objects: []manifest.Object{{}}}, want: "nil or empty"},
		{reason: "no name", set: chart(t, fine), want: "a release's name"},
		{reason: "an unknown version", release: helm.Release{Name: "new"}, options: helm.Options{Version: 2}, set: chart(t, fine), want: "Helm 2"},
		{reason: "a flag of Helm 4", release: helm.Release{Name: "new"}, options: helm.Options{Version: 3, ForceConflicts: true}, set: chart(t, fine), want: "not in Helm 3"},
		{reason: "a missing namespace", release: helm.Release{Name: "new", Namespace: "team"}, set: chart(t, fine), want: `namespace "team" does not exist`},
		{reason: "a broken document", release: helm.Release{Name: "new"}, set: chart(t, fine, "a:\n\tb: c"), want: "chart.yaml:4: a tab"},
		{reason: "bytes that are not UTF-8", release: helm.Release{Name: "new"}, set: chart(t, fine, "a: \xe9"), want: "chart.yaml:3: this line has bytes"},
		{reason: "an unknown kind", release: helm.Release{Name: "new"}, set: chart(t, fine, "{apiVersion: a.example.com/v1, kind: A}"), want: "before the release that uses it"},
		{reason: "another release's object", release: helm.Release{Name: "new"}, set: chart(t, fine, configMap("taken", "")), want: `release-name is "app" and must be "new"`},
	} {
		t.Run(test.reason, func(t *testing.T) {
			c, _ := installed(t, helm.Options{}, configMap("taken", ""))
			before := c.Objects()
			_, err := test.release.Install(t.Context(), c, test.set, test.options)
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
			if diff := cmp.Diff(before, c.Objects()); diff != "" || len(test.release.History) > 0 {
				t.Errorf("the history is %q, and the cluster:\n%s", history(&test.release), diff)
			}
		})
	}
}

func TestExistingReleaseOnADump(t *testing.T) {
	last := chart(t, configMap("a", "labels: {old: x}"), configMap("b", ""))
	c := cluster.New(cluster.Options{})
	for _, entry := range last.Objects {
		obj := entry.DeepCopy()
		obj.SetNamespace("team")
		if err := c.Load(t.Context(), obj); err != nil {
			t.Fatal(err)
		}
	}
	release := helm.Existing("app", "team", last, false)
	trial := release.Clone()
	report, err := trial.Upgrade(t.Context(), c.Fork(), chart(t, configMap("a", "")), helm.Options{})
	if err != nil || actions(report) != "a configured, b pruned" {
		t.Fatalf("got %q, %v", actions(report), err)
	}
	if _, found, _ := unstructured.NestedString(report.Results[0].After.Object, "metadata", "labels", "old"); found {
		t.Error("the label that the chart dropped is still there")
	}
	if history(release) != "1 deployed" || history(trial) != "1 superseded, 2 deployed" {
		t.Errorf("the release has %q, and its clone %q", history(release), history(trial))
	}
	other := &helm.Release{Name: "other", Namespace: "team"}
	if _, err := other.Install(t.Context(), c, chart(t, configMap("c", "")), helm.Options{}); err != nil {
		t.Errorf("a namespace that is known only from a dump: %v", err)
	}
}

func TestHistoryKeepsTheDeployedRevision(t *testing.T) {
	c, release := installed(t, helm.Options{}, configMap("a", ""))
	for range 12 {
		if _, err := release.Upgrade(t.Context(), c, chart(t, configMap("Bad", "")), helm.Options{}); err == nil {
			t.Fatal("an invalid name was accepted")
		}
	}
	if current, _ := release.Current(); current.Number != 1 || len(release.History) != 10 || release.History[1].Number != 5 {
		t.Errorf("got %q", history(release))
	}
}

func TestCancellingStopsBetweenObjects(t *testing.T) {
	c, release := installed(t, helm.Options{}, configMap("old", ""))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	report, err := release.Upgrade(ctx, c, chart(t, configMap("a", ""), configMap("b", "")), helm.Options{Progress: func(int, int) { cancel() }})
	if !errors.Is(err, context.Canceled) || actions(report) != "a created" || history(release) != "1 deployed, 2 failed" {
		t.Errorf("got %q, %q, %v", actions(report), history(release), err)
	}
}
