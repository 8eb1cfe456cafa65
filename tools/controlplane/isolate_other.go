//go:build !linux

package controlplane

import "errors"

// Isolate needs Linux.
func Isolate() error { return errors.New("a network namespace needs Linux") }

func isolated() bool { return false }
