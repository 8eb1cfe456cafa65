package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/display"
)

func replayCommand() *cobra.Command {
	var output string
	command := &cobra.Command{
		Use:   "replay [-o text|json] SCENARIO",
		Short: "Play a scenario on an empty cluster and say what happened",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if output != "text" && output != "json" {
				return fmt.Errorf("--output is %q: use text or json", output)
			}
			scenario, err := fixtures.Load(args[0])
			if err != nil {
				return err
			}
			transcript, err := fixtures.Replay(command.Context(), scenario, fixtures.Options{})
			if err != nil {
				return err
			}
			if output == "json" {
				encoder := json.NewEncoder(command.OutOrStdout())
				encoder.SetIndent("", "  ")
				return encoder.Encode(transcript)
			}
			_, err = io.WriteString(command.OutOrStdout(), story(scenario, transcript))
			return err
		},
	}
	command.Flags().StringVarP(&output, "output", "o", "text", "text, or json for the whole transcript, a Secret's values included")
	return command
}

func story(scenario *fixtures.Scenario, transcript *fixtures.Transcript) string {
	var text strings.Builder
	fmt.Fprintln(&text, display.Text(scenario.About))
	for i, outcome := range transcript.Steps {
		fmt.Fprintf(&text, "%d. %s\n", i+1, scenario.Steps[i].Op)
		for _, line := range outcome.Output {
			fmt.Fprintln(&text, "  ", display.Text(line))
		}
		for _, warning := range outcome.Warnings {
			fmt.Fprintln(&text, "   warning:", display.Text(warning))
		}
		if !outcome.OK {
			fmt.Fprintln(&text, "   refused:", display.Text(outcome.Message))
		}
	}
	return text.String()
}
