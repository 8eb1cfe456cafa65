package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/explain/render"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/display"
)

type replayFlags struct {
	catalog      catalogFlags
	output       choice
	history      string
	showDefaults bool
}

func replayCommand() *cobra.Command {
	f := replayFlags{output: oneOf(textFormat, jsonFormat)}
	command := &cobra.Command{
		Use:   "replay SCENARIO",
		Short: "Play a scenario on an empty cluster and say what happened",
		Long: `Replay plays a scenario, a YAML list of applies, patches, scales and Helm commands, and tells
what each step did. A refused step is part of the story, and no error.

With -o json it prints the whole transcript, in which stored objects are whole: a Secret's values
are not masked there.`,
		Example: `  kubeapply replay fixtures/replicas/client-side-reverts.yaml
  kubeapply replay fixtures/replicas/client-side-reverts.yaml --history .spec.replicas`,
		Args: arguments(1, 1, "one scenario: a file, or - for standard input"),
		RunE: func(command *cobra.Command, args []string) error { return f.run(command, args[0]) },
	}
	command.Flags().VarP(&f.output, "output", "o", "a story, or the transcript")
	command.Flags().StringVar(&f.history, "history", "", "in place of the story, list the steps that changed the value or the owners of this `path`")
	command.Flags().BoolVar(&f.showDefaults, "show-defaults", false, "also list defaults, respellings and the fields of new objects")
	f.catalog.register(command)
	return command
}

func (f *replayFlags) run(command *cobra.Command, name string) error {
	if f.history != "" && f.output.value == jsonFormat {
		return errors.New("--history is text only")
	}
	in := &input{command: command}
	scenario, err := readScenario(in, name)
	if err != nil {
		return err
	}
	catalog, err := f.catalog.load(in)
	if err != nil {
		return err
	}
	transcript, err := fixtures.Replay(command.Context(), scenario, fixtures.Options{Catalog: catalog})
	if err != nil {
		return err
	}
	out := command.OutOrStdout()
	options := render.Options{Color: wantsColor(out), ShowDefaults: f.showDefaults}
	switch {
	case f.output.value == jsonFormat:
		return display.WriteJSON(out, transcript)
	case f.history != "":
		return printHistory(out, transcript, f.history, options)
	default:
		return printStory(out, scenario, transcript, options)
	}
}

func readScenario(in *input, name string) (*fixtures.Scenario, error) {
	if name != standardInput {
		return fixtures.Load(name)
	}
	stdin, err := in.stdin()
	if err != nil {
		return nil, err
	}
	return fixtures.LoadFS(stdinFS{stdin}, stdinName)
}

func printStory(w io.Writer, scenario *fixtures.Scenario, transcript *fixtures.Transcript, options render.Options) error {
	var story bytes.Buffer
	fmt.Fprintln(&story, display.Text(cmp.Or(scenario.About, scenario.Name)))
	for i, step := range transcript.Steps {
		var told bytes.Buffer
		for _, line := range summary(step) {
			fmt.Fprintln(&told, display.Text(line))
		}
		if err := render.Findings(&told, step.Findings, options); err != nil {
			return err
		}
		fmt.Fprintf(&story, "\n%d. %s\n", i+1, display.Text(step.Command))
		for line := range strings.Lines(told.String()) {
			fmt.Fprintln(&story, strings.TrimRight("   "+line, " \n"))
		}
	}
	_, err := story.WriteTo(w)
	return err
}

// summary is kubectl's output, or its like for a step that prints none.
func summary(step fixtures.Outcome) []string {
	lines := slices.Clone(step.Output)
	if len(lines) == 0 {
		for _, target := range writtenIn(step) {
			lines = append(lines, explain.Ref(target).String()+" written")
		}
		for _, target := range step.Deleted {
			lines = append(lines, explain.Ref(target).String()+" deleted")
		}
	}
	if len(lines) == 0 && step.OK {
		lines = append(lines, "nothing changed")
	}
	if step.Status != "" {
		lines = append(lines, "status: "+step.Status)
	}
	for _, warning := range step.Warnings {
		lines = append(lines, "warning: "+warning)
	}
	if !step.OK {
		lines = append(lines, strings.Split("refused: "+step.Message, "\n")...)
	}
	return lines
}

func writtenIn(step fixtures.Outcome) []fixtures.Target {
	targets := make([]fixtures.Target, len(step.Written))
	for i, obj := range step.Written {
		targets[i] = fixtures.Target{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()}
	}
	return targets
}

// printHistory passes over the objects that never have the path, unless all do.
func printHistory(w io.Writer, transcript *fixtures.Transcript, path string, options render.Options) error {
	var text bytes.Buffer
	var missing error
	seen := map[string]bool{}
	for _, step := range transcript.Steps {
		for _, target := range writtenIn(step) {
			name := explain.Ref(target).String()
			if seen[name] {
				continue
			}
			seen[name] = true
			changes, err := transcript.History(target, path)
			if missing = cmp.Or(missing, err); len(changes) > 0 {
				fmt.Fprintln(&text, display.Text(name+" "+path))
				if err := render.History(&text, changes, options); err != nil {
					return err
				}
			}
		}
	}
	if text.Len() == 0 {
		return cmp.Or(missing, fmt.Errorf("no step wrote %s", path))
	}
	_, err := text.WriteTo(w)
	return err
}
