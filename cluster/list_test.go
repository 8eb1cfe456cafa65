package cluster_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/cluster"
)

func (h *harness) page(like *unstructured.Unstructured, options metav1.ListOptions) *unstructured.UnstructuredList {
	h.t.Helper()
	list, err := h.ListPage(h.ctx, like.GroupVersionKind(), like.GetNamespace(), options)
	h.check(err)
	return list
}

// summary gives a list as in "at 5: a@2 b@3, 1 more".
func summary(list *unstructured.UnstructuredList) string {
	text := "at " + list.GetResourceVersion() + ":"
	for _, item := range list.Items {
		text += " " + item.GetName() + "@" + item.GetResourceVersion()
	}
	if count := list.GetRemainingItemCount(); count != nil {
		return fmt.Sprintf("%s, %d more", text, *count)
	} else if list.GetContinue() != "" {
		return text + ", perhaps more"
	}
	return text
}

func (h *harness) expectList(list *unstructured.UnstructuredList, want string) {
	h.t.Helper()
	if got := summary(list); got != want {
		h.t.Errorf("got  %s\nwant %s", got, want)
	}
}

func withLetters(t *testing.T) *harness {
	h := start(t, cluster.Options{})
	for _, name := range strings.Fields("a b c d e") {
		h.apply(named(name))
	}
	return h
}

func TestPagesComeFromOneSnapshot(t *testing.T) {
	h := withLetters(t)
	first := h.page(named(""), metav1.ListOptions{Limit: 2})
	h.expectList(first, "at 6: a@2 b@3, 3 more")

	h.check(h.remove(named("c"), metav1.DeleteOptions{}))
	h.apply(named("c"))
	h.apply(named("cc"))
	h.must(h.merge(named("d"), `{"data":{"a":"2"}}`))
	h.check(h.remove(named("e"), metav1.DeleteOptions{}))
	second := h.page(named(""), metav1.ListOptions{Limit: 2, Continue: first.GetContinue()})
	h.expectList(second, "at 6: c@4 d@5, 1 more")
	h.expectList(h.page(named(""), metav1.ListOptions{Limit: 2, Continue: second.GetContinue()}), "at 6: e@6")
	h.expectList(h.page(named(""), metav1.ListOptions{ResourceVersion: "7", ResourceVersionMatch: metav1.ResourceVersionMatchExact}), "at 7: a@2 b@3 d@5 e@6")
	h.expectList(h.page(named(""), metav1.ListOptions{ResourceVersion: "7"}), "at 11: a@2 b@3 c@8 cc@9 d@10")
	h.expectList(h.page(named(""), metav1.ListOptions{Limit: 1, FieldSelector: "metadata.name!=a"}), "at 11: b@3, perhaps more")
}

func TestAnExpiredTokenOffersToGoOnFromNow(t *testing.T) {
	h := withLetters(t)
	first := h.page(named(""), metav1.ListOptions{Limit: 3})
	h.check(h.remove(named("d"), metav1.DeleteOptions{}))
	h.churn()
	_, err := h.ListPage(h.ctx, named("").GroupVersionKind(), "", metav1.ListOptions{Limit: 3, Continue: first.GetContinue()})
	var refusal *apierrors.StatusError
	if !apierrors.IsResourceExpired(err) || !errors.As(err, &refusal) {
		t.Fatalf("got %v", err)
	}
	h.expectList(h.page(named(""), metav1.ListOptions{Continue: refusal.ErrStatus.Continue}), "at 19: e@6")
}

