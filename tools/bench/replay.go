//go:build unix

package main

import (
	"context"
	"fmt"

	"github.com/kubeapply/kubeapply/fixtures"
)

// maxReplayGrowth is how much more ten times the steps may cost.
const maxReplayGrowth = 15

// measureReplay plays scenarios in which each step creates another object.
func measureReplay(ctx context.Context, s settings, out *report) error {
	sizes := []int{100, 1000}
	for _, name := range []string{"steps/replay", "steps/replay-with-findings"} {
		if !s.only.MatchString(name) {
			continue
		}
		options := fixtures.Options{SkipFindings: name == "steps/replay"}
		costs, err := s.compare(replayOf(ctx, sizes[0], options), replayOf(ctx, sizes[1], options))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		out.growth(name, sizes, costs, maxReplayGrowth)
	}
	return nil
}

func replayOf(ctx context.Context, steps int, options fixtures.Options) operation {
	scenario := &fixtures.Scenario{}
	for i := range steps {
		text := fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings-%d\ndata:\n  mode: fast\n", i)
		scenario.Steps = append(scenario.Steps, fixtures.Step{Op: fixtures.Apply, Manifest: text})
	}
	return func() error {
		transcript, err := fixtures.Replay(ctx, scenario, options)
		if err == nil && len(transcript.Steps[steps-1].Written) != 1 {
			return errNoChange
		}
		return err
	}
}
