package main

import (
	"strings"
	"testing"
)

func TestTheProgramsName(t *testing.T) {
	for _, tt := range []struct {
		program, line string
		code          int
		says          string
	}{
		{"/usr/bin/kubectl-plan", "-f testdata/app.yaml --live testdata/live.yaml", 1, "reverted .spec.replicas: 5 -> 3"},
		{"kubectl-plan.exe", "--help", 0, "kubectl plan (-f"},
		{"kubectl-plan", "--nonsense", 2, "see kubectl plan --help"},
		{"kubectl-plan", "--version", 0, "Kubernetes 1.33 to"},
		{"kubeapply", "--version", 0, "kubeapply version "},
		{"kubectl-plan/kubeapply", planApp, 1, "reverted"},
	} {
		var out strings.Builder
		if code := execute(t.Context(), commandNamed(tt.program), strings.Fields(tt.line), nil, &out, &out); code != tt.code || !strings.Contains(out.String(), tt.says) {
			t.Errorf("%s %s: exit %d, want %d with %q in:\n%s", tt.program, tt.line, code, tt.code, tt.says, &out)
		}
	}
}
