//go:build unix

package main

import (
	"os"
	"os/exec"
	"syscall"
)

// setApart returns a function that signals a child and all that it starts. On a terminal the child
// stays in our process group, where it can ask for a password and Ctrl-C reaches all of it.
func setApart(child *exec.Cmd) (send func(os.Signal)) {
	if terminal, err := os.Open("/dev/tty"); err == nil {
		_ = terminal.Close()
		return func(signal os.Signal) { _ = child.Process.Signal(signal) } // it may just have ended
	}
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return func(signal os.Signal) {
		number, _ := signal.(syscall.Signal)
		_ = syscall.Kill(-child.Process.Pid, number)
	}
}
