//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const programs = "github.com/kubeapply/kubeapply/tools/bench/coldstart/"

// program is a built process that applies the manifest on its input, and prints the stored image and
// its own peak memory.
type program struct {
	path  string
	size  float64
	peaks []float64
}

func measureColdStart(ctx context.Context, s settings, subject *subject, out *report) error {
	folder, err := os.MkdirTemp("", "kubeapply-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	manifest := subject.same.DeepCopy()
	manifest.SetNamespace("default")
	input, err := manifest.MarshalJSON()
	if err != nil {
		return err
	}
	ours, err := build(ctx, folder, "ours")
	if err != nil {
		return err
	}
	theirs, err := build(ctx, folder, "fake")
	if err != nil {
		return err
	}
	image := container(manifest).String("image")
	costs, err := s.compare(ours.run(ctx, input, image), theirs.run(ctx, input, image))
	if err != nil {
		return err
	}
	const peer = "controller-runtime's fake"
	ratio := out.ratio("cold-start", float64(costs[1].time), float64(costs[0].time))
	out.line("cold-start\t%s\t\t%s\t\t%.1fx\t%s\t%s", milliseconds(costs[0].time), milliseconds(costs[1].time), ratio, target(ratio, 5), peer)
	ratio = out.ratio("cold-start-memory", theirs.peak(), ours.peak())
	out.line("cold-start-memory\t%s\t\t%s\t\t%.1fx\t%s\t%s", mebibytes(ours.peak()), mebibytes(theirs.peak()), ratio, target(ratio, 1.5), peer)
	ratio = out.ratio("cold-start-binary", theirs.size, ours.size)
	out.line("cold-start-binary\t%s\t\t%s\t\t%.1fx\t%s\t%s", mebibytes(ours.size), mebibytes(theirs.size), ratio, target(ratio, 0), peer)
	return nil
}

func build(ctx context.Context, folder, name string) (*program, error) {
	path := filepath.Join(folder, name)
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", path, programs+name).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building %s, which must be done from the tools folder: %w\n%s", name, err, output)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	return &program{path: path, size: float64(info.Size())}, nil
}

func (p *program) run(ctx context.Context, input []byte, wantImage string) operation {
	return func() error {
		command := exec.CommandContext(ctx, p.path)
		command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
		output, err := command.Output()
		if err != nil {
			return fmt.Errorf("%s: %w", p.path, err)
		}
		var image string
		var peak float64
		if _, err := fmt.Sscan(string(output), &image, &peak); err != nil || image != wantImage {
			return fmt.Errorf("%s printed %q, not %s and a number", p.path, output, wantImage)
		}
		p.peaks = append(p.peaks, peak)
		return nil
	}
}

func (p *program) peak() float64 {
	slices.Sort(p.peaks)
	return p.peaks[len(p.peaks)/2]
}
