package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	standardInput = "-"
	stdinName     = "STDIN"
)

// input reads the files that a command's flags name.
type input struct {
	command   *cobra.Command
	stdinUsed bool
}

func (in *input) stdin() (io.Reader, error) {
	if in.stdinUsed {
		return nil, errors.New("standard input (-) can be read only once")
	}
	in.stdinUsed = true
	return in.command.InOrStdin(), nil
}

// set reads files, folders and standard input into one set, in the order given.
func (in *input) set(names []string, options manifest.Options) (*manifest.Set, error) {
	for _, name := range names {
		if strings.HasPrefix(name, "https://") || strings.HasPrefix(name, "http://") {
			return nil, fmt.Errorf("%s is a URL, and kubeapply reads only files: download it, or pipe it in with -f -", name)
		}
	}
	options.Compact = true
	at := slices.Index(names, standardInput)
	switch {
	case len(names) == 0:
		return &manifest.Set{}, nil
	case at < 0:
		return manifest.ReadPaths(names, options)
	case len(names) == 1:
		stdin, err := in.stdin()
		if err != nil {
			return nil, err
		}
		return manifest.Read(stdinName, stdin, options)
	}
	all := &manifest.Set{}
	for _, part := range [][]string{names[:at], names[at : at+1], names[at+1:]} {
		set, err := in.set(part, options)
		if err != nil {
			return nil, err
		}
		all.Objects = append(all.Objects, set.Objects...)
		all.CRDs = append(all.CRDs, set.CRDs...)
		all.Warnings = append(all.Warnings, set.Warnings...)
		all.Errors = append(all.Errors, set.Errors...)
	}
	return all, nil
}

// whole is set for files that describe the cluster. An answer from a part of them would be wrong.
func (in *input) whole(flag string, names []string, options manifest.Options) (*manifest.Set, error) {
	set, err := in.set(names, options)
	if err == nil {
		err = set.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if !options.Helm {
		dropRepeats(set)
	}
	for _, warning := range set.Warnings {
		warn(in.command, warning.String())
	}
	return set, nil
}

// dropRepeats takes out the later of two equal objects, with the warning about it. kubectl get
// prints an object once for each file or selector that names it.
func dropRepeats(set *manifest.Set) {
	seen, repeats := map[types.UID]map[string]any{}, map[manifest.Position]bool{}
	set.Objects = slices.DeleteFunc(set.Objects, func(obj manifest.Object) bool {
		uid := obj.GetUID()
		repeated := uid != "" && object.Equal(seen[uid], obj.Object)
		if seen[uid] = obj.Object; repeated {
			repeats[obj.Position] = true
		}
		return repeated
	})
	set.Warnings = slices.DeleteFunc(set.Warnings, func(warning manifest.Warning) bool { return repeats[warning.Position] })
}

// stdinFS has standard input under stdinName, beside the files of the working directory.
type stdinFS struct{ io.Reader }

func (s stdinFS) Open(name string) (fs.File, error) {
	if name == stdinName {
		return s, nil
	}
	return os.OpenInRoot(".", name)
}

func (stdinFS) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }
func (stdinFS) Close() error               { return nil }