func TestBothListsRefuseWhatTheServerDoes(t *testing.T) {
	h := withLetters(t)
	token := h.page(named(""), metav1.ListOptions{Limit: 1}).GetContinue()
	h.churn()
	for reason, tt := range map[string]struct {
		options metav1.ListOptions
		code    int32
	}{
		"a junk token":            {metav1.ListOptions{Continue: "junk"}, 400},
		"a token of empty JSON":   {metav1.ListOptions{Continue: "e30"}, 400},
		"a token and a version":   {metav1.ListOptions{Continue: token, ResourceVersion: "6"}, 400},
		"a junk version":          {metav1.ListOptions{ResourceVersion: "-1"}, 400},
		"a future version":        {metav1.ListOptions{ResourceVersion: "999"}, 504},
		"a forgotten version":     {metav1.ListOptions{ResourceVersion: "2", ResourceVersionMatch: metav1.ResourceVersionMatchExact}, 410},
		"a match with no version": {metav1.ListOptions{ResourceVersionMatch: metav1.ResourceVersionMatchExact}, 422},
		"an option of watches":    {metav1.ListOptions{SendInitialEvents: ptr.To(true)}, 422},
		"a broken label selector": {metav1.ListOptions{LabelSelector: "a b"}, 400},
		"another kind's field":    {metav1.ListOptions{FieldSelector: "spec.nodeName=a"}, 400},
	} {
		_, pageErr := h.ListPage(h.ctx, named("").GroupVersionKind(), "", tt.options)
		_, listErr := h.List(h.ctx, named("").GroupVersionKind(), "", tt.options)
		if codeOf(pageErr) != tt.code || codeOf(listErr) != tt.code {
			t.Errorf("%s: got %v and %v", reason, pageErr, listErr)
		}
	}
	if all, err := h.List(h.ctx, named("").GroupVersionKind(), "", metav1.ListOptions{Limit: 1}); len(all) != 5 {
		t.Errorf("List gave %d of 5 objects: %v", len(all), err)
	}
}

func TestFieldSelectors(t *testing.T) {
	h := start(t, cluster.Options{})
	h.apply(parse(widgets + "\n    selectableFields: [{jsonPath: .spec.size}]"))
	h.apply(parse(widget))
	h.apply(parse(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: sizeless}}`))
	placed := h.apply(parse(`{apiVersion: v1, kind: Pod, metadata: {name: placed}, spec: {nodeName: node, containers: [{name: a, image: a}]}}`))
	h.apply(parse(`{apiVersion: v1, kind: Pod, metadata: {name: waiting}, spec: {hostNetwork: true, containers: [{name: a, image: a}]}}`))
	for _, tt := range []struct {
		like     *unstructured.Unstructured
		selector string
		want     []string
	}{
		{placed, "spec.nodeName=node", []string{"placed"}},
		{placed, "spec.nodeName=,status.phase=Pending", []string{"waiting"}},
		{placed, "spec.hostNetwork=false", []string{"placed"}},
		{placed, "metadata.name=waiting,spec.nodeName!=", nil},
		{parse(widget), "spec.size=1", []string{"one"}},
		{parse(widget), "spec.size=", []string{"sizeless"}},
	} {
		var got []string
		for _, item := range h.page(tt.like, metav1.ListOptions{FieldSelector: tt.selector}).Items {
			got = append(got, item.GetName())
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %v", tt.selector, got)
		}
	}

	w := h.watch(parse(widget), metav1.ListOptions{FieldSelector: "spec.size=1"})
	h.must(h.merge(parse(widget), `{"spec":{"size":2}}`))
	h.expect(w, "ADDED one@3", "DELETED one@7")
}

func TestDeleteCollection(t *testing.T) {
	h := withLetters(t)
	h.must(h.merge(named("b"), `{"metadata":{"finalizers":["example.com/hold"]}}`))
	h.apply(with(settings, "kube-system", "metadata", "namespace"))
	gvk, allButE := named("").GroupVersionKind(), metav1.ListOptions{FieldSelector: "metadata.name!=e"}

	dry, err := h.DeleteCollection(h.ctx, gvk, "default", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}, allButE)
	h.check(err)
	done, err := h.DeleteCollection(h.ctx, gvk, "default", metav1.DeleteOptions{}, allButE)
	h.check(err)
	if diff := cmp.Diff(dry, done); diff != "" {
		t.Error(diff)
	}
	h.expectList(done, "at 8: a@2 b@7 c@4 d@5")
	h.expectList(h.page(named(""), metav1.ListOptions{}), "at 12: b@10 e@6 settings@8")

	for _, kind := range []string{"ConfigMap", "Namespace"} {
		if _, err := h.DeleteCollection(h.ctx, gvk.GroupVersion().WithKind(kind), "", metav1.DeleteOptions{}, allButE); !apierrors.IsMethodNotSupported(err) {
			t.Errorf("every %s: got %v", kind, err)
		}
	}
}
