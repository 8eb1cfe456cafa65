// Command differential plays generated steps on a real kube-apiserver and on the library's cluster,
// and compares objects, managedFields and errors. It fails on a difference in a step that the server
// accepted. Steps that it refused are counted by how far the library agrees.
//
//	go -C tools run ./differential -steps 2000 -kinds Deployment,custom -out /tmp/found
//
// kube-apiserver and etcd come from the folder that KUBEBUILDER_ASSETS names.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"

	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

// smallServiceRange keeps a run quick. Where a policy refuses the IPAddress of a new Service, the
// server tries every address that it has.
const smallServiceRange = "--service-cluster-ip-range=10.96.0.0/24"

type settings struct {
	seed      uint64
	steps     int
	kinds     []string
	out       string
	shrink    int
	refusals  bool
	uncovered bool
	stock     bool
}

func main() {
	var s settings
	flag.Uint64Var(&s.seed, "seed", 1, "the seed of the generator")
	flag.IntVar(&s.steps, "steps", 2000, "how many steps to play")
	flag.BoolVar(&s.stock, "stock", false, "use a stock plane, with the default plugins and three controllers")
	flag.Func("kinds", "only these kinds, such as Deployment,Event.events.k8s.io,custom,governed", func(list string) error {
		s.kinds = append(s.kinds, strings.Split(list, ",")...)
		return nil
	})
	flag.StringVar(&s.out, "out", "", "a folder for a shrunk scenario of each difference that is listed")
	flag.IntVar(&s.shrink, "shrink", 120, "how many replays to spend on shrinking each scenario")
	flag.BoolVar(&s.refusals, "refusals", false, "also list the refused steps on which the library disagrees")
	flag.BoolVar(&s.uncovered, "uncovered", false, "list the fields that no accepted step had")
	flag.Parse()
	if flag.NArg() > 0 || s.steps < 1 {
		flag.Usage()
		os.Exit(2)
	}
	debug.SetGCPercent(400) // the heap is small, and all is garbage

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, s, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "differential:", display.Lines(err.Error()))
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, out io.Writer) (err error) {
	start := controlplane.Start
	if s.stock {
		start = controlplane.StartStock
	}
	plane, err := start(ctx, smallServiceRange)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, plane.Stop()) }()
	h, err := newHunt(ctx, plane.Config(), s, out)
	if err != nil {
		return err
	}
	err = h.run(ctx)
	h.printSummary()
	if count := h.total.verdicts[differs]; err == nil && count > 0 {
		return fmt.Errorf("%d accepted steps differ", count)
	}
	return err
}
