package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/term"
)

// exitBySignal plus a signal's number is how a shell reports a program that the signal ended.
const exitBySignal = 128

// catchSignals keeps the signals that would end this program from doing so, until release.
func catchSignals() (signals <-chan os.Signal, release func()) {
	caught := make(chan os.Signal, 4)
	signal.Notify(caught, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	return caught, func() { signal.Stop(caught) }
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
			if status, ok := failed.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return exitCode(exitBySignal + int(status.Signal())), nil
			}
			return exitCode(failed.ExitCode()), nil
		}
	}
}
