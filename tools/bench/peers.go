//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/kubeapply/kubeapply/tools/controlplane"
)

// contest is one row: the same work done by this module and by a peer.
type contest struct {
	name, peer string
	// atLeast is the ratio to reach, or 0 for a row that is only reported.
	atLeast float64
	setUp   func(context.Context, *subject) (contestants, error)
}

type contestants struct {
	ours, theirs operation
	// tearDown may be nil.
	tearDown func() error
}

func measurePeers(ctx context.Context, s settings, out *report) error {
	subject, err := newSubject(ctx)
	if err != nil {
		return err
	}
	contests := []contest{
		{"ssa-change", "FieldManager", 2.5, ssaContest(subject.changed)},
		{"ssa-noop", "FieldManager", 3, ssaContest(subject.same)},
		{"ssa-drop", "FieldManager", 1.2, ssaContest(subject.dropped)},
		{"threeway", "strategicpatch", 1.5, threewayContest},
		{"cluster", "controller-runtime's fake", 8, controllerRuntimeContest},
		{"cluster-client-go", "client-go's fake", 0, clientGoContest},
	}
	if os.Getenv(controlplane.AssetsVariable) != "" {
		contests = append(contests,
			contest{"cluster-real-server", "a real server's dry run", 0, realServerContest},
			contest{"route-with-rules", "a real server's dry run", 3, routeContest(routeWithNewWeight)},
			contest{"route-all-new", "a real server's dry run", 0, routeContest(routeWithAllNew)},
			contest{"server-apply", "a real server", 3, httpContest(applyDeployment)},
			contest{"server-apply-tiny", "a real server", 3, httpContest(applyConfigMap)})
	}
	out.line("name\tours\tallocations\tpeer\tallocations\tratio\tat least\t\tthe peer")
	for _, c := range contests {
		if s.only.MatchString(c.name) {
			if err := c.measure(ctx, s, subject, out); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
		}
	}
	if s.only.MatchString("cold-start") {
		if err := measureColdStart(ctx, s, subject, out); err != nil {
			return fmt.Errorf("cold-start: %w", err)
		}
	}
	if s.only.MatchString("server-start") && os.Getenv(controlplane.AssetsVariable) != "" {
		if err := measureServerStart(ctx, s, out); err != nil {
			return fmt.Errorf("server-start: %w", err)
		}
	}
	return nil
}

func (c contest) measure(ctx context.Context, s settings, subject *subject, out *report) error {
	pair, err := c.setUp(ctx, subject)
	if err != nil {
		return err
	}
	costs, err := s.compare(pair.ours, pair.theirs)
	if pair.tearDown != nil {
		err = errors.Join(err, pair.tearDown())
	}
	if err != nil {
		return err
	}
	ours, theirs := costs[0], costs[1]
	ratio := out.ratio(c.name, float64(theirs.time), float64(ours.time))
	out.line("%s\t%s\t%.0f\t%s\t%.0f\t%.1fx\t%s\t%s", c.name,
		milliseconds(ours.time), ours.allocations, milliseconds(theirs.time), theirs.allocations, ratio, target(ratio, c.atLeast), c.peer)
	return nil
}

// target fills the two columns that say whether a ratio is enough.
func target(ratio, atLeast float64) string {
	if atLeast == 0 {
		return "\t"
	}
	return fmt.Sprintf("%gx\t%s", atLeast, verdict(ratio >= atLeast))
}
