package main

import (
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/transcript"
	"github.com/kubeapply/kubeapply/openapi"
)

// shortSample says that -short plays one scenario in so many, chosen by a hash of the name.
const shortSample = 3

// TestRealToolsOnOurServer plays the project's scenarios with real kubectl and Helm on package
// apiserver, and wants what they did on a real server.
func TestRealToolsOnOurServer(t *testing.T) {
	needPrograms(t)
	if recorded := openapi.Builtin().Release(); serverRelease(t).Release() != recorded {
		t.Skip("the recordings are of kubectl", recorded)
	}
	for _, pattern := range []string{"../../fixtures/replicas/*.yaml", "../../fixtures/testdata/*/*.yaml"} {
		files, err := filepath.Glob(pattern)
		if err != nil || len(files) == 0 {
			t.Fatalf("no scenario matches %s: %v", pattern, err)
		}
		for _, file := range files {
			name := filepath.Base(filepath.Dir(file)) + "/" + strings.TrimSuffix(filepath.Base(file), ".yaml")
			if !testing.Short() || crc32.ChecksumIEEE([]byte(name))%shortSample == 0 {
				t.Run(name, func(t *testing.T) { playOnOurServer(t, file) })
			}
		}
	}
}

func playOnOurServer(t *testing.T, file string) {
	t.Parallel()
	scenario, err := fixtures.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	if slices.ContainsFunc(slices.Concat(scenario.Setup, scenario.Steps), func(step fixtures.Step) bool { return step.Op == fixtures.Flux || step.Op == fixtures.ArgoCD }) {
		t.Skip("only kubectl and Helm are the clients here")
	}
	ours := apiserver.Start(t, apiserver.Options{Stock: scenario.Stock})
	got, given, err := record(t.Context(), plane{config: ours.Config(), settled: true}, file, scenario)
	if err == nil {
		err = compare(transcript.PathFor(file), got, given)
	}
	if err != nil {
		t.Error(err)
	}
}
