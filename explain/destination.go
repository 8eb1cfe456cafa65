package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/planning"
	"github.com/kubeapply/kubeapply/internal/snapshot"
)

// This file gives a controller its settings, and keeps a plan from the cluster that only holds those.

// useSettings hands a tool the objects that it is set up by. For a controller they may name another
// cluster, and then the plan stops unless the user has said that this is the one.
func useSettings(tool applier, objects []*unstructured.Unstructured, isDestination bool) error {
	tool.useDump(objects)
	controller, syncs := tool.(syncer)
	if !syncs {
		return nil
	}
	if err := controller.usable(); err != nil {
		return err
	}
	if setting := controller.elsewhere(); setting != "" && !isDestination {
		return fmt.Errorf("%s, so it may apply to another cluster than the one that holds it: "+
			"name that cluster's context with --destination-context, or beside --live give a dump of it with --destination-live", setting)
	}
	return nil
}

// useDumps is useSettings for a plan from a dump. home is nil unless the settings are in a dump of their own.
func useDumps(tool applier, live, home []*unstructured.Unstructured) error {
	controller, syncs := tool.(syncer)
	if home == nil || !syncs {
		return useSettings(tool, live, false)
	}
	isSettings := func(obj *unstructured.Unstructured) bool { return controller.isSettings(contentOf(obj).ID()) }
	settings := slices.DeleteFunc(slices.Clone(home), func(obj *unstructured.Unstructured) bool { return !isSettings(obj) })
	// The destination may run a controller of its own.
	if err := useSettings(tool, append(settings, slices.DeleteFunc(slices.Clone(live), isSettings)...), true); err != nil {
		return err
	}
	return needsDestination(controller, "--destination-live")
}

// needsDestination fails if the settings name no other cluster, although the flag gives one.
func needsDestination(tool syncer, flag string) error {
	if tool.elsewhere() != "" {
		return nil
	}
	return fmt.Errorf("%s applies these manifests to the cluster that holds its settings: leave out %s", tool.wording().name, flag)
}

// withoutSettings leaves out of a dump what a controller is only set up by, and does not write. Nothing
// then asks for the definitions or the owners of those objects.
func withoutSettings(tool applier, dump []*unstructured.Unstructured, manifests *manifest.Set) []*unstructured.Unstructured {
	controller, syncs := tool.(syncer)
	if !syncs {
		return dump
	}
	planned := indexed(manifests, "")
	return slices.DeleteFunc(slices.Clone(dump), func(obj *unstructured.Unstructured) bool {
		id := contentOf(obj).ID()
		return controller.isSettings(id) && planned[object.ID{GroupKind: id.GroupKind, Name: id.Name}] == nil && !tool.mayTouch(obj)
	})
}

// readSettings is useSettings for a plan on c, which copies the cluster that read reads.
func readSettings(ctx context.Context, tool syncer, read *snapshot.Snapshot, c *cluster.Cluster, manifests *manifest.Set, options Options) error {
	if saved := read.Added(); len(saved) > 0 {
		return useSettings(tool, saved, true)
	}
	home := planning.Of(&options).Home
	if home == nil {
		objects, err := fetchedSettings(ctx, tool, read, c, manifests)
		return cmp.Or(err, useSettings(tool, objects, false))
	}
	objects, err := fetchedSettings(ctx, tool, home, home.Cluster(cluster.Options{}), manifests)
	if err := cmp.Or(home.Err(), err, useSettings(tool, objects, true)); err != nil {
		return err
	}
	if err := needsDestination(tool, "--destination-context"); err != nil && home != read {
		return err
	}
	read.Add(home.Gaps(), objects...)
	return nil
}

// fetchedSettings is fetched for a controller. The definition of its settings matters only if the manifests have more of that kind.
func fetchedSettings(ctx context.Context, tool syncer, read *snapshot.Snapshot, c *cluster.Cluster, manifests *manifest.Set) ([]*unstructured.Unstructured, error) {
	objects, err := fetched(ctx, tool, c)
	if len(objects) > 0 && !slices.ContainsFunc(manifests.Unstructured(), func(obj *unstructured.Unstructured) bool {
		return contentOf(obj).ID().GroupKind == contentOf(objects[0]).ID().GroupKind // the Kustomization or Application is read first
	}) {
		read.ForgetDefinitionGaps()
	}
	return objects, err
}

// fetched returns the objects that a tool asks for, besides those of its manifests.
func fetched(ctx context.Context, tool applier, c *cluster.Cluster) ([]*unstructured.Unstructured, error) {
	asker, asks := tool.(fetcher)
	if !asks {
		return nil, nil
	}
	noting := &notingClient{Client: c}
	err := asker.fetch(ctx, noting)
	return noting.objects, err
}
