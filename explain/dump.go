package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

// This file holds what Plan infers from a dump, and its doubts that the dump fits the manifests.

// afterLastWrite is the plan's clock. It stands still, so that a plan repeats, and is later than
// every write, because the server orders managedFields by time.
func afterLastWrite(live []*unstructured.Unstructured) time.Time {
	latest := time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)
	for _, obj := range live {
		entries, _ := fieldset.RawEntries(contentOf(obj))
		for _, entry := range entries {
			if !entry.Time.Before(latest) {
				latest = entry.Time.Add(time.Second)
			}
		}
	}
	return latest
}

// assumeNamespaces makes the namespaces that the manifests need and that nothing else provides. It
// returns those that the caller did not name.
func assumeNamespaces(ctx context.Context, c *cluster.Cluster, live []*unstructured.Unstructured, manifests *manifest.Set, named string) (assumed []string, err error) {
	provided := map[string]bool{"": true, metav1.NamespaceDefault: true, metav1.NamespaceSystem: true}
	needed := []string{named}
	for _, obj := range live {
		provided[obj.GetNamespace()] = true
	}
	for _, obj := range append(manifests.Unstructured(), live...) {
		if content := contentOf(obj); content.String("apiVersion") == "v1" && content.String("kind") == "Namespace" {
			provided[obj.GetName()] = true
		} else {
			needed = append(needed, content.String("metadata", "namespace"))
		}
	}
	for _, name := range needed {
		if provided[name] {
			continue
		}
		provided[name] = true
		// A name that no namespace can have is left to fail where it is used.
		if inside.Of(c).AssumeNamespace(name) && name != named {
			assumed = append(assumed, name)
		}
	}
	return assumed, ctx.Err()
}

// assumeDestination makes a controller's namespace if the dump has objects in it, so that CreateNamespace=true finds it.
func assumeDestination(c *cluster.Cluster, live []*unstructured.Unstructured, manifests *manifest.Set, tool applier) {
	name := tool.namespace()
	_, syncs := tool.(syncer)
	inIt := func(obj *unstructured.Unstructured) bool { return obj.GetNamespace() == name }
	if syncs && slices.ContainsFunc(live, inIt) && indexed(manifests, "")[contentOf(namespaceNamed(name)).ID()] == nil {
		inside.Of(c).AssumeNamespace(name)
	}
}

func assumedNamespaces(names []string) string {
	return "neither the dump nor the manifests show the namespace " + listed(names) +
		"; the plan takes it to exist, and without it the objects in it are refused"
}

// inAnotherNamespace warns of a dump from the namespace of a kubeconfig's context, which a plan cannot see.
func inAnotherNamespace(live []*unstructured.Unstructured, set *manifest.Set, tool applier) []Unchecked {
	if _, syncs := tool.(syncer); syncs { // its settings say where the objects go
		return nil
	}
	namespace := tool.namespace()
	manifests := map[object.ID]bool{}
	for _, obj := range set.Unstructured() {
		manifests[contentOf(obj).ID()] = true
	}
	var elsewhere *unstructured.Unstructured
	for _, obj := range live {
		unplaced := contentOf(obj).ID()
		unplaced.Namespace = ""
		switch {
		case obj.GetNamespace() == "" || !manifests[unplaced]:
		case obj.GetNamespace() == namespace:
			return nil
		default:
			elsewhere = cmp.Or(elsewhere, obj)
		}
	}
	if elsewhere == nil {
		return nil
	}
	return []Unchecked{{Name: "other-namespace", Reason: fmt.Sprintf("the plan is for the namespace %s, and the dump has %s; if that is the one to change, give --namespace=%s",
		namespace, object.Name(elsewhere.Object), elsewhere.GetNamespace())}}
}

func namespaceNamed(name string) *unstructured.Unstructured {
	return wrap(map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}})
}

// definitionHint says how a plan learns of a custom kind that the cluster may well have.
func definitionHint(err error) string {
	var unknown *openapi.UnknownKindError
	if !errors.As(err, &unknown) || !unknown.Suggestion.Empty() || unknown.Release != "" || !strings.Contains(unknown.GVK.Group, ".") {
		return ""
	}
	return "; if the cluster has the definition, add it to the dump or give it with --crd"
}
