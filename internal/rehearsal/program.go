// Package rehearsal records what a real tool does to a copy of a cluster. Package explain makes a
// report of the record, and the command runs the tool.
package rehearsal

import (
	"context"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
)

// Program is a tool that is run for real.
type Program struct {
	// Command is its name and arguments. They may hold secrets.
	Command []string
	// Namespace is that of its context.
	Namespace string
	// Run serves stage through the interceptor while the tool runs, and returns once no request is
	// under way. Its error says that the tool failed.
	Run func(ctx context.Context, stage *cluster.Cluster, interceptor inside.Interceptor) error
}
