package remote

import (
	"context"
	"errors"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/explain"
	"github.com/kubeapply/kubeapply/internal/planning"
)

// Plan is [explain.Plan] for the cluster of a client. It reads each thing that the tool or the
// server would look at, and never writes: its transport refuses every method but GET.
//
// What the cluster does not have is absent. What the user may not read is in [explain.Report.Unchecked],
// with the missing right. If that is an object of the plan, it is an error, as is any request that
// fails for another reason.
//
// The cluster has its own catalog, so options.Catalog must be nil. options.CRDs can stand in for
// definitions that the user may not read.
func Plan(ctx context.Context, client *Client, manifests *manifest.Set, options explain.Options) (*explain.Report, error) {
	if options.Catalog != nil {
		return nil, errors.New("the option Catalog is for a dump: a real cluster has its own")
	}
	read, err := client.discover(ctx)
	if err != nil {
		return nil, err
	}
	planning.Of(&options).Snapshot = read
	return explain.Plan(ctx, nil, manifests, options)
}
