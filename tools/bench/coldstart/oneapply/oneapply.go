//go:build unix

// Package oneapply is what the two cold-start programs share: all but the apply.
package oneapply

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/object"
)

// Main applies the Deployment on standard input, and prints the stored image and the peak memory in bytes.
func Main(apply func(*unstructured.Unstructured) (*unstructured.Unstructured, error)) {
	if err := run(apply); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(apply func(*unstructured.Unstructured) (*unstructured.Unstructured, error)) error {
	data, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	manifest := &unstructured.Unstructured{}
	if err := manifest.UnmarshalJSON(data); err != nil {
		return err
	}
	stored, err := apply(manifest)
	if err != nil {
		return err
	}
	for _, container := range object.Map(stored.Object).Maps("spec", "template", "spec", "containers") {
		fmt.Println(container.String("image"), Peak())
	}
	return nil
}

// Peak returns the most resident memory that this process has had, in bytes.
func Peak() int64 {
	// On Linux, rusage would count the peak of the process that started this one.
	status, _ := os.ReadFile("/proc/self/status")
	if _, after, found := strings.Cut(string(status), "VmHWM:"); found {
		var kibibytes int64
		if _, err := fmt.Sscan(after, &kibibytes); err == nil {
			return kibibytes << 10
		}
	}
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
	if runtime.GOOS == "darwin" {
		return usage.Maxrss
	}
	return usage.Maxrss << 10
}
