package remote_test

import (
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeapply/kubeapply/apiserver"
	"github.com/kubeapply/kubeapply/applyset"
	"github.com/kubeapply/kubeapply/remote"
)

// tools/remotetest compares the client with package cluster, on a real server.

func TestTheClientFollowsNewKinds(t *testing.T) {
	client, err := remote.New(apiserver.Start(t, apiserver.Options{}).Config())
	if err != nil {
		t.Fatal(err)
	}
	kind, key := schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}, types.NamespacedName{Namespace: "default", Name: "w"}
	if _, err := client.Get(t.Context(), kind, key); !apierrors.IsNotFound(err) {
		t.Errorf("a kind that is not served gives %v", err)
	}
	if _, err := applyset.Apply(t.Context(), client, setOf(t, widget(1), definition), applyset.Options{DependenciesFirst: true}); err != nil {
		t.Fatal(err)
	}
	if err := client.Delete(t.Context(), kind, key, metav1.DeleteOptions{}); err != nil {
		t.Error(err)
	}
	if _, err := client.Create(t.Context(), nil, metav1.CreateOptions{}); err == nil {
		t.Error("nothing was created without an error")
	}
}

func TestTheClientReadsEveryPage(t *testing.T) {
	l := newLab(t)
	l.fill(501, configMap("any", "old"))
	for limit, want := range map[int64]int{0: 501, 7: 7} {
		got, err := l.client.List(t.Context(), schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, "default", metav1.ListOptions{Limit: limit})
		if err != nil || len(got) != want || got[want-1].GetKind() != "ConfigMap" {
			t.Errorf("with the limit %d: %d objects, %v", limit, len(got), err)
		}
	}
	if len(l.sent("continue=")) != 1 {
		t.Errorf("sent %q", l.sent("configmaps"))
	}
}
