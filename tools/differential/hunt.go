package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
	"github.com/kubeapply/kubeapply/tools/differential/internal/generate"
	"github.com/kubeapply/kubeapply/tools/internal/server"
)

// hunt is one run: cases, one after another, until the steps are used up.
type hunt struct {
	settings
	arena
	report    io.Writer
	version   string
	generator *generate.Generator

	total  tally
	byKind map[string]*tally
	// met is by the name of a governor.
	met map[string]encounters
	// seen counts the disagreements by signature, so that each is shown once.
	seen map[string]int
}

func newHunt(ctx context.Context, config *rest.Config, s settings, report io.Writer) (*hunt, error) {
	client, err := server.New(config)
	if err != nil {
		return nil, err
	}
	h := &hunt{settings: s, report: report, byKind: map[string]*tally{}, seen: map[string]int{}, met: map[string]encounters{}}
	if h.version, err = client.Version(ctx); err != nil {
		return nil, err
	}
	catalog, err := openapi.Release(h.version)
	if err != nil {
		return nil, err
	}
	h.arena = arena{client: client, catalog: catalog, model: cluster.Options{Catalog: catalog, Stock: s.stock}}
	if h.probe, err = newProbe(ctx, client); err != nil {
		return nil, err
	}
	h.generator, err = generate.New(ctx, client, s.seed, s.kinds, s.stock)
	return h, err
}

func (h *hunt) run(ctx context.Context) error {
	for h.total.steps() < h.steps {
		kind, script := h.generator.Next()
		if h.byKind[kind] == nil {
			h.byKind[kind] = &tally{}
		}
		found, err := h.playCase(ctx, kind, script)
		if err != nil {
			return fmt.Errorf("%s: %w", kind, err)
		}
		for _, f := range found {
			if err := h.examine(ctx, kind, f); err != nil {
				return fmt.Errorf("%s: %w", kind, err)
			}
		}
	}
	return nil
}

// playCase returns the disagreements, which are counted once they have been examined.
func (h *hunt) playCase(ctx context.Context, kind string, script generate.Script) (found []result, err error) {
	d := h.newDuel()
	defer func() { err = errors.Join(err, d.close(ctx)) }()
	read := func(target fixtures.Target) (object.Map, error) { return d.remote.read(ctx, target) }
	for !d.over && h.total.steps()+len(found) < h.steps {
		turn, err := script.Next(read)
		if err != nil || turn == nil {
			return found, err
		}
		r, err := d.play(ctx, turn.Step)
		if err != nil {
			return nil, err
		}
		h.countEncounters(turn.Step, r.theirs)
		if r.verdict == agrees && turn.Step.DryRun == "" {
			turn.Accepted()
		}
		if r.verdict == agrees || r.verdict == sameCauses {
			h.count(kind, r.verdict)
		} else {
			found = append(found, r)
		}
	}
	return found, nil
}

func (h *hunt) count(kind string, v verdict) {
	h.total.verdicts[v]++
	h.byKind[kind].verdicts[v]++
}

// examine counts a disagreement, and shows the first of each sort.
func (h *hunt) examine(ctx context.Context, kind string, r result) error {
	if r.verdict == differs {
		again, err := h.replay(ctx, r.steps)
		if err != nil {
			return err
		}
		if again.verdict != differs {
			r.verdict = unsteady
		}
	}
	h.count(kind, r.verdict)
	signature := r.signature()
	if h.seen[signature]++; h.seen[signature] > 1 || !r.theirs.OK && r.verdict != differs && !h.refusals {
		return nil
	}
	if h.out == "" {
		h.printResult(kind, r, "")
		return nil
	}
	r, err := h.shrunk(ctx, r, h.shrink)
	if err != nil {
		return err
	}
	name, err := writeScenario(h.out, fmt.Sprintf("%s-%d-%d", strings.ToLower(strings.Split(kind, ".")[0]), h.seed, len(h.seen)), r, h.stock)
	h.printResult(kind, r, name)
	return err
}
