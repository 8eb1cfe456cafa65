package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/kubeconfig"
	"github.com/kubeapply/kubeapply/internal/planning"
	"github.com/kubeapply/kubeapply/internal/rehearsal"
	"github.com/kubeapply/kubeapply/internal/snapshot"
)

type rehearseFlags struct {
	live    liveFlags
	catalog catalogFlags
	report  reportFlags
}

func rehearseCommand() *cobra.Command {
	var f rehearseFlags
	command := &cobra.Command{
		Use:   "rehearse [flags] -- TOOL [ARGUMENT...]",
		Short: "Run a real tool against a copy of the cluster, and say what it did",
		Long: `rehearse runs kubectl, Helm or any other tool against a copy of the cluster, and then reports as
plan does. The copy reads each object from the current context's cluster when it is first asked
for, with GET alone, or from --live. Its workloads become ready at once, and it calls no webhook.

The tool gets a kubeconfig that has the copy alone, under the context's own name and namespace.
Its output goes to standard error.

This is no sandbox. The tool runs with your rights, and state that it keeps elsewhere really
changes: files, a Terraform state, a registry, a cloud account. A tool that does not go by
KUBECONFIG, or a script that names a kubeconfig of its own, reaches the real cluster.

` + exitCodesHelp + `;
     also if the tool fails, or never calls the copy`,
		Example: `  kubeapply rehearse -- helm upgrade shop ./chart -f prod.yaml
  kubeapply rehearse --context prod --fail-on surprising -- kubectl apply -k overlays/prod
  kubeapply rehearse --live dump.yaml -o markdown -- ./deploy.sh`,
		Args: func(command *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return usageError(command, errors.New("name the tool after --, as in: rehearse -- helm upgrade shop ./chart"))
			case command.ArgsLenAtDash() != 0:
				return usageError(command, fmt.Errorf("put -- before the tool %q", args[0]))
			default:
				return nil
			}
		},
		RunE: f.run,
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(false)
	f.live.register(command)
	f.catalog.register(command)
	f.report.register(command)
	flags.Lookup("from-cluster").Usage = "copy the cluster of the context; this is what happens without --live"
	flags.Lookup("live").Usage = "copy this `file` in place of a cluster: one from --save-live, or a dump from kubectl get -o yaml --show-managed-fields; repeatable"
	return command
}

func (f *rehearseFlags) run(command *cobra.Command, tool []string) error {
	if err := cmp.Or(f.report.validate(), f.validate(command), refuseDetours(tool)); err != nil {
		return err
	}
	if _, err := exec.LookPath(tool[0]); err != nil {
		return fmt.Errorf("the tool cannot be run: %w", err)
	}
	report, err := f.rehearse(command, tool)
	if err != nil {
		return err
	}
	return f.report.deliver(command, report)
}

func (f *rehearseFlags) validate(command *cobra.Command) error {
	if err := f.live.connection.validate(command); err != nil {
		return err
	}
	if len(f.live.dumps) > 0 {
		return refuseFlags(command, "cannot go with --live", "from-cluster", "save-live")
	}
	if command.Flags().Changed("from-cluster") && !f.live.fromCluster {
		return errors.New("--from-cluster=false needs --live")
	}
	f.live.fromCluster = true
	return f.live.validate(command)
}

func (f *rehearseFlags) rehearse(command *cobra.Command, tool []string) (*explain.Report, error) {
	in := &input{command: command}
	live, err := f.live.dump(in)
	if err != nil {
		return nil, err
	}
	var options explain.Options
	if options.Catalog, options.CRDs, err = f.catalog.forPlan(in); err != nil {
		return nil, err
	}
	f.report.configure(&options)
	chosen, err := f.context(live)
	if err != nil {
		return nil, err
	}
	ctx, abort := context.WithCancelCause(command.Context())
	defer abort(nil)
	var read *snapshot.Snapshot
	if live == nil {
		if read, err = chosen.open(ctx, nil); err != nil {
			return nil, err
		}
	}
	run := &toolRun{command: command, tool: tool, context: cmp.Or(chosen.context, "kubeapply"), namespace: chosen.namespace, abort: abort}
	*planning.Of(&options) = planning.Hidden{Snapshot: read, Program: &rehearsal.Program{Command: tool, Namespace: chosen.namespace, Run: run.against}}
	report, err := explain.Plan(ctx, live, nil, options)
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return nil, err
	}
	return report, f.live.save(read)
}

