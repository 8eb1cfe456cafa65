package helm_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/helm"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
)

const recordedHistory = "1 superseded, 2 deployed, 3 pending-upgrade"

func records(t *testing.T) []*unstructured.Unstructured {
	t.Helper()
	set, err := manifest.ReadPath("testdata/records.yaml", manifest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return set.Unstructured()
}

func TestFromRecords(t *testing.T) {
	release, err := helm.FromRecords("shop", "", records(t))
	if err != nil || history(release) != recordedHistory {
		t.Fatalf("got %q, %v", history(release), err)
	}
	for i, want := range []struct {
		text       string
		serverSide bool
		hooks      int
	}{{"text\n", false, 1}, {"text\n\n\n", true, 1}, {"text\n\n\n", true, 2}} {
		revision := release.History[i]
		text, _, _ := unstructured.NestedString(revision.Manifest.Objects[0].Object, "data", "a")
		if text != want.text || revision.ServerSide != want.serverSide || len(revision.Hooks.Objects) != want.hooks {
			t.Errorf("revision %d has %q, server-side %t and %d hooks; want %+v", i+1, text, revision.ServerSide, len(revision.Hooks.Objects), want)
		}
	}

	c, next := cluster.New(cluster.Options{}), chart(t, configMap("member", ""))
	if _, err := release.Upgrade(t.Context(), c, next, helm.Options{}); err == nil || !strings.Contains(err.Error(), "revision 3 is pending-upgrade") {
		t.Errorf("an upgrade over the pending revision gave %v", err)
	}
	if report, err := release.Rollback(t.Context(), c, 2, helm.Options{}); err != nil || actions(report) != "hook created, member created" {
		t.Errorf("the rollback gave %q, %v", actions(report), err)
	}
	if _, err := release.Upgrade(t.Context(), c, next, helm.Options{}); err != nil {
		t.Errorf("an upgrade after the rollback gave %v", err)
	}
}

func TestFromRecordsPassesOverOtherReleases(t *testing.T) {
	for name, namespace := range map[string]string{"shop": "team", "till": "default"} {
		if release, err := helm.FromRecords(name, namespace, append(records(t), nil)); err != nil || len(release.History) > 0 {
			t.Errorf("%s/%s has %q, %v", namespace, name, history(release), err)
		}
	}
}

func TestFromRecordsWithoutTheirData(t *testing.T) {
	secrets := records(t)
	delete(secrets[0].Object, "data")
	secrets[2].Object["data"] = map[string]any{"release": "REDACTED"}
	release, err := helm.FromRecords("shop", "default", secrets)
	if err == nil || strings.Count(err.Error(), "cannot be read") != 2 || history(release) != recordedHistory {
		t.Errorf("got %q, %v", history(release), err)
	}
}

func TestHelmsOwnOutputIsReadAsItIsSent(t *testing.T) {
	const document = "---\n# Source: chart/templates/a.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: |+\n    text\n\n\n"
	set, err := manifest.Read("last.yaml", strings.NewReader(document+document+"\n"), manifest.Options{Helm: true})
	if err != nil || len(set.Objects) != 2 {
		t.Fatalf("got %+v, %v", set, err)
	}
	for _, obj := range set.Objects {
		if text, _, _ := unstructured.NestedString(obj.Object, "data", "a"); text != "text\n\n\n" {
			t.Errorf("%s has %q", obj.Position, text)
		}
	}
}
