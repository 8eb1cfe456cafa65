//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kubeapply/kubeapply/tools/bench/coldstart/firstresource"
)

// mostStarts bounds the rounds, since envtest takes seconds to start and to stop.
const mostStarts = 7

func measureServerStart(ctx context.Context, s settings, out *report) error {
	folder, err := os.MkdirTemp("", "kubeapply-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := os.WriteFile(filepath.Join(folder, "widgets.yaml"), []byte(firstresource.Definition), 0o600); err != nil {
		return err
	}
	var sides [2]*program
	for i, name := range []string{"server", "envtest"} {
		if sides[i], err = build(ctx, folder, name); err != nil {
			return err
		}
	}
	var samples [2][]cost
	for range min(s.rounds, mostStarts) {
		for i, side := range sides {
			took, err := side.startServer(ctx, folder)
			if err != nil {
				return fmt.Errorf("%s: %w", side.path, err)
			}
			samples[i] = append(samples[i], cost{time: took})
		}
	}
	ours, theirs := median(samples[0]).time, median(samples[1]).time
	ratio := out.ratio("server-start", float64(theirs), float64(ours))
	out.line("server-start\t%s\t\t%s\t\t%.1fx\t%s\tenvtest", milliseconds(ours), milliseconds(theirs), ratio, target(ratio, 100))
	ratio = out.ratio("server-start-memory", sides[1].peak(), sides[0].peak())
	out.line("server-start-memory\t%s\t\t%s\t\t%.1fx\t%s\tenvtest", mebibytes(sides[0].peak()), mebibytes(sides[1].peak()), ratio, target(ratio, 5))
	return nil
}

// startServer returns the time from the start of the process until it has stored its resource, and
// notes the memory at that moment.
func (p *program) startServer(ctx context.Context, folder string) (took time.Duration, err error) {
	command := exec.CommandContext(ctx, p.path, folder)
	command.Stderr = os.Stderr
	input, err := command.StdinPipe()
	if err != nil {
		return 0, err
	}
	output, err := command.StdoutPipe()
	if err != nil {
		return 0, err
	}
	began := time.Now()
	if err := command.Start(); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, input.Close(), command.Wait()) }()
	var colour string
	if _, err := fmt.Fscanln(output, &colour); err != nil || colour != firstresource.DefaultColour {
		return 0, fmt.Errorf("it printed %q, and not the default of its resource", colour)
	}
	took = time.Since(began)
	memory, err := residentWithChildren(ctx, command.Process.Pid)
	p.peaks = append(p.peaks, memory)
	return took, err
}

// residentWithChildren returns the bytes that a process and those that it has started hold now.
func residentWithChildren(ctx context.Context, process int) (bytes float64, err error) {
	table, err := exec.CommandContext(ctx, "ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss=").Output()
	if err != nil {
		return 0, fmt.Errorf("running ps: %w", err)
	}
	for line := range strings.Lines(string(table)) {
		var id, parent, kibibytes int
		if _, err := fmt.Sscan(line, &id, &parent, &kibibytes); err != nil {
			return 0, fmt.Errorf("ps printed %q: %w", line, err)
		}
		if id == process || parent == process {
			bytes += float64(kibibytes << 10)
		}
	}
	return bytes, nil
}
