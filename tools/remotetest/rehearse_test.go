package remotetest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubeapply/kubeapply/explain"
)

// report runs plan or rehearse, which must end with an exit code.
func (u User) report(code int, stdin, command string, args ...string) explain.Report {
	u.t.Helper()
	got := u.Run(stdin, "kubeapply", append([]string{command, "-o", "json", "--show-secrets"}, args...)...)
	var report explain.Report
	if err := json.Unmarshal([]byte(got.Stdout), &report); err != nil || got.Code != code {
		u.t.Fatalf("%s %q: want a report and exit code %d: %s", command, args, code, got)
	}
	return report
}

// onlyReading returns the user behind a proxy that fails the test on any request but GET.
func (u User) onlyReading() User {
	return u.Through(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method != http.MethodGet {
			u.t.Errorf("the real cluster got %s %s", r.Method, r.URL)
		}
		server.ServeHTTP(w, r)
	})
}

// verdicts has a line for each object, finding and hook.
func verdicts(report explain.Report) (lines []string) {
	for _, o := range report.Objects {
		lines = append(lines, fmt.Sprint(o.Ref.Name, " ", o.Outcome))
		for _, f := range o.Findings {
			line := fmt.Sprint(o.Ref.Name, " ", f.Cause, " ", f.Path, " ", f.Others)
			for _, remedy := range f.Remedies {
				line += " " + string(remedy.Action)
			}
			lines = append(lines, line)
		}
	}
	for _, hook := range report.Hooks {
		lines = append(lines, fmt.Sprint(hook.Event, " ", hook.Ref.Name, " ", hook.Outcome, " ", hook.Temporary))
	}
	return lines
}

func wantVerdicts(t *testing.T, report explain.Report, starts ...string) {
	t.Helper()
	lines := verdicts(report)
	for _, start := range starts {
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, start) }) {
			t.Errorf("no line starts with %q:\n%s", start, strings.Join(lines, "\n"))
		}
	}
}

func wantSameVerdicts(t *testing.T, planned, rehearsed explain.Report) {
	t.Helper()
	if diff := cmp.Diff(verdicts(planned), verdicts(rehearsed)); diff != "" {
		t.Errorf("-plan +rehearse:\n%s", diff)
	}
}

// wantStored compares the cluster with what a report foretold.
func (u User) wantStored(report explain.Report) {
	u.t.Helper()
	for _, o := range report.Objects {
		if o.After == nil && o.Outcome != explain.Deleted {
			continue
		}
		stored := u.Kubectl("", "get", o.Ref.Kind, o.Ref.Name, "-o", "json", "--show-managed-fields", "--ignore-not-found")
		if diff := cmp.Diff(withoutMadeUp([]byte(stored)), withoutMadeUp(o.After)); diff != "" {
			u.t.Errorf("%s (-stored +foretold):\n%s", o.Ref, diff)
		}
	}
}

func withoutMadeUp(text []byte) (content map[string]any) {
	if json.Unmarshal(text, &content) != nil {
		return nil
	}
	metadata := content["metadata"].(map[string]any)
	owners := map[string]any{}
	entries, _ := metadata["managedFields"].([]any)
	for _, entry := range entries {
		if entry := entry.(map[string]any); entry["subresource"] != "status" {
			owners[fmt.Sprint(entry["manager"], entry["operation"], entry["subresource"])] = entry["fieldsV1"]
		}
	}
	metadata["managedFields"], metadata["uid"], metadata["resourceVersion"], metadata["creationTimestamp"] = owners, nil, nil, nil
	if content["kind"] == "CustomResourceDefinition" { // its conditions have times
		delete(content, "status")
	}
	return content
}

