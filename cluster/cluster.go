package cluster

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/internal/conditions"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/warning"
	"github.com/kubeapply/kubeapply/internal/wellknown"
	"github.com/kubeapply/kubeapply/openapi"
)

// Options configure a cluster. The zero value is a plain cluster of the default release.
type Options struct {
	// Catalog holds the kinds that are served. Nil means openapi.Builtin().
	Catalog *openapi.Catalog
	// Now is the clock. Nil means time.Now.
	Now func() time.Time
	// NewUID names each new object. Nil derives UIDs from names, so that they repeat between runs.
	NewUID func() types.UID
	// Stock adds what a cluster has out of the box and a bare server lacks: the admission plugins
	// that fill in service accounts, priorities, tolerations, default classes, protection finalizers
	// and node taints, and the controllers that collect garbage, empty a deleted Namespace and make
	// default accounts. Those have finished when a call returns. docs/admission.md and
	// docs/deletion.md describe them.
	Stock bool
	// ReadyWorkloads stands in for controllers and nodes, so that what waits for a workload ends.
	// Before a call returns, Deployments, StatefulSets and DaemonSets are ready, Jobs complete and
	// claims bound. No container runs, so nothing ever fails. docs/apiserver.md describes it.
	ReadyWorkloads bool
	// Mutating hooks run in order, and may change the object.
	Mutating []Hook
	// Validating hooks run in order, after validation. What they change is discarded.
	Validating []Hook

	// webhooks is nil but for a handle from CallingWebhooks, and its forks.
	webhooks inside.WebhookDialer
}

// Cluster stores objects as an API server does. Make one with [New].
//
// It is safe for concurrent use, provided that the functions in its [Options] are. No method
// changes its arguments, and results share no memory with the store.
type Cluster struct {
	door
	options Options
	store   *store
	// listener is zero but on a handle from Telling; see [inside.Cluster].
	listener inside.Listener
	// exchange is nil but on a handle from Exchanging.
	exchange *inside.Exchange
}

// New returns a cluster that holds the namespaces that a server starts with: default, kube-system,
// kube-public and kube-node-lease.
func New(options Options) *Cluster {
	if options.Catalog == nil {
		options.Catalog = openapi.Builtin()
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	options.Mutating = slices.Clone(options.Mutating)
	options.Validating = slices.Clone(options.Validating)

	start := newState(options.Catalog)
	for _, name := range systemNamespaces() {
		start.put(systemNamespace(name, options.Now()), inside.Writer{Verb: inside.Create, Manager: serverManager})
		if options.Stock && len(options.Catalog.Versions(accountKind)) > 0 {
			start.put(systemAccount(name, options.Now()), inside.Writer{Verb: inside.Create, Manager: wellknown.ControllerManager})
		}
	}
	return newCluster(options, &store{state: start})
}

func newCluster(options Options, objects *store) *Cluster {
	c := &Cluster{options: options, store: objects}
	c.door = inside.NewDoor(internals{c})
	return c
}

// Fork returns a cluster that starts with the same objects and options. Neither sees the other's
// later writes. It takes constant time.
func (c *Cluster) Fork() *Cluster {
	if c.ready(context.Background()) != nil {
		return &Cluster{}
	}
	return newCluster(c.options, &store{state: c.store.snapshot(), source: c.store.source})
}

// Catalog returns the kinds that are served now, those of stored CustomResourceDefinitions included.
func (c *Cluster) Catalog(ctx context.Context) (*openapi.Catalog, error) {
	if err := c.ready(ctx); err != nil {
		return nil, err
	}
	return c.store.reader().catalog(), nil
}

// WithWarnings returns a context whose requests report their warnings to handle: what the server
// would send in a Warning header, and what is not modelled. Without it they are dropped.
func WithWarnings(ctx context.Context, handle func(text string)) context.Context {
	return warning.WithHandler(ctx, handle)
}

// ready says why no request can be served, if that is so.
func (c *Cluster) ready(ctx context.Context) error {
	switch {
	case c == nil || c.options.Catalog == nil:
		return badRequest("the cluster was not made by cluster.New")
	case ctx == nil:
		return badRequest("the context is nil")
	default:
		return ctx.Err()
	}
}

// warnOnce gives a warning unless this cluster has already delivered the same text.
func (c *Cluster) warnOnce(ctx context.Context, text string) {
	var isNews bool
	c.store.edit(func(s *state) {
		if s.collectsGaps || warning.Handled(ctx) {
			_, given := s.gaps.ReplaceOrInsert(text)
			isNews = !given && !s.collectsGaps
		}
	})
	if isNews {
		warning.Add(ctx, "%s", text)
	}
}

func timestamp(t time.Time) string { return conditions.Timestamp(t) }
