package controlplane

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// outerVariable tells the second run of the program which network namespace the first is in.
const outerVariable = "KUBEAPPLY_OUTER_NETWORK"

// Isolate moves the program to a network namespace that has only a loopback. It does so by running it
// again from the start, and exiting with the code of that run, in which it returns nil.
func Isolate() error {
	if isolated() {
		return raiseLoopback()
	}
	again := exec.Command("/proc/self/exe", os.Args[1:]...)
	again.Stdin, again.Stdout, again.Stderr = os.Stdin, os.Stdout, os.Stderr
	again.Env = append(os.Environ(), outerVariable+"="+networkNamespace())
	again.SysProcAttr = dieWithParent()
	again.SysProcAttr.Cloneflags = syscall.CLONE_NEWNET
	if os.Geteuid() != 0 {
		again.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		again.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		again.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the second run hears it too, and cleans up
	if err := again.Run(); again.ProcessState == nil {
		return fmt.Errorf("making a network namespace: %w", err)
	}
	os.Exit(again.ProcessState.ExitCode())
	return nil
}

func networkNamespace() string {
	name, _ := os.Readlink("/proc/self/ns/net") // without /proc, the second run cannot start either
	return name
}

func isolated() bool {
	outer := os.Getenv(outerVariable)
	return outer != "" && outer != networkNamespace()
}

func raiseLoopback() error {
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request), unix.Close(socket))
}
