package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/kubeapply/kubeapply/fixtures"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/tools/controlplane"
)

const (
	programTimeout = 5 * time.Minute
	maxStderrBytes = 2000
)

// home is a scratch folder that is all that kubectl and Helm see of this machine's settings.
type home string

func newHome(serverURL string) (home, error) {
	dir, err := os.MkdirTemp("", "kubeapply-record-")
	if err != nil {
		return "", err
	}
	kubeconfig := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "proxy",
		"clusters": [{"name": "proxy", "cluster": {"server": %q}}],
		"contexts": [{"name": "proxy", "context": {"cluster": "proxy"}}]}`, serverURL)
	return home(dir), home(dir).write("kubeconfig", kubeconfig)
}

func (h home) write(name, text string) error {
	file := filepath.Join(string(h), name)
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600))
}

// writeInput returns the path of the step's file or folder.
func (h home) writeInput(step fixtures.Step) (string, error) {
	if step.Folder == nil {
		name := path.Join("input", path.Base(cmp.Or(step.File, "manifest.yaml")))
		return name, h.write(name, step.Manifest)
	}
	const name = "folder"
	folder := filepath.Join(string(h), name)
	return name, errors.Join(os.RemoveAll(folder), os.CopyFS(folder, step.Folder))
}

func (h home) kubectl(ctx context.Context, step fixtures.Step) (object.Map, error) {
	name, err := h.writeInput(step)
	if err != nil {
		return nil, err
	}
	args := append([]string{"kubectl", string(step.Op), "--filename=" + name}, flagsOf(step)...)
	if step.ApplySet != "" {
		args = append(args, "--prune")
		// kubectl wants the namespace of a Secret or ConfigMap parent spelled out.
		if resource, _, _ := strings.Cut(step.ApplySet, "/"); step.Namespace == "" && !strings.Contains(resource, ".") {
			args = append(args, "--namespace=default")
		}
	}
	return h.run(ctx, "kubectl", args)
}

func (h home) helm(ctx context.Context, step fixtures.Step) (object.Map, error) {
	// Helm takes its field manager's name from the name that it was started by.
	args := append(append([]string{"helm", string(step.Action)}, flagsOf(step)...), "--", step.Release)
	if step.Action == "install" || step.Action == "upgrade" {
		// The manifest is read as a file, so that nothing in it is run as a template.
		err := errors.Join(
			h.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}"),
			h.write("chart/manifest", step.Manifest),
			h.write("chart/templates/all.yaml", `{{ .Files.Get "manifest" }}`))
		if err != nil {
			return nil, err
		}
		args = append(args, "./chart")
	} else if step.Revision != 0 {
		args = append(args, fmt.Sprint(step.Revision))
	}
	result, err := h.run(ctx, fmt.Sprint("helm", step.Version), args)
	delete(result, "output")
	return result, err
}

func flagsOf(step fixtures.Step) []string {
	var flags []string
	add := func(name string, value any, set bool) {
		if set {
			flags = append(flags, fmt.Sprintf("--%s=%v", name, value))
		}
	}
	add("server-side", step.ServerSide, step.ServerSide != "")
	add("field-manager", step.Manager, step.Manager != "")
	add("force-conflicts", true, step.ForceConflicts)
	add("force", true, step.Force)
	add("overwrite", false, step.NoOverwrite)
	add("subresource", step.Subresource, step.Subresource != "")
	add("dry-run", step.DryRun, step.DryRun != "")
	add("validate", step.Validate, step.Validate != "")
	add("save-config", true, step.SaveConfig)
	add("applyset", step.ApplySet, step.ApplySet != "")
	add("take-ownership", true, step.TakeOwnership)
	add("namespace", step.Namespace, step.Namespace != "")
	return flags
}

// run gives the keys ok, output and stderr of a step. args starts with the program's own name.
func (h home) run(ctx context.Context, name string, args []string) (object.Map, error) {
	program, err := controlplane.Program(name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, programTimeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, program)
	command.Args, command.Dir, command.Stdout, command.Stderr = args, string(h), &stdout, &stderr
	command.Env = []string{"HOME=" + string(h), "KUBECONFIG=" + filepath.Join(string(h), "kubeconfig"), "KUBECTL_APPLYSET=true"}
	err = command.Run()
	if err != nil && (command.ProcessState == nil || !command.ProcessState.Exited()) {
		return nil, fmt.Errorf("%s did not run to its end: %w", name, errors.Join(err, ctx.Err()))
	}
	return object.Map{"ok": err == nil, "output": lines(stdout.String()), "stderr": lines(cut(stderr.String(), maxStderrBytes))}, nil
}

func lines(text string) []any {
	var list []any
	for line := range strings.Lines(text) {
		list = append(list, strings.TrimSuffix(line, "\n"))
	}
	return list
}

func cut(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "?")
}
