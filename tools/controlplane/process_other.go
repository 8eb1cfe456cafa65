//go:build !linux

package controlplane

import "syscall"

// dieWithParent needs Linux.
func dieWithParent() *syscall.SysProcAttr { return nil }
