package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"

	"github.com/spf13/cobra"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // the one auth-provider that kubectl still has
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeapply/kubeapply/internal/fetch"
	"github.com/kubeapply/kubeapply/internal/snapshot"
)

// connectionFlags choose a cluster, as kubectl's do.
type connectionFlags struct{ kubeconfig, context string }

func (f *connectionFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig `file` (default: $KUBECONFIG, or ~/.kube/config)")
	flags.StringVar(&f.context, "context", "", "the `name` of the kubeconfig's context (default: its current one)")
}

// given reports whether the user has named a cluster.
func (f *connectionFlags) given() bool { return f.kubeconfig != "" || f.context != "" }

// validate keeps an unset variable, as in --context "$CLUSTER", from choosing the current cluster.
func (f *connectionFlags) validate(command *cobra.Command) error {
	for _, name := range []string{"kubeconfig", "context"} {
		if flag := command.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty; leave it out for the usual one", name)
		}
	}
	return nil
}

// connection is a context of a kubeconfig.
type connection struct {
	config *rest.Config
	// context is empty in a Pod that has no kubeconfig.
	context, namespace string
	// flags chose it, from file.
	flags connectionFlags
	file  *clientcmdapi.Config
}

// load reads the kubeconfig, and makes no request.
func (f *connectionFlags) load() (connection, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = f.kubeconfig, nil
	return f.choose(clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context}))
}

// sibling returns another context. It does not read the kubeconfig again, since that may be a pipe.
func (c connection) sibling(context string) (connection, error) {
	flags := connectionFlags{kubeconfig: c.flags.kubeconfig, context: context}
	return flags.choose(clientcmd.NewNonInteractiveClientConfig(*c.file, context, &clientcmd.ConfigOverrides{}, nil))
}

func (f *connectionFlags) choose(loader clientcmd.ClientConfig) (connection, error) {
	file, err := loader.RawConfig()
	if err != nil {
		return connection{}, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	c := connection{context: f.context, flags: *f, file: &file}
	if c.context == "" {
		c.context = file.CurrentContext
	}
	// In a Pod, client-go takes the Pod's own cluster for any kubeconfig that leads nowhere.
	named := f.kubeconfig != "" || os.Getenv(clientcmd.RecommendedConfigPathEnvVar) != "" || len(file.Contexts) > 0
	switch chosen := file.Contexts[c.context]; {
	case c.context == "" && named:
		return c, errNoCluster
	case c.context == "":
	case chosen == nil:
		return c, fmt.Errorf("the kubeconfig has no context %q; it has %q", c.context, slices.Sorted(maps.Keys(file.Contexts)))
	case file.Clusters[chosen.Cluster] == nil || file.Clusters[chosen.Cluster].Server == "":
		return c, fmt.Errorf("the kubeconfig has no server for the cluster %q of the context %q", chosen.Cluster, c.context)
	}
	if c.config, err = loader.ClientConfig(); err == nil {
		c.namespace, _, err = loader.Namespace()
	}
	switch {
	case clientcmd.IsEmptyConfig(err):
		return c, errNoCluster
	case err != nil:
		return c, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return c, nil
}

var errNoCluster = errors.New("no kubeconfig has a current context: name a file with --kubeconfig or KUBECONFIG, or a context with --context")

// open starts to read the cluster. The snapshot reads on for as long as ctx lasts. shown may be nil.
func (c connection) open(ctx context.Context, shown *progress) (*snapshot.Snapshot, error) {
	config := rest.CopyConfig(c.config)
	if shown != nil {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return countingTransport{next, shown} })
	}
	reader, err := fetch.New(config)
	if err != nil {
		return nil, err
	}
	read, err := reader.Snapshot(ctx, c.namespace)
	if err == nil && c.flags.given() {
		read.ChosenBy(lasting(c.flags.kubeconfig), c.context)
	}
	return read, err
}

// lasting returns the path of a file that a later command can read too, and "" for a pipe.
func lasting(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return path
}

type countingTransport struct {
	next  http.RoundTripper
	shown *progress
}

func (t countingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	t.shown.requested()
	return t.next.RoundTrip(request)
}
