package main

import (
	"fmt"
	"os"
	"os/exec"
	"time"
)

// stopGrace is how long a tool may take to end by itself after a signal.
const stopGrace = 2 * time.Second

// runUntilSignal runs a program and returns its exit code. A signal ends it and what it has
// started, and the error is then the exit code that tells of the signal.
func runUntilSignal(child *exec.Cmd, signals <-chan os.Signal) (exitCode, error) {
	send := setApart(child)
	child.WaitDelay = stopGrace
	if err := child.Start(); err != nil {
		return 0, fmt.Errorf("starting the tool: %w", err)
	}
	ended := make(chan struct{})
	go func() {
		_ = child.Wait() // the state tells how it ended
		close(ended)
	}()
	var caught os.Signal
	select {
	case caught = <-signals:
	case <-ended:
		select {
		case caught = <-signals: // a terminal sends Ctrl-C to both
		default:
			return exitCodeOf(child.ProcessState), nil
		}
	}
	send(caught)
	select {
	case <-ended:
	case <-signals:
	case <-time.After(stopGrace):
	}
	send(os.Kill)
	<-ended
	return 0, endedBy(caught)
}
