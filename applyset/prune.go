package applyset

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeapply/kubeapply/applyset/internal/advice"
	"github.com/kubeapply/kubeapply/applyset/manifest"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

const namespaceTerminating metav1.CauseType = "NamespaceTerminating"

// applyAndPrune widens the parent's scope before the first write and narrows it after the last
// deletion, so that no member is lost track of when a run ends in between.
func (r *run) applyAndPrune(ctx context.Context, set *manifest.Set) error {
	aboutParent := func(err error) error { return fmt.Errorf("the ApplySet parent %q: %w", r.ApplySet, err) }
	p, err := r.resolveParent(ctx)
	if err != nil {
		return aboutParent(err)
	}
	ctx = advice.Collect(ctx, manifest.Position{}, &unstructured.Unstructured{Object: emptyObject(p.kind.GroupVersionKind(), p.key)}, &r.warnings)
	r.prepare(set)
	wanted, labelled := r.labelMembers(p.id())
	recorded, err := r.readParent(ctx, &p)
	if err != nil {
		return aboutParent(err)
	}
	if !labelled {
		r.tasks = slices.DeleteFunc(r.tasks, func(t *task) bool { return t.Action == "" })
		wanted = newScope()
	}
	if r.DependenciesFirst {
		if err := r.writeEach(ctx, func(t *task) bool { return wellknown.IsNamespace(t.GVK.GroupKind()) && t.Key.Name == p.key.Namespace }); err != nil {
			return err
		}
	}
	if err := r.writeParent(ctx, p, recorded.union(wanted)); err != nil {
		return aboutParent(err)
	}
	if err := r.writeAll(ctx); err != nil || r.failed() || len(set.Errors) > 0 {
		return err
	}
	if err := r.prune(ctx, p.id(), recorded); err != nil {
		return err
	}
	homeIsPruned := slices.ContainsFunc(r.pruned, func(member Result) bool {
		return wellknown.IsNamespace(member.GVK.GroupKind()) && member.Key.Name == p.key.Namespace
	})
	err = r.writeParent(ctx, p, wanted)
	if wentAlong := homeIsPruned && (apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, namespaceTerminating)); err != nil && !wentAlong {
		return aboutParent(err)
	}
	return nil
}

// labelMembers labels each object as a member, and returns their scope. It fails an object that
// comes with the label, and then reports false.
func (r *run) labelMembers(id string) (wanted scope, labelled bool) {
	wanted, labelled = newScope(), true
	for _, t := range r.tasks {
		if t.Action != "" {
			continue
		}
		labels := object.Map(t.Sent.Object).Detach("metadata", "labels")
		if _, found := labels[wellknown.ApplySetPartOfLabel]; found {
			r.fail(t, advice.BadField(".metadata.labels."+wellknown.ApplySetPartOfLabel, "is for kubectl to set, and it applies nothing while a manifest has it: remove this label"))
			labelled = false
			continue
		}
		for key, value := range labels {
			if value == nil {
				labels[key] = "" // kubectl reads them into a map of strings
			}
		}
		labels[wellknown.ApplySetPartOfLabel] = id
		wanted.kinds.Insert(t.GVK.GroupKind().String())
		if t.Key.Namespace != "" {
			wanted.namespaces.Insert(t.Key.Namespace)
		}
	}
	return wanted, labelled
}

func (r *run) prune(ctx context.Context, id string, recorded scope) error {
	members, err := r.listMembers(ctx, id, recorded)
	if err != nil {
		return err
	}
	return r.removeUnapplied(ctx, members)
}

func (r *run) removeUnapplied(ctx context.Context, members []*unstructured.Unstructured) error {
	applied := sets.New[object.ID]()
	for _, t := range r.tasks {
		applied.Insert(object.NewID(t.GVK.GroupKind(), t.Key).Stored()) // kubectl goes by UID, which a dump may lack
	}
	for _, member := range members {
		if applied.Has(object.Map(member.Object).ID().Stored()) {
			continue
		}
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("stopped while pruning: %w", err)
		}
		result := r.remove(ctx, member)
		if r.pruned = append(r.pruned, result); result.Err != nil {
			return result.Err
		}
	}
	return nil
}

func (r *run) listMembers(ctx context.Context, id string, recorded scope) (members []*unstructured.Unstructured, err error) {
	for _, name := range sets.List(recorded.kinds) {
		kind, err := r.preferred(name)
		if err != nil {
			return nil, err
		}
		namespaces := []string{""}
		if kind.Namespaced() {
			namespaces = sets.List(recorded.namespaces)
			if recorded.namespaces.Has("") {
				return nil, fmt.Errorf("the parent's annotation %s has an empty entry: remove the stray comma", namespacesAnnotation)
			}
		}
		for _, namespace := range namespaces {
			found, err := r.client.List(ctx, kind.GroupVersionKind(), namespace, metav1.ListOptions{LabelSelector: wellknown.ApplySetPartOfLabel + "=" + id})
			if err != nil {
				return nil, fmt.Errorf("listing the members of kind %s to prune: %w", name, err)
			}
			members = append(members, found...)
		}
	}
	return members, nil
}

func (r *run) remove(ctx context.Context, member *unstructured.Unstructured) Result {
	result := Result{GVK: member.GroupVersionKind(), Key: object.Map(member.Object).ID().Key(), Action: Pruned, Before: member}
	if r.DryRun != DryRunClient {
		// kubectl is quicker than the controllers, which here have already taken what an earlier member held.
		if err := r.client.Delete(ctx, result.GVK, result.Key, r.forDelete()); err != nil && !apierrors.IsNotFound(err) {
			result.Action, result.Err = Failed, advice.Error(manifest.Object{}, member, fmt.Errorf("pruning it: %w", err), "")
			return result
		}
	}
	if r.DryRun == "" {
		if held, err := r.client.Get(ctx, result.GVK, result.Key); err == nil {
			result.After = held
		}
	}
	result.Output = outputLine(result.GVK.GroupKind(), result.Key.Name, string(Pruned), r.DryRun)
	return result
}
