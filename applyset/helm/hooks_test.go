package helm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubeapply/kubeapply/applyset/helm"
)

func hook(name, events, policy string) string {
	return configMap(name, fmt.Sprintf("annotations: {helm.sh/hook: %q, helm.sh/hook-delete-policy: %q}", events, policy))
}

func TestHookResults(t *testing.T) {
	documents := []string{
		hook("again", "pre-install,pre-upgrade", "before-hook-creation"), hook("brief", "post-upgrade", "hook-succeeded"),
		hook("stays", "pre-install,pre-upgrade", "hook-failed"), hook("check", "test", ""), hook("typo", "pre-upgrad", ""), configMap("member", ""),
	}
	c, release := installed(t, helm.Options{}, documents...)
	report, err := release.Upgrade(t.Context(), c, chart(t, documents...), helm.Options{})
	var got []string
	for _, result := range report.Results {
		got = append(got, fmt.Sprintf("%s %s [%s] exists=%t", result.Key.Name, result.Action, result.Hook, result.After != nil))
	}
	want := []string{
		"again replaced [pre-upgrade] exists=true", "stays unchanged [pre-upgrade] exists=true",
		"member unchanged [] exists=true", "brief created [post-upgrade] exists=false",
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("got %v and:\n%s", err, diff)
	}
	if len(report.Warnings) != 1 || !strings.Contains(report.Warnings[0], `chart.yaml:9: ConfigMap typo: is never written`) {
		t.Errorf("got the warnings %q", report.Warnings)
	}
}

func TestHookRefusalsSayWhatToDo(t *testing.T) {
	for _, test := range []struct{ reason, document, want string }{
		{"the last one is still there", hook("h", "pre-install,pre-upgrade", "hook-failed"), "add before-hook-creation"},
		{"a finalizer holds the last one", configMap("h", "finalizers: [example.com/hold], annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}"), "Helm waits for it to go"},
		{"its weight is a number", configMap("h", "annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-weight: 5}"), "quote this value"},
		{"it has no name", configMap("''", "generateName: h-, annotations: {helm.sh/hook: pre-upgrade}"), "deletes a hook by its name"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			options := helm.Options{Version: 3}
			c, release := installed(t, options, test.document)
			_, err := release.Upgrade(t.Context(), c, chart(t, test.document), options)
			if err == nil || !strings.HasPrefix(err.Error(), "chart.yaml:1: ") || !strings.Contains(err.Error(), test.want) || history(release) != "1 deployed, 2 failed" {
				t.Errorf("got %q and %v, want %q", history(release), err, test.want)
			}
		})
	}
}

func TestUninstallOfAnExistingRelease(t *testing.T) {
	member := configMap("member", "")
	for _, test := range []struct {
		printedBy string
		last      []string
		want      string
		warnings  int
	}{
		{"helm template", []string{member, hook("h", "pre-delete", "hook-succeeded")}, "h created, member pruned", 0},
		{"helm get manifest", []string{member}, "member pruned", 1},
	} {
		c, _ := installed(t, helm.Options{}, member)
		report, err := helm.Existing("app", "", chart(t, test.last...), true).Uninstall(t.Context(), c, helm.Options{})
		if err != nil || actions(report) != test.want || len(report.Warnings) != test.warnings {
			t.Errorf("from %s: got %q, %q, %v", test.printedBy, actions(report), report.Warnings, err)
		}
	}
}
