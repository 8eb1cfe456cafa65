package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/seed"
)

type serveFlags struct {
	options    apiserver.Options
	live, crds []string
	kubeconfig string
}

func serveCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve [flags] [-- COMMAND...]",
		Short: "Run an API server in memory, for tests, kubectl and Helm",
		Long: `serve runs an API server whose objects are in memory. It listens on loopback only, with TLS and
a random token, and no Pod ever runs.

With a command, serve runs it with KUBECONFIG set and USE_EXISTING_CLUSTER=true, passes signals on
to it, and exits as it does. Without one, it serves until it is interrupted.`,
		Example: `  kubeapply serve -- go test ./...
  kubeapply serve --stock --live dump.yaml --write-kubeconfig lab.kubeconfig`,
		Args: func(command *cobra.Command, args []string) error {
			switch dash := command.ArgsLenAtDash(); {
			case len(args) > 0 && dash != 0:
				return usageError(command, fmt.Errorf("put -- before the command %q", args[0]))
			case len(args) == 0 && dash == 0:
				return usageError(command, errors.New("there is no command after --"))
			default:
				return nil
			}
		},
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.BoolVar(&f.options.Stock, "stock", false, "collect garbage, empty deleted Namespaces and run the admission plugins that a cluster has out of the box")
	flags.BoolVar(&f.options.ReadyWorkloads, "ready-workloads", false, "make workloads ready, complete Jobs and bind claims at once, so that kubectl rollout status and helm --wait end")
	flags.BoolVar(&f.options.CallWebhooks, "call-webhooks", false, "call the admission webhooks whose URL is on loopback, as envtest's are")
	flags.StringArrayVar(&f.live, "live", nil, "a `dump` of objects to start with, from kubectl get -o yaml --show-managed-fields; repeatable")
	flags.StringArrayVar(&f.crds, "crd", nil, "a `file` or folder with CustomResourceDefinitions to create; repeatable")
	releaseFlag(command, &f.options.Release)
	flags.StringVar(&f.kubeconfig, "write-kubeconfig", "", "the `file` for the kubeconfig, which appears once the server is ready (default: a temporary one)")
	return command
}

func (f *serveFlags) run(command *cobra.Command, args []string) error {
	server, err := apiserver.New(command.Context(), f.options)
	if err != nil {
		return err
	}
	defer server.Close()
	if err := f.fill(command, server.Cluster()); err != nil {
		return err
	}

	signals, release := catchSignals()
	defer release()
	scratch, err := os.MkdirTemp("", "kubeapply-serve-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	kubeconfig, err := filepath.Abs(cmp.Or(f.kubeconfig, filepath.Join(scratch, "kubeconfig"))) // go test changes folder
	if err != nil {
		return err
	}
	if err := server.WriteKubeconfig(kubeconfig); err != nil {
		return err
	}

	if len(args) == 0 {
		fmt.Fprintf(command.ErrOrStderr(), "Serving at %s until interrupted. In another shell:\n", server.Config().Host)
		fmt.Fprintf(command.OutOrStdout(), "export KUBECONFIG=%s\n", display.Command(kubeconfig))
		select {
		case <-signals:
		case <-command.Context().Done():
		}
		return nil
	}
	child := exec.CommandContext(command.Context(), args[0], args[1:]...)
	child.Stdin, child.Stdout, child.Stderr = command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr()
	child.Env = append(environmentFor(kubeconfig, scratch), "USE_EXISTING_CLUSTER=true")
	code, err := runChild(child, signals)
	if err != nil {
		return err
	}
	return code
}

// fill gives the cluster what --live and --crd name. Unlike the server's options, they take standard input.
func (f *serveFlags) fill(command *cobra.Command, c *cluster.Cluster) (err error) {
	in := &input{command: command}
	var dump, definitions *manifest.Set
	if len(f.live) > 0 {
		if dump, err = in.whole("--live", f.live, manifest.Options{Dump: true}); err != nil {
			return err
		}
	}
	if len(f.crds) > 0 {
		if definitions, err = in.set(f.crds, seed.Reading()); err != nil {
			return fmt.Errorf("--crd: %w", err)
		}
	}
	return seed.Fill(cluster.WithWarnings(command.Context(), func(text string) { warn(command, text) }), c, dump, definitions)
}