func TestRehearseKubectl(t *testing.T) {
	t.Parallel()
	const same, dropped = `{apiVersion: v1, kind: ConfigMap, metadata: {name: same}}`, `{apiVersion: v1, kind: ConfigMap, metadata: {name: dropped}}`
	admin := Admin(t)
	set := []string{"-f", "-", "--applyset", "shop", "--prune", "-n", admin.Namespace}
	admin.Kubectl(Join(deployment("replicas: 3", "{name: OLD}"), same, dropped), append([]string{"apply"}, set...)...)
	admin.Kubectl("", "scale", "deployment/web", "--replicas=7")
	next := Join(deployment("replicas: 3", ""), same)
	reader, confined := admin.Reader().onlyReading(), admin.NamespaceReader()

	var rehearsed explain.Report
	var tool []string
	for _, tt := range []struct {
		user  User
		flags []string
		code  int
		want  []string
	}{
		{reader, nil, 1, []string{"web reverted .spec.replicas [kubectl] hand-over", "web removed", "same unchanged", "dropped deleted"}},
		{confined, []string{"--server-side"}, 2, []string{"web conflict .spec.replicas [kubectl] drop-field match-live force"}},
		{reader, []string{"--server-side", "--force-conflicts"}, 1, []string{"web forced .spec.replicas", "dropped deleted"}},
	} {
		flags := slices.Concat(set, tt.flags)
		tool = append([]string{"apply", "--context", Context}, flags...)
		rehearsed = tt.user.report(tt.code, next, "rehearse", append([]string{"--", "kubectl"}, tool...)...)
		wantVerdicts(t, rehearsed, tt.want...)
		planned := tt.user.report(tt.code, next, "plan", append(flags, "--from-cluster")...)
		// The parent names kubectl's version. A plan has that of its model, and only a rehearsal the real one.
		planned.Objects = slices.DeleteFunc(planned.Objects, func(o explain.Object) bool {
			return len(o.Findings) == 1 && strings.HasSuffix(o.Findings[0].Path, "applyset.kubernetes.io/tooling")
		})
		wantSameVerdicts(t, planned, rehearsed)
	}
	if dry := reader.report(0, next, "rehearse", "--", "kubectl", "apply", "-f", "-", "--dry-run=client"); len(dry.Findings()) > 0 || len(dry.Unchecked) != 1 {
		t.Errorf("a dry run: %+v", dry)
	}
	admin.Kubectl(next, tool...)
	admin.wantStored(rehearsed)

	// Nothing makes the real Deployment ready, and the tool has not written it.
	reader.report(0, "", "rehearse", "--", "kubectl", "rollout", "status", "deployment/web", "--timeout=2m")

	elsewhere := confined.report(2, Join(same), "rehearse", "--", "kubectl", "apply", "-f", "-", "-n", "default", "--server-side")
	isMissingRight := func(item explain.Unchecked) bool { return item.Name == "get:configmaps" }
	if len(elsewhere.Objects) > 0 || !slices.ContainsFunc(elsewhere.Unchecked, isMissingRight) {
		t.Errorf("an object that may not be read: %+v", elsewhere)
	}
}

func TestRehearseHelm(t *testing.T) {
	t.Parallel()
	for version, drift := range map[string][]string{
		"3": {"web reverted .spec.replicas [kubectl] match-live", "front ignored .spec.colour [kubectl-patch]"},
		"4": {"web forced .spec.replicas [kubectl]", "front forced .spec.colour [kubectl-patch]"},
	} {
		t.Run(version, func(t *testing.T) { rehearseHelm(t, version, drift) })
	}
}

