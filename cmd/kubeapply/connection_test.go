package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

func TestASuggestedCommandGoesToTheClusterOfThePlan(t *testing.T) {
	kubeconfig := kubeconfigOf(t, map[string]string{"hub": fileText(t, "testdata/live.yaml"), "prod": fileText(t, "testdata/live.yaml")})
	saved := filepath.Join(t.TempDir(), "saved.json")
	t.Setenv("KUBECONFIG", kubeconfig)
	for _, tt := range []struct{ flags, want string }{
		{"--from-cluster", "kubectl (apply|patch) "},
		{"--context prod --save-live " + saved, "kubectl --context=prod "},
		{"--live " + saved, "kubectl --context=prod "},
		{"--kubeconfig " + kubeconfig, "kubectl '?--kubeconfig=" + regexp.QuoteMeta(kubeconfig) + "'? --context=hub "},
	} {
		_, stdout, stderr := invoke(t, "plan -f testdata/app.yaml "+tt.flags, "")
		commands := regexp.MustCompile(`kubectl [^|\n]*(apply|patch) [^|\n]*`).FindAllString(stdout, -1)
		if len(commands) == 0 {
			t.Errorf("%s: no command in:\n%s%s", tt.flags, stdout, stderr)
		}
		for _, command := range commands {
			if !strings.Contains(command, " --local ") && !regexp.MustCompile(tt.want).MatchString(command) {
				t.Errorf("%s: want %q in %s", tt.flags, tt.want, command)
			}
		}
	}
}

func TestAKubeconfigFromAPipeServesBothContexts(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs /dev/fd")
	}
	local, web, _ := strings.Cut(fileText(t, fluxDump), "---\n")
	remote := strings.Replace(local, "  prune: true\n", "  prune: true\n  kubeConfig: {secretRef: {name: edge}}\n", 1)
	text := fileText(t, kubeconfigOf(t, map[string]string{"hub": fluxKinds + "\n---\n" + remote, "edge": web}))
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	go func() {
		defer writer.Close()
		fmt.Fprint(writer, text)
	}()
	line := fmt.Sprintf("%s --kubeconfig /dev/fd/%d --destination-context edge", planFlux, reader.Fd())
	if code, stdout, stderr := invoke(t, line, ""); code != exitChanged || !strings.Contains(stdout, "forced .spec.replicas") {
		t.Errorf("exit %d:\n%s%s", code, stdout, stderr)
	}
}

func TestARehearsalTellsOfAReadThatItRefused(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "saved.json")
	invoke(t, "plan -f - --save-live "+saved+" --kubeconfig "+kubeconfigOf(t, map[string]string{"hub": fileText(t, "testdata/live.yaml")}), settings)
	var out strings.Builder
	run(t.Context(), append([]string{"rehearse", "--live", saved, "--"}, asTool("GET "+webPath)...), strings.NewReader(""), &out, io.Discard)
	if !strings.Contains(out.String(), "failed only because the copy refused it a read: cannot get deployments.apps") {
		t.Error(out.String())
	}
}
