package apiserver_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/apiserver"
)

// watchReader reads a watch for a test.
type watchReader struct {
	*testing.T
	events watch.Interface
}

func (w *watchReader) open(events watch.Interface, err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
	w.Cleanup(events.Stop)
	w.events = events
}

// expect reads one event for each of want, which reads "TYPE NAME", and returns the last.
func (w *watchReader) expect(want ...string) (last metav1.Object) {
	w.Helper()
	var got []string
	for range want {
		event := <-w.events.ResultChan()
		var isObject bool
		if last, isObject = event.Object.(metav1.Object); !isObject {
			w.Fatalf("after %q, got %+v", got, event)
		}
		got = append(got, fmt.Sprint(event.Type, " ", last.GetName()))
	}
	if !slices.Equal(got, want) {
		w.Fatalf("got %q, want %q", got, want)
	}
	return last
}

func TestAWatchFollowsASelectorAndResumes(t *testing.T) {
	t.Parallel()
	client, w := configMapsOn(apiserver.Start(t, apiserver.Options{})), watchReader{T: t}
	w.open(client.Watch(t.Context(), metav1.ListOptions{LabelSelector: "tier=web"}))
	createConfigMap(t, client, "a")
	for _, labels := range []string{`{"tier": "web"}`, `{"more": "yes"}`, `{"tier": "db"}`} {
		if _, err := client.Patch(t.Context(), "a", types.MergePatchType, []byte(`{"metadata": {"labels": `+labels+`}}`), metav1.PatchOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	left := w.expect("ADDED a", "MODIFIED a", "DELETED a")

	createConfigMap(t, client, "b")
	if err := client.Delete(t.Context(), "a", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	w.open(client.Watch(t.Context(), metav1.ListOptions{ResourceVersion: left.GetResourceVersion()}))
	w.expect("ADDED b", "DELETED a")
}

func TestInitialEventsEndWithABookmark(t *testing.T) {
	t.Parallel()
	server := apiserver.Start(t, apiserver.Options{})
	client := configMapsOn(server)
	version := createConfigMap(t, client, "a").ResourceVersion
	options := metav1.ListOptions{SendInitialEvents: ptr.To(true), ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan, AllowWatchBookmarks: true}
	whole, partial := watchReader{T: t}, watchReader{T: t}
	whole.open(client.Watch(t.Context(), options))
	partial.open(metadata.NewForConfigOrDie(server.Config()).Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Watch(t.Context(), options))
	createConfigMap(t, client, "b")

	for _, w := range []watchReader{whole, partial} {
		end := w.expect("ADDED a", "BOOKMARK ")
		if end.GetAnnotations()[metav1.InitialEventsAnnotationKey] != "true" || end.GetResourceVersion() != version {
			t.Errorf("the bookmark is %+v, want the end of the initial events at %s", end, version)
		}
		w.expect("ADDED b")
	}
}

func TestAWatchTimesOutWithABookmark(t *testing.T) {
	t.Parallel()
	client, w := configMapsOn(apiserver.Start(t, apiserver.Options{})), watchReader{T: t}
	version := createConfigMap(t, client, "a").ResourceVersion
	w.open(client.Watch(t.Context(), metav1.ListOptions{ResourceVersion: version, TimeoutSeconds: ptr.To[int64](1), AllowWatchBookmarks: true}))
	w.expect("BOOKMARK ")
	if event, open := <-w.events.ResultChan(); open {
		t.Errorf("got %+v, want the end", event)
	}
}

func TestAWatchFromBeforeTheLogIsGone(t *testing.T) {
	t.Parallel()
	server, w := apiserver.Start(t, apiserver.Options{}), watchReader{T: t}
	first := createConfigMap(t, configMapsOn(server), "large")
	for i := range 40 {
		rewriteLarge(t, server, i)
	}
	w.open(configMapsOn(server).Watch(t.Context(), metav1.ListOptions{ResourceVersion: first.ResourceVersion}))
	event := <-w.events.ResultChan()
	if status, _ := event.Object.(*metav1.Status); event.Type != watch.Error || status.Code != http.StatusGone || !apierrors.IsResourceExpired(apierrors.FromObject(status)) {
		t.Errorf("got %+v, want an error with the code 410", event)
	}
}

func TestTheOldPathWatchesOneName(t *testing.T) {
	t.Parallel()
	server, w := apiserver.Start(t, apiserver.Options{}), watchReader{T: t}
	w.open(kubernetes.NewForConfigOrDie(server.Config()).CoreV1().RESTClient().Get().AbsPath("/api/v1/watch/namespaces/default/configmaps/b").Watch(t.Context()))
	createConfigMap(t, configMapsOn(server), "a")
	createConfigMap(t, configMapsOn(server), "b")
	w.expect("ADDED b")
}
