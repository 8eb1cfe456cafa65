package explain

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/display"
	"github.com/kubeapply/kubeapply/internal/fieldset"
	"github.com/kubeapply/kubeapply/internal/object"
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
		if _, err := c.Create(ctx, namespaceNamed(name), metav1.CreateOptions{}); err == nil && name != named {
			assumed = append(assumed, name)
		}
	}
	return assumed, ctx.Err()
}

func namespaceNamed(name string) *unstructured.Unstructured {
	return wrap(map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}})
}

// misfits returns the signs that the dump is not what the plan needs. Each would otherwise end in
// a calm plan that is wrong.
func misfits(live []*unstructured.Unstructured, set *manifest.Set, options Options, report *Report) (warnings []string) {
	for _, text := range []string{
		inAnotherNamespace(live, set, options.namespace()), withoutParent(live, options, report), strayFromRelease(live, set, options),
	} {
		if text != "" {
			warnings = append(warnings, display.Text(text))
		}
	}
	return warnings
}

func identityOf(obj *unstructured.Unstructured, namespace string) identity {
	return identity{obj.GroupVersionKind().GroupKind(), types.NamespacedName{Namespace: namespace, Name: obj.GetName()}}
}

// inAnotherNamespace catches a dump from the namespace of a kubeconfig's context, which a plan cannot see.
func inAnotherNamespace(live []*unstructured.Unstructured, set *manifest.Set, namespace string) string {
	unplaced := map[identity]bool{}
	for _, obj := range set.Unstructured() {
		if obj != nil && obj.GetNamespace() == "" {
			unplaced[identityOf(obj, "")] = true
		}
	}
	var elsewhere *unstructured.Unstructured
	for _, obj := range live {
		switch {
		case obj.GetNamespace() == "" || !unplaced[identityOf(obj, "")]:
		case obj.GetNamespace() == namespace:
			return ""
		default:
			elsewhere = cmp.Or(elsewhere, obj)
		}
	}
	if elsewhere == nil {
		return ""
	}
	return fmt.Sprintf("the plan is for the namespace %s, and the dump has %s; if that is the one to change, give --namespace=%s",
		namespace, object.Name(elsewhere.Object), elsewhere.GetNamespace())
}

// withoutParent catches a dump of an ApplySet that was made from its manifests alone.
func withoutParent(live []*unstructured.Unstructured, options Options, report *Report) string {
	if options.Helm != nil || options.Kubectl.ApplySet == "" || len(report.Objects) == 0 {
		return ""
	}
	parent := report.Objects[0]
	if parent.Outcome != Created || parent.Manager != applySetKubectl {
		return ""
	}
	content, _ := object.ParseJSON(parent.After)
	id := object.AsMap(content).String("metadata", "labels", "applyset.kubernetes.io/id")
	for _, obj := range live {
		if id != "" && contentOf(obj).String("metadata", "labels", "applyset.kubernetes.io/part-of") == id {
			return fmt.Sprintf("the dump has members of the ApplySet and lacks its parent, %s, so the plan misses what is pruned; "+
				"dump the parent and all objects with the label applyset.kubernetes.io/part-of=%s", parent.Ref, id)
		}
	}
	return ""
}

// strayFromRelease catches the manifest of a failed revision, which helm get manifest prints and
// an upgrade does not start from.
func strayFromRelease(live []*unstructured.Unstructured, set *manifest.Set, options Options) string {
	if options.Helm == nil || options.Previous == nil {
		return ""
	}
	known := []manifests{indexed(set, options.namespace()), indexed(options.Previous, options.namespace())}
	var strays []string
	for _, obj := range live {
		// A controller copies the marks to what it makes, as to a Deployment's ReplicaSets.
		metadata, id := contentOf(obj).Map("metadata"), identityOf(obj, obj.GetNamespace())
		if options.Helm.marks(obj) && !metadata.Has("ownerReferences") && !metadata.Has("annotations", "helm.sh/resource-policy") &&
			known[0].objects[id] == nil && known[1].objects[id] == nil {
			strays = append(strays, object.Name(obj.Object))
		}
	}
	if len(strays) == 0 {
		return ""
	}
	return fmt.Sprintf("neither the last manifest nor the new one has %s, which the dump shows in the release; if the newest revision failed, "+
		"Helm starts from the last deployed one and may delete more than is planned: use helm get manifest --revision", listed(strays))
}
