// Command record plays scenarios through real kubectl and Helm on a real kube-apiserver, and writes
// NAME.json beside each NAME.yaml.
//
//	go -C tools run ./record [-verify] FILE...
//
// kube-apiserver, kube-controller-manager, etcd, kubectl, helm3 and helm4 come from the folder that
// KUBEBUILDER_ASSETS names, and so do argocd and redis-server for the op argocd.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/transcript"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

func main() {
	verify := flag.Bool("verify", false, "write nothing: compare a new run with the stored transcript")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, flag.Args(), *verify, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "record:", display.Lines(err.Error()))
		os.Exit(1)
	}
}

func run(ctx context.Context, names []string, verify bool, out io.Writer) (err error) {
	if len(names) == 0 {
		return errors.New("usage: record [-verify] FILES")
	}
	scenarios := make([]*fixtures.Scenario, len(names))
	for i, name := range names {
		if transcript.PathFor(name) == name {
			return fmt.Errorf("%s: give the scenario, not its recording", name)
		}
		if scenarios[i], err = fixtures.Load(name); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(scenarios, needsArgoCD) {
		if err := controlplane.Isolate(); err != nil {
			return err
		}
	}
	var planes planes
	defer func() { err = errors.Join(err, planes.stop()) }()
	var differing []error
	for i, name := range names {
		on, err := planes.planeFor(ctx, scenarios[i])
		if err != nil {
			return err
		}
		file, given, err := record(ctx, on, name, scenarios[i])
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if verify {
			differing = append(differing, compare(transcript.PathFor(name), file, given))
		} else if err := file.Write(transcript.PathFor(name), given); err != nil {
			return err
		}
		fmt.Fprintln(out, scenarios[i].Name+":", summary(file))
	}
	return errors.Join(differing...)
}

// plane is a server to play on.
type plane struct {
	config *rest.Config
	// settled says that all that follows from a write has happened by its answer, as on package apiserver.
	settled bool
}

// planes starts each kind of control plane when a scenario first needs it.
type planes struct{ bare, stock, withArgoCD *controlplane.ControlPlane }

func (p *planes) planeFor(ctx context.Context, scenario *fixtures.Scenario) (_ plane, err error) {
	chosen, start := &p.bare, controlplane.Start
	if scenario.Stock {
		chosen, start = &p.stock, controlplane.StartStock
	}
	if needsArgoCD(scenario) { // it remembers the kinds of earlier scenarios, so each gets a new one
		if err := p.stop(); err != nil {
			return plane{}, err
		}
		if p.withArgoCD, err = start(ctx); err != nil {
			return plane{}, err
		}
		return plane{config: p.withArgoCD.Config()}, p.withArgoCD.StartArgoCD(ctx)
	}
	if *chosen == nil {
		if *chosen, err = start(ctx); err != nil {
			return plane{}, err
		}
	}
	return plane{config: (*chosen).Config()}, nil
}

func (p *planes) stop() (err error) {
	for _, plane := range []*controlplane.ControlPlane{p.bare, p.stock, p.withArgoCD} {
		if plane != nil {
			err = errors.Join(err, plane.Stop())
		}
	}
	*p = planes{}
	return err
}

func compare(path string, got *transcript.File, given transcript.Given) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	want, err := transcript.Parse(data)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	var failures []error
	for _, difference := range transcript.Compare(want.Steps, got.Steps, given) {
		failures = append(failures, fmt.Errorf("%s differs: %s", path, difference))
	}
	return errors.Join(failures...)
}

func summary(file *transcript.File) string {
	words := make([]string, len(file.Steps))
	for i, step := range file.Steps {
		if words[i] = "refused"; step["ok"] == true {
			words[i] = "ok"
		}
	}
	return strings.Join(words, " ")
}
