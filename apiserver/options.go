package apiserver

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/seed"
	"github.com/kubeapply/kubeapply/openapi"
)

// Options configure a server. The zero value is a bare server of the default release, as envtest's is.
type Options struct {
	// CRDPaths are files and folders whose CustomResourceDefinitions are created before the server
	// starts. Other documents in them are passed over, and so are the folders inside a folder.
	CRDPaths []string
	// DumpPaths are files and folders whose objects are stored as they are; see [cluster.Cluster.Load].
	DumpPaths []string
	// Release is one of [openapi.Releases], as in "1.33". Empty means that of [openapi.Builtin].
	Release string
	// Stock adds garbage collection, the deletion of Namespaces and the admission plugins that a
	// cluster has out of the box; see [cluster.Options].
	Stock bool
	// ReadyWorkloads makes Deployments, StatefulSets and DaemonSets ready, completes Jobs and binds
	// claims as soon as they are written; see [cluster.Options].
	ReadyWorkloads bool
	// CallWebhooks calls the mutating and validating admission webhooks whose URL is on loopback, as
	// those of envtest's WebhookInstallOptions are. No other address is ever dialled. A write that
	// matches a webhook that is not called gets a warning.
	CallWebhooks bool
	// Cluster is served in place of a new one, for a test that needs its own hooks or clock. What
	// CRDPaths and DumpPaths hold is added to it. What a new server makes for itself, such as the Service
	// kubernetes, is not. Release, Stock and ReadyWorkloads must then be zero.
	Cluster *cluster.Cluster
}

// cluster returns the cluster to serve, with what it starts with.
func (o Options) cluster(ctx context.Context) (*cluster.Cluster, error) {
	c, err := o.emptyCluster(ctx)
	if err != nil {
		return nil, err
	}
	var dump, definitions *manifest.Set
	if len(o.DumpPaths) > 0 {
		if dump, err = manifest.ReadPaths(o.DumpPaths, manifest.Options{Dump: true, Compact: true}); err == nil {
			err = dump.Err()
		}
		if err != nil {
			return nil, fmt.Errorf("DumpPaths: %w", err)
		}
	}
	if len(o.CRDPaths) > 0 {
		if definitions, err = manifest.ReadPaths(o.CRDPaths, seed.Reading()); err != nil {
			return nil, fmt.Errorf("CRDPaths: %w", err)
		}
	}
	if o.CallWebhooks {
		c = inside.Of(c).CallingWebhooks(loopbackDialer{new(net.Dialer).DialContext})
	}
	return c, seed.Fill(ctx, c, dump, definitions)
}

func (o Options) emptyCluster(ctx context.Context) (*cluster.Cluster, error) {
	if o.Cluster != nil {
		if o.Release != "" || o.Stock || o.ReadyWorkloads {
			return nil, errors.New("with a Cluster, give Release, Stock and ReadyWorkloads to cluster.New")
		}
		_, err := o.Cluster.Catalog(ctx)
		return o.Cluster, err
	}
	options := cluster.Options{Stock: o.Stock, ReadyWorkloads: o.ReadyWorkloads}
	if o.Release != "" {
		var err error
		if options.Catalog, err = openapi.Release(o.Release); err != nil {
			return nil, err
		}
	}
	c := cluster.New(options)
	return c, seed.System(ctx, c)
}
