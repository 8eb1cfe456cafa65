package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeapply/kubeapply/openapi"
)

// pluginName is the file that kubectl looks for on the PATH when it is run as kubectl plan.
const pluginName = "kubectl-plan"

// commandNamed returns the command that the program stands for under the name that it was started by.
func commandNamed(program string) *cobra.Command {
	if strings.TrimSuffix(filepath.Base(program), ".exe") != pluginName {
		return rootCommand()
	}
	plan := planCommand()
	plan.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl plan"}
	plan.Example = strings.ReplaceAll(plan.Example, "kubeapply plan", "kubectl plan")
	return plan
}

// version is the module's, as the Go tool stamped it, and the Kubernetes releases that are built in.
func version() string {
	var stamped string
	if info, ok := debug.ReadBuildInfo(); ok {
		stamped = info.Main.Version
	}
	releases := openapi.Releases()
	return fmt.Sprintf("%s, with the schemas of Kubernetes %s to %s", cmp.Or(stamped, "(devel)"), releases[0], releases[len(releases)-1])
}
