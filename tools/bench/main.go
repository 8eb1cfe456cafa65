//go:build unix

// Command bench measures this module beside its peers, in one run:
//
//	go -C tools run ./bench           # a table; with KUBEBUILDER_ASSETS set, a real server too
//	go -C tools run ./bench -json     # one object of name to ratio
//	go -C tools run ./bench -growth   # what ten times the size costs
//	go -C tools run ./bench -plan     # the command's time and memory for 10,000 objects
//	go -C tools run ./bench -cluster  # plan --from-cluster beside kubectl diff, on a real server
//
// docs/performance.md gives the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"runtime/pprof"
	"text/tabwriter"
)

type settings struct {
	only               *regexp.Regexp
	json, growth, plan bool
	cluster            bool
	meter
}

func main() {
	var s settings
	flag.BoolVar(&s.json, "json", false, "print one object of name to ratio")
	flag.IntVar(&s.rounds, "rounds", 0, "samples to take of each side (default 31, and 5 with -growth or -cluster)")
	flag.BoolVar(&s.cpu, "cpu", false, "count processor time in place of elapsed time, for a busy machine")
	flag.BoolVar(&s.growth, "growth", false, "measure what ten times the size costs")
	flag.BoolVar(&s.plan, "plan", false, "measure the command's time and memory for 10,000 objects")
	flag.BoolVar(&s.cluster, "cluster", false, "measure plan --from-cluster beside kubectl diff, on a real server")
	only := flag.String("run", "", "measure only the rows whose names match this regular expression")
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file")
	flag.Parse()
	if err := run(context.Background(), s, *only, *profile); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, only, profile string) (err error) {
	if s.only, err = regexp.Compile(only); err != nil {
		return err
	}
	if profile != "" {
		file, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	measure, rounds := measurePeers, 31
	switch {
	case s.growth:
		rounds, measure = 5, func(ctx context.Context, s settings, out *report) error {
			return errors.Join(measureGrowth(ctx, s, out), measureRemedies(ctx, s, out))
		}
	case s.plan:
		measure = measureLargePlan
	case s.cluster:
		measure, rounds = measureFromCluster, 5
	}
	if s.rounds <= 0 {
		s.rounds = rounds
	}
	result := report{ratios: map[string]float64{}}
	err = measure(ctx, s, &result)
	return errors.Join(err, result.print(os.Stdout, s.json))
}

// report is a table for people, and its ratios for programs.
type report struct {
	lines  []string
	ratios map[string]float64
}

func (r *report) line(format string, args ...any) {
	r.lines = append(r.lines, fmt.Sprintf(format, args...))
}

// ratio records a/b under a name, and returns it.
func (r *report) ratio(name string, a, b float64) float64 {
	r.ratios[name] = math.Round(a/b*100) / 100
	return r.ratios[name]
}

func (r *report) print(w io.Writer, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(w).Encode(r.ratios)
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, line := range r.lines {
		fmt.Fprintln(table, line)
	}
	return table.Flush()
}

func verdict(holds bool) string {
	if holds {
		return "ok"
	}
	return "MISSED"
}
