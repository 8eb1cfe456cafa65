package main

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var updateGuide = flag.Bool("update-guide", false, "write the output of its commands into the README and docs/replicas.md")

// TestGuide runs each command of the pages, and compares what it prints with what they show.
func TestGuide(t *testing.T) {
	t.Chdir("../..")
	checkPage(t, "README.md")
	checkPage(t, "docs/replicas.md")
}

func checkPage(t *testing.T, name string) {
	t.Helper()
	written, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	commands := 0
	actual := regexp.MustCompile("(?s)```console\n.*?```").ReplaceAllStringFunc(string(written), func(block string) string {
		var out strings.Builder
		for line := range strings.Lines(block) {
			if args, found := strings.CutPrefix(line, "$ kubeapply "); found {
				commands++
				out.WriteString(line)
				run(t.Context(), strings.Fields(args), strings.NewReader(""), &out, &out)
			}
		}
		return "```console\n" + out.String() + "```"
	})
	if *updateGuide {
		if err := os.WriteFile(name, []byte(actual), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(written), actual); diff != "" || commands == 0 {
		t.Errorf("%s, with %d commands, is not what they print; run go test with -update-guide (-guide +actual):\n%s", name, commands, diff)
	}
}
