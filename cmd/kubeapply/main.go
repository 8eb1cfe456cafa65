// Command kubeapply says what an apply will do, and why, without a cluster.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/kubeapply/kubeapply/internal/display"
)

const exitError = 2

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "kubeapply",
		Short:         "Say what an apply will do, and why, without a cluster",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(replayCommand())
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(stderr, "kubeapply:", display.Lines(err.Error()))
		return exitError
	}
	return 0
}
