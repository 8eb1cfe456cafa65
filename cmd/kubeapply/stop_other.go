//go:build !unix

package main

import (
	"os"
	"os/exec"
)

// setApart returns a function that signals a child. The console sends Ctrl-C to all that it starts.
func setApart(child *exec.Cmd) (send func(os.Signal)) {
	return func(signal os.Signal) { _ = child.Process.Signal(signal) } // it may just have ended
}