func rehearseHelm(t *testing.T, version string, drift []string) {
	const chart = "testdata/shop"
	admin, helm := Admin(t), Program(t, "helm"+version)
	reader := admin.Reader().onlyReading()
	really := func(code int, args ...string) string {
		t.Helper()
		got := admin.Run("", "helm"+version, args...)
		if got.Code != code {
			t.Fatalf("helm %q: %s", args, got)
		}
		return got.Stdout
	}
	rehearse := func(u User, code int, args ...string) explain.Report {
		t.Helper()
		return u.report(code, "", "rehearse", append([]string{"--", helm}, args...)...)
	}
	asHelm := []string{"--helm", "shop", "--helm-version", version}
	force := map[string][]string{"4": {"--force-conflicts"}}[version]

	// No Job runs on the real server, so there Helm must skip the hook.
	installed := rehearse(reader, 1, "install", "shop", chart, "--wait")
	wantVerdicts(t, installed, "front created", "post-install migrate created true")
	really(0, "install", "shop", chart, "--no-hooks")
	admin.wantStored(installed)

	// The newest revision fails half-way, so an upgrade starts from the first, which has the ConfigMap legacy.
	really(1, "upgrade", "shop", chart, "--no-hooks", "--set", "legacy=false,size=1")
	admin.Kubectl("", "create", "configmap", "site", "--from-literal", "region=north")
	admin.Kubectl("", "scale", "deployment/web", "--replicas=7")
	admin.Kubectl("", "patch", "shelf/front", "--type=merge", "-p", `{"spec": {"colour": "red"}}`)
	values := []string{"shop", chart, "--set", "legacy=false,image=shop:2,password=second"}
	upgrade := slices.Concat([]string{"upgrade"}, values, force)
	upgraded := rehearse(reader, 1, append(upgrade, "--wait")...)
	wantVerdicts(t, upgraded, append(drift, "settings declared .data.region", "legacy deleted", "archive kept", "pre-upgrade migrate created true")...)
	wantSameVerdicts(t, upgraded, rehearse(admin.NamespaceReader(), 1, upgrade...))

	var dryRun struct {
		Manifest string
		Hooks    []struct{ Manifest string }
	}
	if err := json.Unmarshal([]byte(really(0, slices.Concat([]string{"upgrade", "--dry-run=server", "-o", "json"}, values)...)), &dryRun); err != nil {
		t.Fatal(err)
	}
	rendered := dryRun.Manifest + "---\n" + dryRun.Hooks[0].Manifest
	wantSameVerdicts(t, reader.report(1, rendered, "plan", slices.Concat(asHelm, force, []string{"-f", "-", "--from-cluster"})...), upgraded)
	if version == "4" {
		wantVerdicts(t, rehearse(reader, 2, append([]string{"upgrade"}, values...)...), "web conflict .spec.replicas [kubectl] drop-field match-live force")
	}
	really(0, append(upgrade, "--no-hooks")...)
	admin.wantStored(upgraded)

	rollback := slices.Concat(asHelm, []string{"--helm-action", "rollback", "--helm-revision", "1"})
	admin.Kubectl("", "delete", "configmap", "archive") // Helm 3 would not roll back over it
	rolledBack := rehearse(reader, 1, "rollback", "shop", "1")
	wantVerdicts(t, rolledBack, "legacy created", "login declared .data.password")
	wantSameVerdicts(t, reader.report(1, "", "plan", append(rollback, "--from-cluster")...), rolledBack)
	dump := admin.Kubectl("", "get", "-o", "yaml", "--show-managed-fields", "deployments,configmaps,secrets,shelves,crds")
	wantSameVerdicts(t, admin.report(1, dump, "plan", append(rollback, "--live", "-", "-n", admin.Namespace)...), rolledBack)
	wantSameVerdicts(t, rolledBack, admin.report(1, dump, "rehearse", "--live", "-", "--", helm, "rollback", "shop", "1"))
	really(0, "rollback", "shop", "1")
	admin.wantStored(rolledBack)

	wantSameVerdicts(t, reader.report(1, "", "plan", append(asHelm, "--helm-action", "uninstall", "--from-cluster")...), rehearse(reader, 1, "uninstall", "shop"))
}

func TestCtrlCStopsARehearsalAndLeavesNoFile(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	command := Admin(t).Command("kubeapply", "rehearse", "--", "sh", "-c", "kubectl get serviceaccounts >/dev/null; trap '' INT; echo waiting; exec sleep 600")
	command.Env = append(command.Env, "TMPDIR="+scratch)
	stderr, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(stderr)
	for lines.Scan() && lines.Text() != "waiting" { //nolint:revive // the loop only waits
	}
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	for lines.Scan() { // the pipe ends once the tool has
		t.Error("after Ctrl-C:", lines.Text())
	}
	_ = command.Wait() // the code tells
	if left, _ := os.ReadDir(scratch); len(left) > 0 || command.ProcessState.ExitCode() != 130 {
		t.Errorf("exit code %d, and %v is left", command.ProcessState.ExitCode(), left)
	}
}
