package main

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
)

type planFlags struct {
	files, live, previous []string
	kustomization         string
	recursive             bool
	catalog               catalogFlags
	tool                  toolFlags
	report                reportFlags
}

func planCommand() *cobra.Command {
	var f planFlags
	command := &cobra.Command{
		Use:   "plan (-f MANIFESTS | -k FOLDER) [--live DUMP]",
		Short: "Say what an apply would do to each field, and why",
		Long: `Plan works out what kubectl apply, or Helm, would store. It gives a cause for each field that
changes or fails to, and for a surprise the remedies that worked when they were tried.

The dump must have managedFields. An object that it lacks is taken not to exist. No kubeconfig
is read, so give -n if your context's namespace is not default.

` + exitCodesHelp,
		Example: `  kubectl get -f app.yaml -o yaml --show-managed-fields --ignore-not-found > live.yaml
  kubeapply plan -f app.yaml --live live.yaml

  # Append the limits, quotas and policies that should be run, and the webhooks to be told of.
  kubectl get limitranges,resourcequotas,serviceaccounts,namespaces -o yaml --show-managed-fields >> live.yaml
  kubectl get validatingadmissionpolicies,validatingadmissionpolicybindings -o yaml --show-managed-fields >> live.yaml
  kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations -o yaml --show-managed-fields >> live.yaml

  # What would a move to server-side apply do?
  kubeapply plan -k overlays/prod --live live.yaml --server-side

  # A Helm upgrade. If the newest revision failed, get the last deployed one with --revision.
  helm get manifest shop > last.yaml
  helm upgrade shop ./chart --dry-run=server -o json > upgrade.json
  jq -r '.manifest + ([.hooks[]? | "---\n\(.manifest)\n"] | add)' upgrade.json > next.yaml
  kubectl get -f last.yaml -f next.yaml -o yaml --show-managed-fields --ignore-not-found > live.yaml
  kubeapply plan -f next.yaml --live live.yaml --helm shop --previous last.yaml

  # In CI: let changes pass, and stop at a surprise or at what could not be checked.
  kubeapply plan -f app.yaml --live live.yaml --fail-on surprising,unchecked || test $? -eq 1`,
		Args: arguments(0, 0, "only flags: a file follows -f, and a switch is turned off as in --server-side=false"),
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringSliceVarP(&f.files, "filename", "f", nil, "the manifests: a `file`, a folder, or - for standard input; repeatable")
	flags.StringVarP(&f.kustomization, "kustomize", "k", "", "build the manifests from this `folder` with Kustomize, in place of -f")
	flags.BoolVarP(&f.recursive, "recursive", "R", false, "read the folders inside a folder too")
	flags.StringArrayVar(&f.live, "live", nil, "a `dump` from kubectl get -o yaml --show-managed-fields; repeatable (default: an empty cluster)")
	flags.StringArrayVar(&f.previous, "previous", nil, "the `manifests` that were applied last time, such as helm get manifest prints")
	f.tool.register(command)
	f.catalog.register(command)
	f.report.register(command)
	return command
}

func (f *planFlags) run(command *cobra.Command) error {
	if err := f.report.validate(); err != nil {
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
	dump, err := in.whole("--live", f.live, manifest.Options{Dump: true})
	if err != nil {
		return nil, err
	}
	live := dump.Unstructured()
	switch {
	case len(f.live) == 0:
		live = nil // the cluster is known to be empty
	case live == nil:
		live = []*unstructured.Unstructured{}
	}
	reading.Recursive = f.recursive
	manifests, err := f.manifests(in, reading)
	if err != nil {
		return nil, err
	}
	if len(f.previous) > 0 {
		if options.Previous, err = in.whole("--previous", f.previous, reading); err != nil {
			return nil, err
		}
	}
	if options.Catalog, err = f.catalog.load(in); err != nil {
		return nil, err
	}
	progress := newProgress(command.ErrOrStderr())
	defer progress.clear()
	options.Progress = progress.update
	f.report.configure(&options)
	return explain.Plan(command.Context(), live, manifests, options)
}

func (f *planFlags) checkManifestFlags(options explain.Options) error {
	named := len(f.files) > 0 || f.kustomization != ""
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

func (f *planFlags) manifests(in *input, reading manifest.Options) (*manifest.Set, error) {
	if f.kustomization != "" {
		return kustomized(f.kustomization, reading)
	}
	return in.manifests(f.files, reading)
}
