package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/planning"
	"github.com/kubeapply/kubeapply/internal/snapshot"
	"github.com/kubeapply/kubeapply/openapi"
)

// Options say how the manifests are applied, and how much is explained. The zero value is a plain
// kubectl apply, with remedies.
type Options struct {
	// Kubectl holds the flags of kubectl apply. No other tool reads them.
	Kubectl applyset.Options
	// Helm, if set, has Helm apply the manifests instead.
	Helm *Helm
	// Flux, if set, has a Kustomization apply them instead.
	Flux *Flux
	// ArgoCD, if set, has an Application sync them instead. At most one of these three may be set.
	ArgoCD *ArgoCD
	// Previous is what the applier applied last time. It is used for the objects of which neither
	// last-applied nor Helm's release tells that. Of two with one name, the later counts.
	Previous *manifest.Set

	// Catalog holds the cluster's kinds, and CRDs define more. Definitions in the dump count too.
	// Nil means openapi.Builtin(). Both are for [Plan] only: a cluster has its own.
	Catalog *openapi.Catalog
	CRDs    []*unstructured.Unstructured
	// Mutating and Validating stand in for the cluster's webhooks, as in [cluster.Options]. They are
	// for Plan only, too. Hooks also see the replays that explain a write, and with any of them the
	// plan takes one object at a time.
	Mutating, Validating []cluster.Hook

	// SkipRemedies saves the replays that remedies need.
	SkipRemedies bool
	// SkipObjects leaves whole objects and patches out of the report. Only JSON and a diff show them.
	SkipObjects bool
	// ShowSecrets leaves a Secret's values unmasked.
	ShowSecrets bool
	// Progress, if set, is called after each object, by one goroutine at a time.
	Progress func(done, total int)

	door //nolint:unused // package planning reaches it through its method
}

// door is embedded under this name so that Options get no exported field.
type door = planning.Door //nolint:unused // see Options

// Plan explains what applying manifests would do to a cluster that holds the live objects, which
// come from kubectl get -o yaml --show-managed-fields. An object that they lack does not exist.
// A namespace that they lack does, since few dumps have those, unless the manifests create it.
// Nil stands for a cluster that is known to be empty. An empty list is a dump that may have failed,
// and is [Unchecked].
//
// The cluster is a stock one; see [cluster.Options]. What an object needs there and the live objects
// lack, such as its ServiceAccount or its owner, is taken to exist, unless the plan deletes it.
// A ResourceQuota gets back what the plan deletes, as from its controller.
//
// The objects of a file from plan --save-live also say what was absent, what could not be read, and
// which kinds were served. Then nothing is assumed, and options.Catalog is not used.
//
// A refusal is part of the report. The error is for options that cannot be used, for a live object
// that cannot be used and that the plan is about, and for a context that ends.
func Plan(ctx context.Context, live []*unstructured.Unstructured, manifests *manifest.Set, options Options) (*Report, error) {
	read, _, err := snapshot.Saved(live)
	if err != nil {
		return nil, err
	}
	hidden := planning.Of(&options)
	if hidden.Snapshot = cmp.Or(hidden.Snapshot, read); hidden.Snapshot != nil {
		return planOnSnapshot(ctx, hidden.Snapshot, manifests, options)
	}
	tool, err := newApplier(ctx, manifests, options)
	if err != nil {
		return nil, err
	}
	catalog := options.Catalog
	if len(options.CRDs) > 0 {
		if catalog, err = catalog.WithCRDs(options.CRDs...); err != nil {
			return nil, fmt.Errorf("reading the CRDs: %w", err)
		}
	}
	dump := live
	if err := useDumps(tool, dump, hidden.HomeDump); err != nil {
		return nil, err
	}
	live = withoutSettings(tool, dump, manifests)
	now := afterLastWrite(live)
	c := cluster.New(cluster.Options{
		Catalog: catalog, Stock: true, Mutating: options.Mutating, Validating: options.Validating,
		Now: func() time.Time { return now },
	})
	inside.Of(c).ForgetDefaultAccounts()
	var warnings []string
	// The cluster changes nothing that it stores, and ends with this call, so it needs no copy of the dump.
	loading := cluster.WithWarnings(ctx, func(text string) { warnings = append(warnings, text) })
	odd, err := inside.Of(c).LoadBorrowed(loading, live...)
	if err != nil {
		return nil, err
	}
	live = withoutOdd(live, odd)
	inside.Of(c).CreditQuotas()
	assumed, err := assumeNamespaces(ctx, c, live, sentBy(tool, manifests), tool.namespace())
	if err != nil {
		return nil, err
	}
	assumeDestination(c, live, manifests, tool)
	report, err := plan(ctx, c, tool, options, runtime.GOMAXPROCS(0), fromDump)
	if err != nil {
		return nil, err
	}
	secrets := secretsIn(dump, manifests, tool, options)
	options.Catalog = catalog
	if err := report.weighOdd(odd, live, manifests, tool, options); err != nil {
		return nil, secrets.Error(err)
	}
	if len(assumed) > 0 {
		warnings = append(warnings, assumedNamespaces(assumed))
	}
	report.addDoubts(inAnotherNamespace(live, manifests, tool))
	if dump != nil && len(dump) == 0 {
		report.Unchecked = append(report.Unchecked, Unchecked{Name: "empty-dump", Reason: "the dump is empty, so every object is taken to be new; " +
			"that is right for a first install, and wrong if the command that made the dump failed"})
	}
	report.Warnings, report.Unchecked = slices.Concat(warnings, report.Warnings), groupUnchecked(report.Unchecked)
	report.conceal(secrets)
	return report, nil
}

// PlanOn is [Plan] for a cluster, with its hooks and its clock. It works on a fork, so neither the
// cluster nor a Helm release is changed. It takes one object at a time, where Plan uses every core.
func PlanOn(ctx context.Context, c *cluster.Cluster, manifests *manifest.Set, options Options) (*Report, error) {
	tool, err := newApplier(ctx, manifests, options)
	if err != nil {
		return nil, err
	}
	if options.Catalog != nil || len(options.CRDs)+len(options.Mutating)+len(options.Validating) > 0 {
		return nil, errors.New("the options Catalog, CRDs, Mutating and Validating are for Plan: give them to the cluster")
	}
	if controller, syncs := tool.(syncer); syncs {
		settings, err := fetched(ctx, controller, c)
		if err = cmp.Or(err, useSettings(tool, settings, false)); err != nil {
			return nil, err
		}
	}
	report, err := plan(ctx, c, tool, options, 1, fromCluster)
	if err == nil {
		report.conceal(secretsIn(secretsAndPolicies(ctx, c), manifests, tool, options))
	}
	return report, err
}

func wrap(content map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: content}
}

func contentOf(obj *unstructured.Unstructured) object.Map {
	if obj == nil {
		return nil
	}
	return obj.Object
}
