package explain

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/kubeapply/kubeapply/applyset/argocd"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/object"
)

// This file says what a plan for Argo CD may miss.

const skipReconcile = "argocd.argoproj.io/skip-reconcile"

func (a *argoApplier) doubts() (doubts []Unchecked) {
	add := func(applies bool, name, reason string) {
		if applies {
			doubts = append(doubts, Unchecked{Name: name, Reason: reason})
		}
	}
	for _, name := range a.report.Unmodelled {
		add(true, name, name+" is set in the Application's sync options or in argocd-cm, and the plan goes without it: it is misspelled, or not modelled")
	}
	add(a.succeeded && a.report.Status == argocd.OutOfSync, "", "the sync succeeds, and the Application is still OutOfSync, because of "+listed(a.outOfSync()))
	if err := a.report.Uncomparable; err != nil {
		add(true, "", "after the sync, Argo CD can no longer compare the Application, and syncs nothing until that is mended: "+display.Error(err))
	}
	application := a.settings.application
	if application == nil {
		return doubts
	}
	add(application.Has("metadata", "deletionTimestamp"), beingDeleted, "the Application is being deleted, so Argo CD syncs none of this, and may delete all of its objects")
	skipped, _ := strconv.ParseBool(application.String("metadata", "annotations", skipReconcile))
	add(skipped, "", "the Application has the annotation "+skipReconcile+", so none of this happens until that is removed")
	for _, name := range settingsOfSources(application) {
		add(true, name, fmt.Sprintf("the Application has %s, which changes the manifests and is not run; accept this if they were rendered with it", name))
	}
	add(application.Has("spec", "syncPolicy", "managedNamespaceMetadata"), "spec.syncPolicy.managedNamespaceMetadata",
		"the labels and annotations of spec.syncPolicy.managedNamespaceMetadata are not put on the namespace")
	add(!a.settings.hasConfigMap, argoConfigMap, fmt.Sprintf("the ConfigMap %s/%s was not read, so the plan takes the defaults of its tracking and ignore settings: "+
		"tracking by annotation, and no further ignoreDifferences", a.settings.home, argoConfigMap))
	add(!application.Has("status", "resources") && !slices.Contains([]string{"Synced", "OutOfSync"}, application.String("status", "sync", "status")), "no-inventory",
		"the Application has no status.resources, so the plan may miss what is pruned; take it from the cluster, once Argo CD has compared it")
	return append(doubts, a.settings.inventory.doubts(a.Options.Prune, len(a.manifests.Objects)+len(a.manifests.Errors))...)
}

func (a *argoApplier) outOfSync() (names []string) {
	for _, d := range a.report.OutOfSync {
		names = append(names, refAt(d.GVK, d.Key).String())
	}
	return slices.Compact(names)
}

// settingsOfSources names the fields of an Application with which Argo CD changes what its sources hold.
func settingsOfSources(application object.Map) (names []string) {
	spec := application.Map("spec")
	prefix, sources := "spec.source.", []object.Map{spec.Map("source")}
	if len(spec.List("sources")) > 0 {
		prefix, sources = "spec.sources.", spec.Maps("sources")
	}
	if len(sources) > 1 {
		names = append(names, "spec.sources")
	}
	if spec.Has("sourceHydrator") {
		names = append(names, "spec.sourceHydrator")
	}
	// A plugin may have chosen itself, by the files that it found.
	if application.String("status", "sourceType") == "Plugin" || slices.Contains(application.Strings("status", "sourceTypes"), "Plugin") ||
		slices.ContainsFunc(sources, func(source object.Map) bool { return source.Map("plugin") != nil }) {
		names = append(names, prefix+"plugin")
	}
	for _, source := range sources {
		for _, tool := range []string{"helm", "kustomize", "directory"} {
			for key, value := range maps.All(source.Map(tool)) {
				if key != "recurse" && key != "passCredentials" && !isBlank(value) {
					names = append(names, prefix+tool+"."+key)
				}
			}
		}
	}
	return union(names, nil)
}

// isBlank holds for a zero, and for a map of nothing else, as Argo CD writes an unused directory.jsonnet.
func isBlank(value any) bool {
	for _, entry := range object.AsMap(value) {
		if !isBlank(entry) {
			return false
		}
	}
	return object.AsMap(value) != nil || object.IsZero(value)
}
