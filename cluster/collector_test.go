package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// What the real controllers do is in the recordings under fixtures/testdata/cascade. These tests
// cover what no scenario can show.

func owned(name string, owners ...*unstructured.Unstructured) *unstructured.Unstructured {
	obj, block := with(settings, name, "metadata", "name"), true
	obj.SetNamespace("default")
	for _, owner := range owners {
		obj.SetOwnerReferences(append(obj.GetOwnerReferences(), metav1.OwnerReference{
			APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: owner.GetName(), UID: owner.GetUID(), BlockOwnerDeletion: &block,
		}))
	}
	return obj
}

func withUID(obj *unstructured.Unstructured) *unstructured.Unstructured {
	object.Map(obj.Object).Map("metadata")["uid"] = "uid-of-" + obj.GetName()
	return obj
}

func inForeground() metav1.DeleteOptions {
	policy := metav1.DeletePropagationForeground
	return metav1.DeleteOptions{PropagationPolicy: &policy}
}

// expectLeft compares the names of all objects but namespaces and their accounts.
func (h *harness) expectLeft(want string) {
	h.t.Helper()
	var names []string
	for _, obj := range h.Objects() {
		if kind := obj.GetKind(); kind != "Namespace" && kind != "ServiceAccount" {
			names = append(names, obj.GetName())
		}
	}
	if got := strings.Join(names, " "); got != want {
		h.t.Errorf("left: %.200q, want %q", got, want)
	}
}

func TestOnlyAStockClusterCollects(t *testing.T) {
	for stock, left := range map[bool]string{false: "dependent", true: ""} {
		h := start(t, cluster.Options{Stock: stock})
		owner := h.apply(owned("owner"))
		h.apply(owned("dependent", owner))
		h.check(h.remove(owner, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))
		h.check(h.Fork().Delete(h.ctx, owner.GroupVersionKind(), keyOf(owner), metav1.DeleteOptions{}))
		h.expectLeft("dependent owner")
		h.check(h.remove(owner, metav1.DeleteOptions{}))
		h.expectLeft(left)
	}
}

func TestAnOwnerThatADumpLacksIsTakenToExist(t *testing.T) {
	h := start(t, cluster.Options{Stock: true})
	lacking, present, stale := withUID(owned("lacking")), withUID(owned("present")), owned("present")
	stale.SetUID("another")
	h.check(h.Load(h.ctx, present, withUID(owned("of-both", lacking, present)), withUID(owned("of-stale", stale)), withUID(owned("of-present", present))))
	h.apply(owned("new", lacking))
	h.expectLeft("new of-both of-present of-stale present")

	h.check(h.remove(present, metav1.DeleteOptions{}))
	h.apply(owned("late", present))
	h.expectLeft("new of-both of-stale")

	inside.Of(h.Cluster).KnowAbsent(object.Map(lacking.Object).ID())
	h.apply(owned("later", lacking))
	h.expectLeft("new of-both of-stale")
	if got := h.warningsWith("there is no such object"); got != 2 {
		t.Errorf("%d warnings of an absent owner in %q", got, h.warnings)
	}
}

func TestADumpsObjectsGoWithoutTheirDefinition(t *testing.T) {
	for _, options := range []metav1.DeleteOptions{{}, inForeground()} {
		h := start(t, cluster.Options{Stock: true})
		top := withUID(owned("top"))
		middle := withUID(owned("middle", top))
		middle.SetGroupVersionKind(parse(widget).GroupVersionKind())
		h.check(h.Load(h.ctx, top, middle, withUID(owned("leaf", middle))))
		h.check(h.remove(top, options))
		h.expectLeft("")
	}
}

func TestADumpsRunningPodDoesNotSpareTheRestOfItsNamespace(t *testing.T) {
	h := start(t, cluster.Options{Stock: true})
	shop := parse(`{apiVersion: v1, kind: Namespace, metadata: {name: shop}, spec: {finalizers: [kubernetes]}}`)
	pod := parse(`{apiVersion: v1, kind: Pod, metadata: {name: running, namespace: shop}, spec: {nodeName: one, containers: [{name: a, image: a}]}}`)
	h.check(h.Load(h.ctx, shop, pod, with(settings, "shop", "metadata", "namespace"), with(widget, "shop", "metadata", "namespace")))
	h.check(h.remove(shop, metav1.DeleteOptions{}))
	h.expectLeft("running")
}

