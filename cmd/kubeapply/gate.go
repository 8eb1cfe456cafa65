package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/display"
)

// exitCodesHelp is for the help of each command that ends with a report.
const exitCodesHelp = `Exit codes:
  0  nothing would change
  1  something would change
  2  the apply would be refused, something in --fail-on was found, or the input is unusable`

// What --fail-on takes besides a cause and the outcomes deleted and replaced.
const (
	failOnSurprising = "surprising"
	failOnUnchecked  = "unchecked"
)

// gate turns a report into an exit code.
type gate struct{ failOn, accepted []string }

func (g *gate) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringSliceVar(&g.failOn, "fail-on", nil, "exit with 2 if the report has any of these `words`: "+alternatives(failOnWords()))
	flags.StringArrayVar(&g.accepted, "accept-unchecked", nil, "let the unchecked item of this `name` pass --fail-on unchecked; it stays listed; repeatable")
}

func failOnWords() []string {
	words := []string{failOnSurprising, failOnUnchecked, string(explain.Deleted), string(explain.Replaced)}
	for _, cause := range explain.Causes() {
		words = append(words, string(cause))
	}
	return words
}

func (g *gate) validate() error {
	for _, word := range g.failOn {
		if !slices.Contains(failOnWords(), word) {
			return fmt.Errorf("--fail-on: %q is not known; use %s", word, alternatives(failOnWords()))
		}
	}
	return nil
}

// accept marks the unchecked items that pass.
func (g *gate) accept(report *explain.Report) {
	for i, item := range report.Unchecked {
		report.Unchecked[i].Accepted = slices.Contains(g.accepted, item.Name)
	}
}

// verdict ends a command whose report has been printed.
func (g *gate) verdict(command *cobra.Command, report *explain.Report) error {
	if found := g.offences(report); len(found) > 0 {
		return fmt.Errorf("--fail-on: %s (%d in all)", found[0], len(found))
	}
	if (g.failsOn(string(explain.Reverted)) || g.failsOn(failOnSurprising)) &&
		slices.ContainsFunc(report.Findings(explain.Declared), func(f explain.Finding) bool { return f.Uncertain }) {
		warn(command, "--fail-on cannot tell a revert from a new value where no earlier manifest is known; give --previous")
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

func (g *gate) failsOn(word string) bool { return slices.Contains(g.failOn, word) }

// offences says what in a report --fail-on names.
func (g *gate) offences(report *explain.Report) (found []string) {
	for _, o := range report.Objects {
		if (o.Outcome == explain.Deleted || o.Outcome == explain.Replaced) && g.failsOn(string(o.Outcome)) {
			found = append(found, fmt.Sprintf("%s is %s", o.Ref, o.Outcome))
		}
		for _, f := range o.Findings {
			switch {
			case !g.failsOn(string(f.Cause)) && (!f.Surprising || !g.failsOn(failOnSurprising)):
			case f.Path == ".":
				found = append(found, fmt.Sprintf("%s is %s", f.Object, f.Cause))
			default:
				found = append(found, fmt.Sprintf("%s of %s is %s", f.Path, f.Object, f.Cause))
			}
		}
	}
	for _, item := range report.Unchecked {
		if g.failsOn(failOnUnchecked) && !item.Accepted {
			found = append(found, fmt.Sprintf("%s is unchecked; to let it pass, give --accept-unchecked=%s", item.Name, display.Command(item.Name)))
		}
	}
	for i, text := range found {
		found[i] = display.Text(text)
	}
	return found
}
