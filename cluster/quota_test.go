package cluster_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// quotaOf returns a quota that a controller has counted, with one entry.
func quotaOf(name, entry, hard, used string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: %s}, spec: {hard: {%[2]s: %[3]q}},
		status: {hard: {%[2]s: %[3]q}, used: {%[2]s: %[4]q}}}`, name, entry, hard, used)
}

func (h *harness) wantUsed(quota, entry, want string) {
	h.t.Helper()
	if got := object.Map(h.must(h.get(parse(quota))).Object).String("status", "used", entry); got != want {
		h.t.Errorf("the quota has used %s of %s, want %s", got, entry, want)
	}
}

func TestConcurrentWritersFillAQuotaExactly(t *testing.T) {
	const writers, each, limit = 50, 3, 60
	narrow, wide := quotaOf("narrow", "configmaps", fmt.Sprint(limit), "0"), quotaOf("wide", "count/configmaps", "1k", "0")
	h := &harness{Cluster: cluster.New(cluster.Options{}), t: t, ctx: t.Context()}
	h.check(h.Load(h.ctx, parse(narrow), parse(wide)))
	var accepted atomic.Int64
	var group sync.WaitGroup
	for writer := range writers {
		group.Add(1)
		go func() {
			defer group.Done()
			for i := range each {
				switch _, err := h.Create(h.ctx, with(settings, fmt.Sprint("map-", writer, "-", i), "metadata", "name"), metav1.CreateOptions{}); {
				case err == nil:
					accepted.Add(1)
				case !apierrors.IsForbidden(err):
					t.Error(err)
				}
			}
		}()
	}
	group.Wait()
	stored, err := h.List(h.ctx, parse(settings).GroupVersionKind(), "", metav1.ListOptions{})
	if err != nil || len(stored) != limit || accepted.Load() != limit {
		t.Errorf("%d were accepted and %d stored, want %d: %v", accepted.Load(), len(stored), limit, err)
	}
	h.wantUsed(narrow, "configmaps", fmt.Sprint(limit))
	h.wantUsed(wide, "count/configmaps", fmt.Sprint(limit))
}

func TestAQuotaIsCreditedOnlyOnRequest(t *testing.T) {
	const (
		service = `{apiVersion: v1, kind: Service, metadata: {name: a, %s}, spec: {type: NodePort, ports: [{name: a, port: 80}, {name: b, port: 81}]}}`
		entry   = "services.nodeports"
	)
	quota, plain, held := quotaOf("budget", entry, "9", "1"), parse(fmt.Sprintf(service, "")), parse(fmt.Sprintf(service, "finalizers: [example.com/hold]"))
	remove := func(h *harness) { h.check(h.remove(plain, metav1.DeleteOptions{})) }
	for _, test := range []struct {
		reason  string
		credits bool
		then    func(*harness)
		want    string
	}{
		{"a bare server keeps the charge", false, remove, "3"},
		{"a delete", true, remove, "1"},
		{"a dry run", true, func(h *harness) { h.check(h.remove(plain, metav1.DeleteOptions{DryRun: []string{"All"}})) }, "3"},
		{"an update that needs less", true, func(h *harness) { h.must(h.merge(plain, `{"spec": {"type": "ClusterIP"}}`)) }, "1"},
		{"a finalizer holds the charge", true, func(h *harness) { h.apply(held); remove(h) }, "3"},
		{"the write that ends the object also shrinks it", true, func(h *harness) {
			h.apply(held)
			remove(h)
			h.must(h.merge(plain, `{"metadata": {"finalizers": null}, "spec": {"type": "ClusterIP"}}`))
		}, "1"},
		{"a status that counted too little", true, func(h *harness) {
			h.must(h.merge(parse(quota), `{"status": {"used": {"services.nodeports": "1"}}}`, "status"))
			remove(h)
		}, "0"},
	} {
		t.Run(test.reason, func(t *testing.T) {
			h := start(t, cluster.Options{})
			h.check(h.Load(h.ctx, parse(quota)))
			if test.credits {
				inside.Of(h.Cluster).CreditQuotas()
			}
			h.apply(plain)
			test.then(h)
			h.wantUsed(quota, entry, test.want)
		})
	}
}