func TestEachConsequenceIsToldWithItsCause(t *testing.T) {
	h := start(t, cluster.Options{Stock: true})
	top, other := h.apply(owned("top")), h.apply(owned("other"))
	h.apply(owned("leaf", h.apply(owned("middle", top))))
	h.apply(owned("shared", other, top))
	var got []string
	h.Cluster = inside.Of(h.Cluster).Telling(inside.Listener{Caused: func(c inside.Change) {
		got = append(got, fmt.Sprintf("%s %s by %s for %s", c.Verb, c.ID.Name, c.Manager, c.Cause.Name))
	}})
	h.check(h.remove(top, metav1.DeleteOptions{}))
	want := []string{
		"delete middle by kube-controller-manager for top",
		"patch shared by kube-controller-manager for top",
		"delete leaf by kube-controller-manager for middle",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestADeletionMayCauseMoreThanTheLogHolds(t *testing.T) {
	h := start(t, cluster.Options{Stock: true})
	top, bulk := h.apply(owned("top")), strings.Repeat("x", 900<<10)
	for i := range 12 {
		large := owned(fmt.Sprint("large-", i), top)
		large.Object["data"] = map[string]any{"bulk": bulk}
		h.apply(owned(fmt.Sprint("leaf-", i), h.must(h.Create(h.ctx, large, metav1.CreateOptions{}))))
	}
	from, told := inside.Of(h.Cluster).LogEnd(), 0
	h.Cluster = inside.Of(h.Cluster).Telling(inside.Listener{Caused: func(inside.Change) { told++ }})
	h.check(h.remove(top, metav1.DeleteOptions{}))
	if _, complete := inside.Of(h.Cluster).Changes(from); complete || told != 24 {
		t.Errorf("the log is complete: %t; %d changes were told", complete, told)
	}
	h.expectLeft("")
}

func TestConcurrentWritersLeaveNoGarbage(t *testing.T) {
	for round := range 20 {
		h := &harness{Cluster: cluster.New(cluster.Options{Stock: true}), t: t, ctx: t.Context()}
		left, right := h.apply(owned("left")), h.apply(owned("right"))
		var writers sync.WaitGroup
		run := func(write func() error) {
			writers.Add(1)
			go func() {
				defer writers.Done()
				if err := write(); err != nil {
					t.Error(err)
				}
			}()
		}
		for i := range 8 {
			if i == round%8 {
				run(func() error { return h.remove(left, inForeground()) })
				run(func() error { return h.remove(right, metav1.DeleteOptions{}) })
			}
			run(func() error {
				middle := owned(fmt.Sprint("middle-", i), left, right)
				for _, reference := range object.Map(middle.Object).Maps("metadata", "ownerReferences") {
					delete(reference, "blockOwnerDeletion") // one that comes late would hold its owner, as on a server
				}
				middle, err := h.Create(h.ctx, middle, metav1.CreateOptions{})
				if err == nil {
					leaf := owned(fmt.Sprint("leaf-", i), middle)
					delete(object.Map(leaf.Object).Maps("metadata", "ownerReferences")[0], "blockOwnerDeletion")
					_, err = h.Create(h.ctx, leaf, metav1.CreateOptions{})
				}
				return err
			})
		}
		writers.Wait()
		h.expectLeft("")
	}
}

func TestADraftCollectsAndIsAdoptedOnlyIfItSawEveryDependent(t *testing.T) {
	for _, overtaken := range []bool{false, true} {
		h := start(t, cluster.Options{Stock: true})
		owner := h.apply(owned("owner"))
		h.apply(owned("first", owner))
		draft, adopt := inside.Of(h.Cluster).Draft()
		h.check(draft.Delete(h.ctx, owner.GroupVersionKind(), keyOf(owner), inForeground()))
		if overtaken {
			h.apply(owned("second", owner))
		}
		if adopt() == overtaken {
			t.Fatalf("overtaken: %t, and adopted all the same or not at all", overtaken)
		}
		h.expectLeft(map[bool]string{true: "first owner second"}[overtaken])
	}
}

func TestARefusedDeletionIsToldAndTriedAgain(t *testing.T) {
	refuses := true
	h := start(t, cluster.Options{Stock: true, Validating: []cluster.Hook{func(_ context.Context, a *cluster.Admission) error {
		if refuses && a.Operation == cluster.Delete && a.Manager == "kube-controller-manager" {
			return errors.New("not now")
		}
		return nil
	}}})
	owner := h.apply(owned("owner"))
	h.apply(owned("dependent", owner))
	h.check(h.remove(owner, inForeground()))
	h.expectLeft("dependent owner")
	if h.warningsWith("cannot finish with ConfigMap default/dependent") != 1 {
		t.Errorf("warned %q", h.warnings)
	}
	refuses = false
	h.apply(parse(`{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {guarded: "no"}}}`))
	h.expectLeft("")
}

func TestAnOwnerIsLookedForOnceItsKindIsServed(t *testing.T) {
	h := start(t, cluster.Options{Stock: true})
	h.apply(owned("dependent", withUID(parse(widget))))
	h.expectLeft("dependent")
	h.apply(parse(widgets))
	h.expectLeft("widgets.example.com")
}

func TestTheControllersFinishAfterTheContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	h := start(t, cluster.Options{Stock: true, Validating: []cluster.Hook{func(_ context.Context, a *cluster.Admission) error {
		if a.Operation == cluster.Delete && a.Old.GetName() == "middle" {
			cancel()
		}
		return nil
	}}})
	top := h.apply(owned("top"))
	h.apply(owned("leaf", h.apply(owned("middle", top))))
	h.check(h.Delete(ctx, top.GroupVersionKind(), keyOf(top), metav1.DeleteOptions{}))
	h.expectLeft("")
}

func TestAHookThatAddsAbsentOwnersEnds(t *testing.T) {
	h := start(t, cluster.Options{Stock: true, Mutating: []cluster.Hook{func(_ context.Context, a *cluster.Admission) error {
		if a.Object != nil && a.Object.GetKind() == "ServiceAccount" {
			a.Object.SetOwnerReferences(owned("", withUID(owned("absent"))).GetOwnerReferences())
		}
		return nil
	}}})
	account := parse(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}`)
	if before, after := h.apply(account), h.must(h.get(account)); before.GetUID() == after.GetUID() {
		t.Error("the account was not collected and made again")
	}
}

func TestAHookReadsTheForkThatItRunsIn(t *testing.T) {
	licence := owned("licence")
	h := start(t, cluster.Options{Validating: []cluster.Hook{func(ctx context.Context, a *cluster.Admission) (err error) {
		if a.Object.GetKind() == "Deployment" {
			_, err = a.Cluster.Get(ctx, licence.GroupVersionKind(), keyOf(licence))
		}
		return err
	}}})
	fork := &harness{Cluster: h.Fork(), t: t, ctx: h.ctx}
	fork.apply(licence)
	fork.apply(parse(web))
	if _, err := h.Create(h.ctx, parse(web), metav1.CreateOptions{}); err == nil {
		t.Error("the original has the fork's licence")
	}
}
