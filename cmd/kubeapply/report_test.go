package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/kubeapply/kubeapply/explain"
)

func TestGate(t *testing.T) {
	ends := func(outcome explain.Outcome, findings ...explain.Finding) explain.Report {
		return explain.Report{Objects: []explain.Object{{Outcome: outcome, Written: true, Findings: findings}}}
	}
	unchecked := ends(explain.Configured)
	unchecked.Unchecked = []explain.Unchecked{{Name: "a,b"}, {Name: "c"}}
	for _, tt := range []struct {
		flags  string
		report explain.Report
		stops  bool
	}{
		{"--fail-on surprising", ends(explain.Configured, explain.Finding{Cause: explain.Reset, Surprising: true}), true},
		{"--fail-on surprising", ends(explain.Configured, explain.Finding{Cause: explain.Reset}), false},
		{"--fail-on reset", ends(explain.Configured, explain.Finding{Cause: explain.Reset}), true},
		{"--fail-on refused", ends(explain.Configured, explain.Finding{Cause: explain.Refusal}), true},
		{"--fail-on deleted", ends(explain.Deleted), true},
		{"--fail-on replaced", ends(explain.Replaced), true},
		{"--fail-on deleted,surprising,unchecked", ends(explain.Replaced), false},
		{"--fail-on surprising", unchecked, false},
		{"--fail-on unchecked", unchecked, true},
		{"--fail-on unchecked --accept-unchecked c", unchecked, true},
		{"--fail-on unchecked --accept-unchecked c --accept-unchecked a,b", unchecked, false},
	} {
		var f reportFlags
		command := &cobra.Command{}
		command.SetOut(io.Discard)
		f.register(command)
		if err := errors.Join(command.ParseFlags(strings.Fields(tt.flags)), f.validate()); err != nil {
			t.Fatal(err)
		}
		if err := f.deliver(command, &tt.report); err == nil || errors.Is(err, exitCode(exitChanged)) == tt.stops {
			t.Errorf("%s on %+v: got %v", tt.flags, tt.report, err)
		}
	}
}

func TestADiffShowsWhichOfASecretsValuesChange(t *testing.T) {
	const secret = `{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: default}, data: {same: c2FtZQ==, password: %s}}`
	dump := filepath.Join(t.TempDir(), "live.yaml")
	if err := os.WriteFile(dump, []byte(strings.Replace(secret, "%s", "b2xkb2xk", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	next := strings.Replace(secret, "%s", "bmV3bmV3", 1)
	code, stdout, stderr := invoke(t, "plan -f - -o diff --live "+dump, next)
	if code != exitChanged || !strings.Contains(stdout, "-  password: '*** (before)'\n+  password: '*** (after)'\n   same: '***'\n") {
		t.Errorf("exit %d:\n%s%s", code, stdout, stderr)
	}
	for _, unwanted := range []string{"b2xkb2xk", "bmV3bmV3", "c2FtZQ", "+  annotations"} {
		if strings.Contains(stdout, unwanted) {
			t.Errorf("%s is in:\n%s", unwanted, stdout)
		}
	}
	if _, stdout, _ := invoke(t, "plan -f - -o diff --show-secrets --live "+dump, next); !strings.Contains(stdout, "-  password: b2xkb2xk\n+  password: bmV3bmV3\n") {
		t.Errorf("with --show-secrets:\n%s", stdout)
	}
}

func TestJSONWithoutObjects(t *testing.T) {
	for flags, whole := range map[string]bool{"": true, "--omit-objects": false} {
		_, stdout, _ := invoke(t, planApp+" -o json "+flags, "")
		if strings.Contains(stdout, `"patch":`) != whole || strings.Contains(stdout, `"managedFields":`) != whole || !strings.Contains(stdout, `"reverted"`) {
			t.Errorf("with %q:\n%s", flags, stdout)
		}
	}
}

func TestALineBreakInAnErrorStartsNoLine(t *testing.T) {
	for _, args := range [][]string{{"plan", "-f", "a\n::error::b"}, {"plan", "--a\n::error::b"}, {"--a\n::error::b"}, {"a\n::error::b"}} {
		var out strings.Builder
		if code := run(t.Context(), args, strings.NewReader(""), &out, &out); code != exitError || strings.Contains(out.String(), "\n::error") {
			t.Errorf("%q: exit %d:\n%s", args, code, out.String())
		}
	}
}
