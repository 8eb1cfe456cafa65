package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/explain/render"
)

// reportFlags are the formats, the gate and the exit codes of every command that ends with a report.
type reportFlags struct {
	output choice
	gate   gate

	showAll, showDefaults, showSecrets bool
	omitObjects, noRemedies            bool
}

func (f *reportFlags) register(command *cobra.Command) {
	f.output = oneOf(textFormat, jsonFormat, markdownFormat, diffFormat)
	flags := command.Flags()
	flags.VarP(&f.output, "output", "o", "the format of the report")
	f.gate.register(command)
	flags.BoolVar(&f.showAll, "show-all", false, "leave nothing out for size, and do not group refusals, surprises or warnings")
	flags.BoolVar(&f.showDefaults, "show-defaults", false, "as --show-all, and also list defaults, respellings and the fields of new objects")
	flags.BoolVar(&f.showSecrets, "show-secrets", false, "do not mask the values of Secrets")
	flags.BoolVar(&f.omitObjects, "omit-objects", false, "leave whole objects and patches out of JSON")
	flags.BoolVar(&f.noRemedies, "no-remedies", false, "do not look for remedies")
}

// validate finds a mistake in the flags before any work is done.
func (f *reportFlags) validate() error {
	if f.omitObjects && f.output.value == diffFormat {
		return errors.New("--omit-objects is for -o json: a diff is made of whole objects")
	}
	return f.gate.validate()
}

// configure asks for what the report will show, and no more.
func (f *reportFlags) configure(options *explain.Options) {
	options.ShowSecrets, options.SkipRemedies = f.showSecrets, f.noRemedies
	options.SkipObjects = f.omitObjects || f.output.value != jsonFormat && f.output.value != diffFormat
}

// deliver prints a report, and returns what the command ends with.
func (f *reportFlags) deliver(command *cobra.Command, report *explain.Report) error {
	f.gate.accept(report)
	out := command.OutOrStdout()
	options := render.Options{ShowAll: f.showAll, ShowDefaults: f.showDefaults, Color: wantsColor(out)}
	var err error
	switch f.output.value {
	case jsonFormat:
		err = render.JSON(out, report)
	case markdownFormat:
		err = render.Markdown(out, report, options)
	case diffFormat:
		err = render.Diff(out, report, options)
	default:
		err = render.Text(out, report, options)
	}
	if err != nil {
		return err
	}
	return f.gate.verdict(command, report)
}