// context returns the one whose name and namespace the tool sees. Beside --live there need be none.
func (f *rehearseFlags) context(live []*unstructured.Unstructured) (connection, error) {
	chosen, err := f.live.connection.load()
	if live == nil || f.live.connection.given() {
		return chosen, err
	}
	if saved, _, _ := snapshot.Saved(live); saved != nil { // the plan tells of one that cannot be read
		chosen.namespace = saved.Namespace()
	}
	chosen.namespace = cmp.Or(chosen.namespace, metav1.NamespaceDefault)
	return chosen, nil
}

// toolRun is one run of a real tool.
type toolRun struct {
	command            *cobra.Command
	tool               []string
	context, namespace string
	// abort ends the rehearsal without a report.
	abort context.CancelCauseFunc
}

// against is a [rehearsal.Program]'s Run.
func (r *toolRun) against(ctx context.Context, stage *cluster.Cluster, interceptor inside.Interceptor) error {
	code, called, err := r.serve(ctx, stage, interceptor)
	name := filepath.Base(r.tool[0]) // its arguments may hold secrets
	switch {
	case err != nil:
	case !called && code != 0:
		err = fmt.Errorf("%s failed with exit code %d, and never called the copy; its kubeconfig has only the context %q", name, int(code), r.context)
	case !called:
		err = fmt.Errorf("%s never called the copy, so there is nothing to report; if it does not go by KUBECONFIG, it may have reached a real cluster", name)
	case code != 0:
		return fmt.Errorf("%s failed with exit code %d; this report is what it did until then", name, int(code))
	default:
		return nil
	}
	r.abort(err)
	return err
}

func (r *toolRun) serve(ctx context.Context, stage *cluster.Cluster, interceptor inside.Interceptor) (code exitCode, called bool, err error) {
	server, err := apiserver.New(ctx, apiserver.Options{Cluster: stage})
	if err != nil {
		return 0, false, err
	}
	defer server.Close()
	var requested atomic.Bool
	around := interceptor.Around
	interceptor.Around = func(ctx context.Context, request *inside.Request, serve func() error) error {
		requested.Store(true)
		return around(ctx, request, serve)
	}
	inside.Intercept(server, interceptor)

	signals, release := catchSignals()
	defer release()
	scratch, err := os.MkdirTemp("", "kubeapply-rehearse-")
	if err != nil {
		return 0, false, err
	}
	defer os.RemoveAll(scratch)
	path, err := filepath.Abs(filepath.Join(scratch, "kubeconfig"))
	if err == nil {
		err = kubeconfig.Write(path, kubeconfig.For(server.Config(), r.context, r.namespace))
	}
	if err != nil {
		return 0, false, err
	}
	if other := os.Getenv("HELM_KUBECONTEXT"); other != "" && other != r.context {
		warn(r.command, fmt.Sprintf("HELM_KUBECONTEXT is removed: it names %q, and the copy is of %q; give --context to choose", other, r.context))
	}
	child := exec.Command(r.tool[0], r.tool[1:]...)
	child.Stdin, child.Stdout, child.Stderr = r.command.InOrStdin(), r.command.ErrOrStderr(), r.command.ErrOrStderr()
	// The headers tell an apply from kubectl's other commands.
	child.Env = append(environmentFor(path, filepath.Dir(path)), "KUBECTL_COMMAND_HEADERS=true")
	code, err = runUntilSignal(child, signals)
	if err != nil {
		r.abort(err) // a request that waits for the real cluster would hold up the server's end
	}
	return code, requested.Load(), err
}
