//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const (
	planObjects   = 10_000
	maxPlanMemory = 1 << 30
)

// measureLargePlan runs the command on files, as a user does.
func measureLargePlan(ctx context.Context, _ settings, out *report) error {
	folder, subject, err := prepareRelease(ctx, planObjects)
	defer os.RemoveAll(folder)
	if err != nil {
		return err
	}
	if err := writeCopies(filepath.Join(folder, "live.yaml"), subject.live, planObjects, true); err != nil {
		return err
	}
	out.line("name\ttime\tcores used\tpeak memory\tunder 1 GiB")
	for _, way := range [][]string{{"plan-client-side"}, {"plan-server-side", "--server-side", "--field-manager", applier}} {
		command := exec.CommandContext(ctx, filepath.Join(folder, "kubeapply"), append([]string{"plan", "-f", "next.yaml", "--live", "live.yaml"}, way[1:]...)...)
		command.Dir = folder
		start := time.Now()
		output, err := command.Output() // a change is an exit code of 1
		elapsed := time.Since(start)
		if !bytes.HasPrefix(output, fmt.Appendf(nil, "Plan: %d configured.", planObjects)) {
			return fmt.Errorf("%s printed %.300q: %w", way[0], output, err)
		}
		state := command.ProcessState
		cores := out.ratio(way[0]+"/cores", float64(state.UserTime()+state.SystemTime()), float64(elapsed))
		peak := peakMemory(state)
		out.ratio(way[0]+"/memory", peak, maxPlanMemory)
		out.line("%s\t%.1f s\t%.1f of %d\t%s\t%s", way[0], elapsed.Seconds(), cores, runtime.NumCPU(), mebibytes(peak), verdict(peak < maxPlanMemory))
	}
	return nil
}

// prepareRelease fills a new folder with the command and with next.yaml, which gives that many copies of
// the subject a new image. The caller removes the folder, even after an error.
func prepareRelease(ctx context.Context, count int) (folder string, s *subject, err error) {
	if folder, err = os.MkdirTemp("", "kubeapply-bench"); err != nil {
		return "", nil, err
	}
	if output, err := exec.CommandContext(ctx, "go", "-C", "..", "build", "-o", folder, "./cmd/kubeapply").CombinedOutput(); err != nil {
		return folder, nil, fmt.Errorf("building kubeapply, which must be done from the tools folder: %w\n%s", err, output)
	}
	if s, err = newSubject(ctx); err != nil {
		return folder, nil, err
	}
	return folder, s, writeCopies(filepath.Join(folder, "next.yaml"), s.changed, count, false)
}

func nameOfCopy(i int) string { return fmt.Sprint("web-", i) }

// writeCopies writes an object under many names: as a dump's List, or as a document each.
func writeCopies(path string, obj *unstructured.Unstructured, count int, asList bool) error {
	const placeholder = "name-of-the-copy"
	obj = obj.DeepCopy()
	obj.SetName(placeholder)
	head, separator, content := "", "---\n", any(obj.Object)
	if asList {
		head, separator, content = "apiVersion: v1\nkind: List\nitems:\n", "", []any{obj.Object}
	}
	one, err := yaml.Marshal(content)
	if err != nil {
		return err
	}
	text := []byte(head)
	for i := range count {
		text = append(append(text, separator...), bytes.ReplaceAll(one, []byte(placeholder), []byte(nameOfCopy(i)))...)
	}
	return os.WriteFile(path, text, 0o600)
}

func peakMemory(state *os.ProcessState) float64 {
	usage, ok := state.SysUsage().(*syscall.Rusage)
	switch {
	case !ok:
		return math.NaN()
	case runtime.GOOS == "darwin":
		return float64(usage.Maxrss)
	default:
		return float64(usage.Maxrss) * 1024
	}
}
