package cluster_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/object"
)

// Recordings have resize, ephemeralcontainers and approval, and tools/writes compares the others with a real server.

func (h *harness) postTo(obj *unstructured.Unstructured, subresource, body string) (*unstructured.Unstructured, error) {
	return h.CreateSubresource(h.ctx, obj.GroupVersionKind(), keyOf(obj), subresource, parse(body), metav1.CreateOptions{})
}

func (h *harness) addPod(name string) *unstructured.Unstructured {
	return h.apply(parse(`{apiVersion: v1, kind: Pod, metadata: {name: ` + name + `, labels: {app: db}}, spec: {containers: [{name: c, image: i}]}}`))
}

func TestConcurrentEvictionsKeepToTheBudget(t *testing.T) {
	const pods, allowed = 12, 3
	h := &harness{Cluster: cluster.New(cluster.Options{ReadyWorkloads: true}), t: t, ctx: t.Context()}
	budget := h.apply(parse(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: db}, spec: {minAvailable: 9, selector: {matchLabels: {app: db}}}}`))
	h.must(h.merge(budget, fmt.Sprintf(`{"status": {"observedGeneration": 1, "disruptionsAllowed": %d}}`, allowed), "status"))
	var evicting sync.WaitGroup
	var gone atomic.Int32
	for i := range pods {
		pod := h.addPod(fmt.Sprint("db-", i))
		evicting.Add(1)
		go func() {
			defer evicting.Done()
			_, err := h.postTo(pod, "eviction", `{metadata: {name: `+pod.GetName()+`}}`)
			if _, missing := h.get(pod); err == nil && apierrors.IsNotFound(missing) {
				gone.Add(1)
			} else if !apierrors.IsTooManyRequests(err) || missing != nil {
				t.Errorf("%s: %v, and then %v", pod.GetName(), err, missing)
			}
		}()
	}
	evicting.Wait()
	status := object.Map(h.must(h.get(budget)).Object).Map("status")
	if gone.Load() != allowed || len(status.Map("disruptedPods")) != allowed || status.Int("disruptionsAllowed") != 0 {
		t.Errorf("%d Pods went, and the budget has %v", gone.Load(), status)
	}
}

func TestPostsToSubresources(t *testing.T) {
	h := start(t, cluster.Options{})
	pod, account := h.addPod("db"), h.apply(parse(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}`))
	for _, c := range []struct {
		why               string
		to                *unstructured.Unstructured
		subresource, body string
		code              int32
	}{
		{"no subresource", pod, "", `{}`, 400},
		{"one that the kind lacks", pod, "token", `{}`, 404},
		{"one that takes no POST", pod, "status", `{}`, 405},
		{"one that needs a node", pod, "exec", `{}`, 400},
		{"a body of another kind", pod, "eviction", `{apiVersion: v1, kind: Binding, metadata: {name: db}}`, 400},
		{"a body of the wrong shape", pod, "eviction", `{metadata: {name: db}, deleteOptions: 1}`, 400},
		{"a body about another Pod", pod, "binding", `{metadata: {name: other}, target: {name: a}}`, 400},
		{"a binding", pod, "binding", `{metadata: {name: db}, target: {name: a}}`, 200},
		{"a second binding", pod, "binding", `{metadata: {name: db}, target: {name: b}}`, 409},
		{"a token", account, "token", `{}`, 200},
		{"a token for a minute", account, "token", `{spec: {expirationSeconds: 60}}`, 422},
		{"a token for another account's Pod", account, "token", `{spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: db}}}`, 400},
	} {
		if _, err := h.postTo(c.to, c.subresource, c.body); codeOf(err) != c.code {
			t.Errorf("%s: got %v, want %d", c.why, err, c.code)
		}
	}
	if node := object.Map(h.must(h.get(pod)).Object).String("spec", "nodeName"); node != "a" {
		t.Errorf("the Pod is on %q", node)
	}
	if _, err := h.CreateSubresource(h.ctx, pod.GroupVersionKind(), keyOf(pod), "eviction", nil, metav1.CreateOptions{}); codeOf(err) != 400 {
		t.Errorf("without a body: %v", err)
	}
	if token := object.Map(h.must(h.postTo(account, "token", `{}`)).Object).String("status", "token"); !strings.HasPrefix(token, "kubeapply-") {
		t.Errorf("the token %q does not say what it is", token)
	}
}

func TestFinalizeLetsANamespaceGo(t *testing.T) {
	h := start(t, cluster.Options{})
	namespace := h.apply(parse(`{apiVersion: v1, kind: Namespace, metadata: {name: shop}}`))
	h.check(h.remove(namespace, metav1.DeleteOptions{}))
	emptied := h.must(h.get(namespace))
	delete(emptied.Object, "spec")
	h.must(h.get(h.must(h.Update(h.ctx, emptied, metav1.UpdateOptions{}))))
	emptied.SetResourceVersion("")
	h.must(h.Update(h.ctx, emptied, metav1.UpdateOptions{}, "finalize"))
	if _, err := h.get(namespace); !apierrors.IsNotFound(err) {
		t.Errorf("got %v", err)
	}
}
