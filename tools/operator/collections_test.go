package operator_test

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func paging(s *suite) {
	for _, name := range []string{"a", "b", "c"} {
		s.create(&Cache{ObjectMeta: s.named(name), Spec: CacheSpec{Tier: name}})
	}
	page := &CacheList{}
	s.ok(s.client.List(s.ctx, page, client.InNamespace(s.namespace), client.Limit(2)))
	s.create(&Cache{ObjectMeta: s.named("d")})
	s.equal("the second page", s.cacheNames(s.client, client.Limit(2), client.Continue(page.Continue)), []string{"c"})
	s.equal("by a selectable field", s.cacheNames(s.client, client.MatchingFields{"spec.tier": "b"}), []string{"b"})
	s.refused(s.client.List(s.ctx, page, client.MatchingFields{"spec.size": "1"}), apierrors.IsBadRequest, "field label not supported: spec.size")
}

func watching(s *suite) {
	list, obj := &CacheList{}, &Cache{ObjectMeta: s.named("a")}
	s.ok(s.client.List(s.ctx, list, client.InNamespace(s.namespace)))
	s.create(obj)
	s.ok(s.client.Patch(s.ctx, obj, merge(`{"spec":{"size":2}}`)))
	s.ok(s.client.Delete(s.ctx, obj))
	w, err := s.client.Watch(s.ctx, list, &client.ListOptions{Namespace: s.namespace, Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}})
	s.ok(err)
	defer w.Stop()
	for _, want := range []string{"ADDED 1", "MODIFIED 2", "DELETED 2"} {
		select {
		case event := <-w.ResultChan():
			seen, isCache := event.Object.(*Cache)
			if !isCache {
				s.Fatalf("got %v, want %s", event, want)
			}
			s.equal("an event", fmt.Sprint(event.Type, " ", seen.Spec.Size), want)
		case <-time.After(patience):
			s.Fatalf("%s never came", want)
		}
	}
}

func finalizers(s *suite) {
	obj := &Cache{ObjectMeta: s.named("a")}
	obj.Finalizers = []string{finalizer}
	s.create(obj)
	s.ok(s.client.Delete(s.ctx, obj))
	s.ok(s.reload(obj))
	s.equal("marked, and the generation", []any{obj.DeletionTimestamp != nil, obj.Generation}, []any{true, int64(2)})
	s.refused(s.client.Create(s.ctx, &Cache{ObjectMeta: s.named("a")}), apierrors.IsAlreadyExists, "object is being deleted")
	s.refused(s.client.Patch(s.ctx, obj, merge(`{"metadata":{"finalizers":["example.com/late"]}}`)), apierrors.IsInvalid, "no new finalizers")

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}
	s.ok(s.client.Delete(s.ctx, namespace))
	s.eventually("the namespace takes nothing new", func() bool {
		err := s.client.Create(s.ctx, &corev1.ConfigMap{ObjectMeta: s.named("late")}, client.DryRunAll)
		return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	})
	s.ok(s.client.Patch(s.ctx, obj, merge(`{"metadata":{"finalizers":null}}`)))
	s.equal("gone", s.gone(obj), true)
	s.eventually("the namespace is gone", func() bool { return s.gone(namespace) })
}

func deleteAllOf(s *suite) {
	for name, tier := range map[string]string{"a": "tin", "b": "tin", "c": "gold"} {
		s.create(&Cache{ObjectMeta: s.named(name), Spec: CacheSpec{Tier: tier}})
	}
	s.ok(s.client.DeleteAllOf(s.ctx, &Cache{}, client.InNamespace(s.namespace), client.DryRunAll))
	s.ok(s.client.DeleteAllOf(s.ctx, &Cache{}, client.InNamespace(s.namespace), client.MatchingLabels{"absent": "yes"}))
	s.ok(s.client.DeleteAllOf(s.ctx, &Cache{}, client.InNamespace(s.namespace), client.MatchingFields{"spec.tier": "tin"}))
	s.equal("what is left", s.cacheNames(s.client), []string{"c"})
}

// garbageCollection has built-in owners, since a real collector takes half a minute to learn of a new kind.
func garbageCollection(s *suite) {
	for name, policy := range map[string]metav1.DeletionPropagation{"a": "Background", "b": "Foreground", "c": "Orphan"} {
		owner, child := &corev1.Secret{ObjectMeta: s.named(name)}, &corev1.ConfigMap{ObjectMeta: s.named(name)}
		s.create(owner)
		s.ok(ctrl.SetControllerReference(owner, child, s.client.Scheme()))
		s.create(child)
		if policy != metav1.DeletePropagationBackground {
			s.awaitCollector()
		}
		s.ok(s.client.Delete(s.ctx, owner, client.PropagationPolicy(policy)))
		s.eventually("the owner is gone", func() bool { return s.gone(owner) })
		if policy == metav1.DeletePropagationOrphan {
			s.ok(s.reload(child))
			s.equal("the orphan's owners", len(child.OwnerReferences), 0)
		} else {
			s.eventually("the child is gone", func() bool { return s.gone(child) })
		}
	}
}

// awaitCollector returns once the collector has seen every ConfigMap so far, or it would orphan none of them.
func (s *suite) awaitCollector() {
	garbage := &corev1.ConfigMap{ObjectMeta: s.named("garbage")}
	garbage.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Secret", Name: "absent", UID: "absent"}}
	s.create(garbage)
	s.eventually("garbage is collected", func() bool { return s.gone(garbage) })
}
