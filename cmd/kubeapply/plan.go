package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/explain/render"
)

type planFlags struct {
	files, live, previous []string
	recursive             bool
	catalog               catalogFlags
	tool                  toolFlags

	output       choice
	failOn       []string
	showDefaults bool
	showSecrets  bool
	noRemedies   bool
}

func planCommand() *cobra.Command {
	f := planFlags{output: oneOf(textFormat, jsonFormat, markdownFormat)}
	command := &cobra.Command{
		Use:   "plan -f MANIFESTS [--live DUMP]",
		Short: "Say what an apply would do to each field, and why",
		Long: `Plan works out what kubectl apply, or Helm, would store. It gives a cause for each field that
changes or fails to, and for a surprise the remedies that worked when they were tried.

The dump must have managedFields. An object that it lacks is taken not to exist. No kubeconfig
is read, so give -n if your context's namespace is not default.

Exit codes:
  0  nothing would change
  1  something would change
  2  the apply would be refused, a cause in --fail-on was found, or the input is unusable`,
		Example: `  kubectl get -f app.yaml -o yaml --show-managed-fields --ignore-not-found > live.yaml
  kubeapply plan -f app.yaml --live live.yaml

  # What would a move to server-side apply do?
  kubectl kustomize . | kubeapply plan -f - --live live.yaml --server-side

  # A Helm upgrade. If the newest revision failed, get the last deployed one with --revision.
  helm get manifest shop > last.yaml
  helm template shop ./chart --is-upgrade > next.yaml
  kubectl get -f last.yaml -f next.yaml -o yaml --show-managed-fields --ignore-not-found > live.yaml
  kubeapply plan -f next.yaml --live live.yaml --helm shop --previous last.yaml

  # In CI: let changes pass, and stop a release that would undo someone else's.
  kubeapply plan -f app.yaml --live live.yaml --fail-on reverted,collateral || test $? -eq 1`,
		Args: arguments(0, 0, "only flags: a file follows -f, and a switch is turned off as in --server-side=false"),
		RunE: func(command *cobra.Command, _ []string) error { return f.run(command) },
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringSliceVarP(&f.files, "filename", "f", nil, "the manifests: a `file`, a folder, or - for standard input; repeatable")
	flags.BoolVarP(&f.recursive, "recursive", "R", false, "read the folders inside a folder too")
	flags.StringArrayVar(&f.live, "live", nil, "a `dump` from kubectl get -o yaml --show-managed-fields; repeatable (default: an empty cluster)")
	flags.StringArrayVar(&f.previous, "previous", nil, "the `manifests` that were applied last time, such as helm get manifest prints")
	f.tool.register(command)
	f.catalog.register(command)
	flags.VarP(&f.output, "output", "o", "the format of the report")
	flags.StringSliceVar(&f.failOn, "fail-on", nil, "exit with 2 on a finding with one of these `causes`: "+alternatives(causeNames()))
	flags.BoolVar(&f.showDefaults, "show-defaults", false, "also list defaults, respellings and the fields of new objects")
	flags.BoolVar(&f.showSecrets, "show-secrets", false, "do not mask the values of Secrets")
	flags.BoolVar(&f.noRemedies, "no-remedies", false, "do not look for remedies")
	return command
}

func causeNames() []string {
	var names []string
	for _, cause := range explain.Causes() {
		names = append(names, string(cause))
	}
	return names
}

func (f *planFlags) run(command *cobra.Command) error {
	var fatal []explain.Cause
	for _, name := range f.failOn {
		cause, err := explain.ParseCause(name)
		if err != nil {
			return fmt.Errorf("--fail-on: %w", err)
		}
		fatal = append(fatal, cause)
	}
	report, err := f.plan(command)
	if err != nil {
		return err
	}
	if err := f.print(command, report); err != nil {
		return err
	}
	return verdict(command, report, fatal)
}

func (f *planFlags) plan(command *cobra.Command) (*explain.Report, error) {
	options, reading, err := f.tool.options(command)
	if err != nil {
		return nil, err
	}
	if len(f.files) == 0 && (options.Helm == nil || options.Helm.Action != explain.HelmUninstall) {
		return nil, errors.New("name the manifests with -f: a file, a folder, or - for standard input")
	}
	in := &input{command: command}
	dump, err := in.whole("--live", f.live, manifest.Options{})
	if err != nil {
		return nil, err
	}
	reading.Recursive = f.recursive
	manifests, err := in.set(f.files, reading)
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
	options.ShowSecrets, options.SkipRemedies, options.Progress = f.showSecrets, f.noRemedies, progress.update
	options.SkipObjects = f.output.value != jsonFormat
	return explain.Plan(command.Context(), dump.Unstructured(), manifests, options)
}

func (f *planFlags) print(command *cobra.Command, report *explain.Report) error {
	out := command.OutOrStdout()
	switch f.output.value {
	case jsonFormat:
		return render.JSON(out, report)
	case markdownFormat:
		return render.Markdown(out, report, render.Options{ShowDefaults: f.showDefaults})
	default:
		return render.Text(out, report, render.Options{ShowDefaults: f.showDefaults, Color: wantsColor(out)})
	}
}

// verdict turns a report that has been printed into the exit code.
func verdict(command *cobra.Command, report *explain.Report, fatal []explain.Cause) error {
	if len(fatal) > 0 {
		if found := report.Findings(fatal...); len(found) > 0 {
			return fmt.Errorf("--fail-on: %s of %s is %s (%d in all)", found[0].Path, found[0].Object, found[0].Cause, len(found))
		}
	}
	if slices.Contains(fatal, explain.Reverted) &&
		slices.ContainsFunc(report.Findings(explain.Declared), func(f explain.Finding) bool { return f.Uncertain }) {
		warn(command, "--fail-on reverted cannot tell a revert from a new value where no earlier manifest is known; give --previous")
	}
	switch {
	case report.Refused():
		return exitCode(exitError)
	case report.Changed():
		return exitCode(exitChanged)
	default:
		return nil
	}
}
