package cluster_test

import (
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
)

func TestPropagationPolicyLeavesItsFinalizer(t *testing.T) {
	for policy, want := range map[metav1.DeletionPropagation][]string{
		metav1.DeletePropagationOrphan:     {"orphan"},
		metav1.DeletePropagationForeground: {"foregroundDeletion"},
		metav1.DeletePropagationBackground: nil,
	} {
		h := start(t, cluster.Options{})
		h.check(h.remove(h.apply(parse(web)), metav1.DeleteOptions{PropagationPolicy: &policy}))
		stored, err := h.get(parse(web))
		if want == nil && !apierrors.IsNotFound(err) || want != nil && (err != nil || !slices.Equal(stored.GetFinalizers(), want) || stored.GetGeneration() != 2) {
			t.Errorf("%s: got %v, %v", policy, stored, err)
		}
	}
}

func TestADeletedNamespaceTakesNothingNew(t *testing.T) {
	h := start(t, cluster.Options{})
	h.check(h.remove(h.apply(parse(`{apiVersion: v1, kind: Namespace, metadata: {name: staging}}`)), metav1.DeleteOptions{}))
	if _, err := h.Create(h.ctx, with(settings, "staging", "metadata", "namespace"), metav1.CreateOptions{}); !apierrors.HasStatusCause(err, "NamespaceTerminating") {
		t.Errorf("got %v", err)
	}
	if h.warningsWith("stays Terminating") != 1 {
		t.Errorf("warnings: %q", h.warnings)
	}
	if err := h.remove(parse(`{apiVersion: v1, kind: Namespace, metadata: {name: default}}`), metav1.DeleteOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("deleting default gave %v", err)
	}
}

func TestADefinitionGoesAfterItsObjects(t *testing.T) {
	h := start(t, cluster.Options{})
	definition := h.apply(parse(widgets))
	free := h.apply(with(widget, "free", "metadata", "name"))
	held := h.apply(with(widget, []string{"example.com/hold"}, "metadata", "finalizers"))

	h.check(h.remove(definition, metav1.DeleteOptions{}))
	if _, err := h.get(free); !apierrors.IsNotFound(err) || h.must(h.get(definition)).GetDeletionTimestamp() == nil {
		t.Fatalf("got %v", h.Objects())
	}
	if _, err := h.Create(h.ctx, with(widget, "late", "metadata", "name"), metav1.CreateOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("a create gave %v", err)
	}
	h.must(h.merge(held, `{"metadata":{"finalizers":null}}`))
	catalog, err := h.Catalog(h.ctx)
	h.check(err)
	if left := h.Objects(); len(left) != systemNamespaces || len(catalog.Versions(held.GroupVersionKind().GroupKind())) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestASecondDefinitionOfAKindIsNotServed(t *testing.T) {
	h := start(t, cluster.Options{})
	h.apply(parse(widgets))
	h.apply(parse(widget))
	second := h.apply(parse(strings.NewReplacer("widgets", "gadgets", "size: {", "color: {").Replace(widgets)))
	if h.warningsWith("another definition has the kind Widget.example.com") != 1 {
		t.Errorf("warned %q", h.warnings)
	}
	h.apply(parse(widget))
	h.check(h.remove(second, metav1.DeleteOptions{}))
	if stored := h.must(h.get(parse(widget))); object.Map(stored.Object).Int("spec", "size") != 1 {
		t.Errorf("the first definition's object is now %v", stored)
	}
}
