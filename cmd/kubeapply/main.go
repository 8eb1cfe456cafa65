// Command kubeapply says what an apply will do, and why, without a cluster.
//
//	kubeapply plan -f FILE --from-cluster     what each field will become, and why
//	kubeapply rehearse -- TOOL ARGUMENT...    the same for a real tool, run on a copy of the cluster
//	kubeapply owners -f DUMP [PATH]           who owns each field
//	kubeapply schema KIND.PATH                how a field merges
//	kubeapply replay SCENARIO                 a list of writes, told as a story
//	kubeapply serve [-- COMMAND]              an API server in memory
//
// Each has --help. Linked as kubectl-plan, the program is a kubectl plugin that runs plan.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeapply/kubeapply/internal/display"
)

// The exit codes are kubectl diff's.
const (
	exitUnchanged = 0
	exitChanged   = 1
	exitError     = 2
)

// exitCode ends a command that has said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// A plan makes much short-lived garbage. So the collector runs seldom while memory is cheap, and works
// harder before a large plan reaches 1 GiB. The limit refuses nothing.
const (
	gcPercent       = 300
	softMemoryLimit = 900 << 20
)

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimit)
	}
	os.Exit(execute(context.Background(), commandNamed(os.Args[0]), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubeapply",
		Short: "Say what an apply will do, and why, without a cluster",
		Long: `kubeapply does what kubectl apply, Helm, Flux, Argo CD and kube-apiserver do to your objects, and
says why each field changes. It connects to a cluster only when told to, and then only reads.`,
		Example: `  kubeapply plan -f app.yaml --from-cluster`,
	}
	root.AddCommand(planCommand(), rehearseCommand(), ownersCommand(), schemaCommand(), replayCommand(), serveCommand())
	return root
}

func execute(ctx context.Context, root *cobra.Command, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root.SilenceUsage, root.SilenceErrors, root.Version = true, true, version()
	root.SetFlagErrorFunc(usageError)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	var code exitCode
	switch command, err := root.ExecuteContextC(ctx); {
	case err == nil:
		return exitUnchanged
	case errors.As(err, &code):
		return int(code)
	default:
		text := display.Lines(strings.TrimSpace(strings.ReplaceAll(err.Error(), "\n\t", "\n  ")))
		// Only cobra's suggestions are sure to hold no user's text, which must not start a line.
		if command != root || !root.HasSubCommands() || command.Flags().Parsed() {
			text = strings.ReplaceAll(display.Error(err), "\n", "\nkubeapply: ")
		}
		fmt.Fprintln(stderr, "kubeapply:", text)
		return exitError
	}
}

func usageError(command *cobra.Command, err error) error {
	return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
}

// arguments checks how many arguments a command has, and says what it takes if that is wrong.
func arguments(least, most int, takes string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) > most:
			return usageError(command, fmt.Errorf("%q is one argument too many: %s takes %s", args[most], command.Name(), takes))
		case len(args) < least:
			return usageError(command, fmt.Errorf("%s takes %s", command.Name(), takes))
		default:
			return nil
		}
	}
}
