package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"
)

// exitBySignal plus a signal's number is how a shell reports a program that the signal ended.
const exitBySignal = 128

// catchSignals keeps the signals that would end this program from doing so, until release.
func catchSignals() (signals <-chan os.Signal, release func()) {
	caught := make(chan os.Signal, 4)
	signal.Notify(caught, os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(caught, syscall.SIGHUP)
	}
	return caught, func() { signal.Stop(caught) }
}

// environmentFor returns this program's environment, changed so that a client finds no other cluster
// than that of the kubeconfig. scratch is a folder that goes when the server does.
func environmentFor(kubeconfig, scratch string) []string {
	kept := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return leadsElsewhere(name)
	})
	// kubectl caches discovery by port, and a later server with other kinds may get the same one.
	return append(kept, "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+filepath.Join(scratch, "cache"))
}

// leadsElsewhere reports whether a variable overrides a kubeconfig, or stands in for one: those of
// Helm, of a Pod's own service account, of Terraform's providers and of Ansible.
func leadsElsewhere(variable string) bool {
	prefixes := []string{"HELM_KUBE", "KUBERNETES_SERVICE_", "KUBERNETES_PORT", "KUBERNETES_MASTER", "KUBE_HOST", "KUBE_CONFIG_PATH", "K8S_AUTH_"}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}

// runChild runs a program, passes the signals on to it, and returns its exit code.
func runChild(child *exec.Cmd, signals <-chan os.Signal) (exitCode, error) {
	if err := child.Start(); err != nil {
		return 0, fmt.Errorf("starting the command: %w", err)
	}
	ended := make(chan error, 1)
	go func() { ended <- child.Wait() }()
	for {
		select {
		case caught := <-signals:
			// A terminal sends Ctrl-C to the child too, and many programs take a second one as "stop at once".
			if caught != os.Interrupt || !term.IsTerminal(int(os.Stdin.Fd())) {
				_ = child.Process.Signal(caught) // it may just have ended
			}
		case err := <-ended:
			var failed *exec.ExitError
			if !errors.As(err, &failed) {
				return 0, err
			}
			return exitCodeOf(failed.ProcessState), nil
		}
	}
}

func exitCodeOf(state *os.ProcessState) exitCode {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return endedBy(status.Signal())
	}
	return exitCode(state.ExitCode())
}
