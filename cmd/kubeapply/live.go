package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/planning"
	"github.com/kubeapply/kubeapply/internal/snapshot"
	"github.com/kubeapply/kubeapply/internal/wholefile"
)

// liveFlags say where a plan's live objects come from: dumps, or a cluster.
type liveFlags struct {
	dumps       []string
	fromCluster bool
	connection  connectionFlags
	// destination is the context of the cluster that a GitOps controller applies to.
	destination string
	// destinationDumps stand for that cluster, where dumps have only the controller's settings.
	destinationDumps []string
	saveTo           string
}

func (f *liveFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.fromCluster, "from-cluster", false, "read what the plan needs from the cluster, with GET alone; implied by --kubeconfig and --context")
	f.connection.register(command)
	flags.StringVar(&f.saveTo, "save-live", "", "save all that was read from the cluster, Secrets too, in this `file`, for a later --live")
	flags.StringArrayVar(&f.dumps, "live", nil, "a `file` from --save-live, or a dump from kubectl get -o yaml --show-managed-fields; repeatable (default: an empty cluster)")
}

func (f *liveFlags) registerDestination(command *cobra.Command) {
	command.Flags().StringVar(&f.destination, "destination-context", "", "Flux, Argo CD: the `name` of the context of the cluster that is applied to, if the settings name one; implies --from-cluster")
	command.Flags().StringArrayVar(&f.destinationDumps, "destination-live", nil, "Flux, Argo CD: a dump `file` of that cluster; --live then gives only the settings; repeatable")
}

func (f *liveFlags) connects() bool {
	return f.fromCluster || f.connection.given() || f.destination != ""
}

// validate finds a mistake in the flags before any work is done.
func (f *liveFlags) validate(command *cobra.Command) error {
	if err := f.connection.validate(command); err != nil {
		return err
	}
	given := command.Flags().Changed
	switch {
	case given("from-cluster") && !f.fromCluster:
		return refuseFlags(command, "cannot go with --from-cluster=false", "kubeconfig", "context", "destination-context", "save-live")
	case given("destination-context") && f.destination == "":
		return errors.New("--destination-context is empty")
	case given("destination-context") && given("live"):
		return errors.New("--destination-context reads a cluster, and cannot go with --live; give a dump of that cluster with --destination-live, " +
			"or to --live a file that --save-live wrote with the context")
	case given("destination-live") && !given("live"):
		return errors.New("--destination-live needs --live, with the Kustomization or Application")
	case !f.connects():
		return refuseFlags(command, "needs --from-cluster", "save-live")
	case given("save-live") && (f.saveTo == "" || f.saveTo == standardInput):
		return errors.New("--save-live needs the name of a file")
	case given("save-live"):
		if err := wholefile.Check(f.saveTo); err != nil {
			return fmt.Errorf("--save-live %s: %w", f.saveTo, err)
		}
	}
	return refuseFlags(command, "is for a plan without a cluster, and cannot go with --from-cluster, --kubeconfig or --context", "live", "kube-version", "openapi")
}

// besideSaved is why a flag that chooses kinds is refused.
const besideSaved = "cannot go with a file from --save-live, which has the cluster's own kinds"

// dump returns the objects of --live. Nil stands for a cluster that is known to be empty.
func (f *liveFlags) dump(in *input) ([]*unstructured.Unstructured, error) {
	if len(f.dumps) == 0 {
		return nil, nil
	}
	set, err := in.whole("--live", f.dumps, manifest.Options{Dump: true})
	if err != nil {
		return nil, err
	}
	objects := append([]*unstructured.Unstructured{}, set.Unstructured()...)
	if slices.ContainsFunc(objects, inside.IsSavedPart) {
		err = refuseFlags(in.command, besideSaved, "kube-version", "openapi")
	}
	return objects, err
}

// applied returns the objects of the cluster that is applied to. If that is not the one of --live, hidden gets those as the settings.
func (f *liveFlags) applied(in *input, hidden *planning.Hidden) ([]*unstructured.Unstructured, error) {
	home, err := f.dump(in)
	if err != nil || len(f.destinationDumps) == 0 {
		return home, err
	}
	set, err := in.whole("--destination-live", f.destinationDumps, manifest.Options{Dump: true})
	if err != nil {
		return nil, err
	}
	live := append([]*unstructured.Unstructured{}, set.Unstructured()...)
	if slices.ContainsFunc(slices.Concat(home, live), inside.IsSavedPart) {
		return nil, errors.New("--destination-live goes with dumps alone; a file that --save-live wrote with --destination-context has both clusters")
	}
	hidden.HomeDump = home
	return live, nil
}

// open has a plan read the clusters that the flags name. It returns the one that is applied to, or nil if they name none.
func (f *liveFlags) open(ctx context.Context, shown *progress, hidden *planning.Hidden) (*snapshot.Snapshot, error) {
	if !f.connects() {
		return nil, nil
	}
	c, err := f.connection.load()
	if err != nil {
		return nil, err
	}
	read, err := c.open(ctx, shown)
	if err == nil && f.destination != "" {
		if hidden.Home = read; f.destination != c.context {
			read, err = f.openDestination(ctx, c, shown)
		}
	}
	hidden.Snapshot = read
	return read, err
}

func (f *liveFlags) openDestination(ctx context.Context, home connection, shown *progress) (*snapshot.Snapshot, error) {
	c, err := home.sibling(f.destination)
	if err != nil {
		return nil, fmt.Errorf("--destination-context: %w", err)
	}
	return c.open(ctx, shown)
}

// save holds signals back while it has a temporary file, so that none is left.
func (f *liveFlags) save(read *snapshot.Snapshot) error {
	if f.saveTo == "" {
		return nil
	}
	signals, release := catchSignals()
	defer release()
	err := wholefile.Write(f.saveTo, wholefile.Private, func(w io.Writer) error {
		err := read.Save(w)
		select {
		case caught := <-signals:
			return endedBy(caught)
		default:
			return err
		}
	})
	if err != nil {
		return fmt.Errorf("--save-live %s: %w", f.saveTo, err)
	}
	return nil
}

func endedBy(caught os.Signal) exitCode {
	number, _ := caught.(syscall.Signal)
	return exitCode(exitBySignal + int(number))
}

// refuseFlags keeps a flag that would have no effect from passing silently.
func refuseFlags(command *cobra.Command, why string, names ...string) error {
	for _, name := range names {
		if command.Flags().Changed(name) {
			return fmt.Errorf("--%s %s", name, why)
		}
	}
	return nil
}
