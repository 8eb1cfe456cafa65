// Package remotetest tests what reads a real cluster: package remote, and the built command. The tests
// share one stock server with RBAC, so each keeps to a namespace and to names of its own.
package remotetest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/kubeapply/kubeapply/tools/controlplane"
)

// lab is what the tests of one run share.
type lab struct {
	plane   *controlplane.ControlPlane
	scratch string
}

var (
	started lab
	shared  = sync.OnceValue(func() error { return started.start(context.Background()) })
)

// Main is the TestMain of a package that uses this one. It stops the server, if a test has started it.
func Main(m *testing.M) {
	defer func() {
		if started.plane != nil {
			_ = started.plane.Stop() // only files in the temporary folder can be left
		}
		os.RemoveAll(started.scratch)
	}()
	m.Run()
}

// theLab skips the test where there is no real server.
func theLab(t testing.TB) *lab {
	t.Helper()
	if os.Getenv(controlplane.AssetsVariable) == "" {
		t.Skipf("needs a real server: set %s", controlplane.AssetsVariable)
	}
	if err := shared(); err != nil {
		t.Fatal(err)
	}
	return &started
}

func (l *lab) start(ctx context.Context) (err error) {
	if l.scratch, err = os.MkdirTemp("", "kubeapply-remotetest-"); err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, "go", "-C", InRepository("."), "build", "-o", l.scratch, "./cmd/kubeapply").CombinedOutput(); err != nil {
		return fmt.Errorf("building kubeapply: %w\n%s", err, output)
	}
	l.plane, err = controlplane.StartStock(ctx, "--authorization-mode=RBAC")
	return err
}

// InRepository returns the path of a file of the main module.
func InRepository(name string) string {
	folder, _ := os.Getwd() // a test runs in its package's folder
	for filepath.Base(folder) != "tools" && filepath.Dir(folder) != folder {
		folder = filepath.Dir(folder)
	}
	return filepath.Join(filepath.Dir(folder), name)
}

// Program returns the path of the built kubeapply, or of a real tool such as kubectl or helm4.
func Program(t testing.TB, name string) string {
	t.Helper()
	if l := theLab(t); name == "kubeapply" {
		return filepath.Join(l.scratch, name)
	}
	path, err := controlplane.Program(name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}
