package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
)

// tool is a program that a plan can stand for.
type tool struct {
	name string
	// flag chooses it. kubectl has none.
	flag string
	// takes lists its other flags. One that only other tools take is refused, since it would have no effect.
	takes []string
	// instead says where the tool has what other tools' flags set.
	instead string
	// options also returns how the tool reads its files.
	options func(*toolFlags, *cobra.Command) (explain.Options, manifest.Options, error)
}

// tools has kubectl first.
func tools() []tool {
	return []tool{
		{name: "kubectl", options: (*toolFlags).forKubectl, takes: []string{
			"namespace", "server-side", "field-manager", "force-conflicts",
			"force", "overwrite", "validate", "subresource", "applyset", "selector", "prune", "dependencies-first",
		}},
		{name: "Helm", flag: "helm", options: (*toolFlags).forHelm, takes: []string{
			"namespace", "server-side", "field-manager", "force-conflicts", "helm-version", "helm-action", "helm-revision", "take-ownership",
		}},
		{name: "Flux", flag: "flux", options: (*toolFlags).forFlux, takes: []string{"destination-context", "destination-live"}, instead: "its options are read from the Kustomization"},
		{name: "Argo CD", flag: "argocd", options: (*toolFlags).forArgoCD, takes: []string{"destination-context", "destination-live", "prune"}, instead: "its options are read from the Application"},
	}
}

// options returns those of the tool that the flags choose, and how it reads its files.
func (f *toolFlags) options(command *cobra.Command) (explain.Options, manifest.Options, error) {
	chosen, err := chooseTool(command)
	if err != nil {
		return explain.Options{}, manifest.Options{}, err
	}
	return chosen.options(f, command)
}

func chooseTool(command *cobra.Command) (tool, error) {
	all, given := tools(), command.Flags().Changed
	chosen := all[0]
	for _, t := range all[1:] {
		if given(t.flag) && chosen.flag != "" {
			return tool{}, fmt.Errorf("--%s cannot go with --%s: a plan is for one tool", chosen.flag, t.flag)
		} else if given(t.flag) {
			chosen = t
		}
	}
	for _, t := range all {
		for _, flag := range t.takes {
			if given(flag) && !slices.Contains(chosen.takes, flag) {
				return tool{}, chosen.refusal(flag)
			}
		}
	}
	return chosen, nil
}

func (t tool) refusal(flag string) error {
	if t.flag != "" {
		return fmt.Errorf("--%s is not modelled for %s", flag, strings.TrimSuffix(t.name+": "+t.instead, ": "))
	}
	var takers []string
	for _, other := range tools() {
		if slices.Contains(other.takes, flag) {
			takers = append(takers, "--"+other.flag)
		}
	}
	return fmt.Errorf("--%s needs %s", flag, strings.Join(takers, " or "))
}
