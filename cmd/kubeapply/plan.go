package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/planning"
)

type planFlags struct {
	files, previous []string
	live            liveFlags
	lastApplied     lastAppliedFlags
	kustomization   string
	recursive       bool
	catalog         catalogFlags
	tool            toolFlags
	report          reportFlags
}

func planCommand() *cobra.Command {
	var f planFlags
	command := &cobra.Command{
		Use:   "plan (-f MANIFESTS | -k FOLDER) [--from-cluster | --live FILE]",
		Short: "Say what an apply would do to each field, and why",
		Long: `Plan works out what kubectl apply, Helm, Flux or Argo CD would store. It gives a cause for each
field that changes or fails to, and for a surprise the remedies that worked when they were tried.

With --from-cluster it reads what it needs from the cluster of your kubeconfig's context. It sends
only GET, so the rights to get and list are enough. What it may not read is listed as unchecked.

Without --from-cluster, --kubeconfig or --context it connects to nothing, and the cluster is what
--live gives. A dump must have managedFields, and an object that it lacks is taken not to exist.
A dump does not tell your context's namespace, so give -n if that is not default.

` + exitCodesHelp,
		Example: `  kubeapply plan -f app.yaml --from-cluster

  # What would a move to server-side apply do, for one overlay or for all objects?
  kubeapply plan -k overlays/prod --context prod --server-side
  kubeapply plan --from-last-applied -A --context prod

  # A Helm upgrade.
  helm upgrade shop ./chart --dry-run=server -o json > upgrade.json
  jq -r '.manifest + ([.hooks[]? | "---\n\(.manifest)\n"] | add)' upgrade.json > next.yaml
  kubeapply plan -f next.yaml --from-cluster --helm shop

  # The next sync of a Kustomization, or of an Application.
  kubeapply plan -k apps/shop --from-cluster --flux flux-system/apps
  kubeapply plan -k apps/shop --from-cluster --argocd shop

  # Read once, and plan again without the cluster.
  kubeapply plan -f app.yaml --from-cluster --save-live live.json
  kubeapply plan -f app.yaml --live live.json -o markdown

  # In CI: let changes pass, and stop at a surprise or at what could not be checked.
  kubeapply plan -f app.yaml --from-cluster --fail-on surprising,unchecked || test $? -eq 1`,
		Args: arguments(0, 0, "only flags: a file follows -f, and a switch is turned off as in --server-side=false"),
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringSliceVarP(&f.files, "filename", "f", nil, "the manifests: a `file`, a folder, or - for standard input; repeatable")
	flags.StringVarP(&f.kustomization, "kustomize", "k", "", "build the manifests from this `folder` with Kustomize, in place of -f")
	flags.BoolVarP(&f.recursive, "recursive", "R", false, "read the folders inside a folder too; the default with --flux")
	f.lastApplied.register(command)
	f.live.register(command)
	f.live.registerDestination(command)
	flags.StringArrayVar(&f.previous, "previous", nil, "the `manifests` that were applied last time, such as helm get manifest prints")
	f.tool.register(command)
	f.catalog.register(command)
	f.report.register(command)
	return command
}

func (f *planFlags) run(command *cobra.Command) error {
	if err := cmp.Or(f.report.validate(), f.live.validate(command), f.lastApplied.prepare(command, &f.live)); err != nil {
		return err
	}
	report, err := f.plan(command)
	if err != nil {
		return err
	}
	return f.report.deliver(command, report)
}

func (f *planFlags) plan(command *cobra.Command) (*explain.Report, error) {
	options, reading, err := f.tool.options(command)
	if err != nil {
		return nil, err
	}
	if err := f.checkManifestFlags(options); err != nil {
		return nil, err
	}
	in := &input{command: command}
	live, err := f.live.applied(in, planning.Of(&options))
	if err != nil {
		return nil, err
	}
	if reading.Recursive, err = f.readsSubfolders(command, options); err != nil {
		return nil, err
	}
	manifests, err := f.manifests(in, reading)
	if err != nil {
		return nil, err
	}
	if len(f.previous) > 0 {
		if options.Previous, err = in.whole("--previous", f.previous, reading); err != nil {
			return nil, err
		}
	}
	if options.Catalog, options.CRDs, err = f.catalog.forPlan(in); err != nil {
		return nil, err
	}
	progress := newProgress(command.ErrOrStderr())
	defer progress.clear()
	options.Progress = progress.update
	f.report.configure(&options)
	read, err := f.live.open(command.Context(), progress, planning.Of(&options))
	if err != nil {
		return nil, err
	}
	var last lastManifests
	if f.lastApplied.on {
		if last, err = f.lastApplied.read(read, live, options.Kubectl.Namespace); err != nil {
			return nil, err
		}
	}
	report, err := explain.Plan(command.Context(), live, cmp.Or(last.set, manifests), options)
	if err != nil {
		return nil, err
	}
	last.addTo(report)
	return report, f.live.save(read)
}

func (f *planFlags) checkManifestFlags(options explain.Options) error {
	named := len(f.files) > 0 || f.kustomization != "" || f.lastApplied.on
	action := ptr.Deref(options.Helm, explain.Helm{}).Action
	switch {
	case f.kustomization != "" && (len(f.files) > 0 || f.recursive):
		return errors.New("-k cannot go with -f or -R: the kustomization names the files")
	case named && action == explain.HelmRollback:
		return errors.New("a rollback takes no -f or -k: its manifest is in Helm's record of the revision")
	case !named && action != explain.HelmRollback && action != explain.HelmUninstall:
		return errors.New("name the manifests with -f: a file, a folder, or - for standard input; or with -k, for Kustomize")
	default:
		return nil
	}
}

// readsSubfolders is -R, or else what the tool does. An Application may do either, and is read only later.
func (f *planFlags) readsSubfolders(command *cobra.Command, options explain.Options) (bool, error) {
	switch {
	case command.Flags().Changed("recursive"):
		return f.recursive, nil
	case options.ArgoCD == nil:
		return options.Flux != nil, nil
	}
	for _, name := range f.files {
		if hasManifestsInSubfolders(name) {
			return false, fmt.Errorf("%s has manifests in its subfolders: give -R if the Application's source has directory.recurse, and -R=false if not", name)
		}
	}
	return false, nil
}

func hasManifestsInSubfolders(name string) bool {
	entries, _ := os.ReadDir(name) // what is no folder has none
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		if !entry.IsDir() {
			return false
		}
		set, err := manifest.ReadPath(filepath.Join(name, entry.Name()), manifest.Options{Recursive: true})
		return err == nil && len(set.Objects) > 0
	})
}

func (f *planFlags) manifests(in *input, reading manifest.Options) (*manifest.Set, error) {
	if f.kustomization != "" {
		return kustomized(f.kustomization, reading)
	}
	return in.manifests(f.files, reading)
}
