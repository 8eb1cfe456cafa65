package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// typeModules hold the Go types of the built-in kinds. A release has one version of them all.
var typeModules = []string{"k8s.io/api", "k8s.io/apimachinery", "k8s.io/apiextensions-apiserver", "k8s.io/kube-aggregator"}

// module is a temporary Go module. It lets one run read several releases of the same modules,
// whichever this program was built with.
type module struct{ dir string }

// withModule calls use with a module that requires the type modules at a version, such as v0.34.3.
func withModule(version string, use func(module) error) error {
	dir, err := os.MkdirTemp("", "kubeapply-generate-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	m, text := module{dir}, "module temporary\n\ngo 1.26.0\n"
	for _, path := range typeModules {
		text += fmt.Sprintf("require %s %s\n", path, version)
	}
	if err := m.write("go.mod", text); err != nil {
		return err
	}
	return use(m)
}

func (m module) write(name, text string) error {
	return os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o600)
}

// run runs the go command and returns its output.
func (m module) run(ctx context.Context, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Stderr = m.dir, &stderr
	// openapi-gen allocates much and lives briefly.
	cmd.Env = append(os.Environ(), "GOFLAGS=-mod=mod", "GOWORK=off", "GOGC=300", "GOMEMLIMIT=1500MiB")
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return out, nil
}
