package cluster_test

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/openapi"
)

const watchEnd = "end"

func named(name string) *unstructured.Unstructured { return with(settings, name, "metadata", "name") }

func (h *harness) watch(like *unstructured.Unstructured, options metav1.ListOptions) watch.Interface {
	h.t.Helper()
	w, err := h.Watch(h.ctx, like.GroupVersionKind(), like.GetNamespace(), options)
	h.check(err)
	h.t.Cleanup(w.Stop)
	return w
}

func (h *harness) next(w watch.Interface) watch.Event {
	h.t.Helper()
	select {
	case event := <-w.ResultChan():
		return event
	case <-time.After(time.Minute):
		h.t.Fatal("no event came")
		return watch.Event{}
	}
}

// expect reads as many events as it is given.
func (h *harness) expect(w watch.Interface, want ...string) {
	h.t.Helper()
	got := make([]string, len(want))
	for i := range got {
		switch event := h.next(w); obj := event.Object.(type) {
		case *unstructured.Unstructured:
			got[i] = fmt.Sprintf("%s %s@%s", event.Type, obj.GetName(), obj.GetResourceVersion())
			if obj.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true" {
				got[i] += " initial"
			}
		case *metav1.Status:
			got[i] = fmt.Sprintf("%s %d %s", event.Type, obj.Code, obj.Reason)
		default:
			got[i] = watchEnd
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		h.t.Error(diff)
	}
}

// churn replaces more bytes of Secrets than the log holds.
func (h *harness) churn() {
	for i := range 12 {
		h.apply(with(`{apiVersion: v1, kind: Secret, metadata: {name: churn}}`, strings.Repeat("abcd", 250_000-i), "data", "a"))
	}
}

func streaming(version string, initial bool) metav1.ListOptions {
	return metav1.ListOptions{
		ResourceVersion: version, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
		SendInitialEvents: &initial, AllowWatchBookmarks: true,
	}
}

func TestWhereAWatchStarts(t *testing.T) {
	for reason, tt := range map[string]struct {
		options metav1.ListOptions
		want    []string
	}{
		"with what exists":          {metav1.ListOptions{}, []string{"ADDED a@4", "ADDED c@6", "ADDED d@7"}},
		"at any version":            {metav1.ListOptions{ResourceVersion: "0"}, []string{"ADDED a@4", "ADDED c@6"}},
		"after an earlier version":  {metav1.ListOptions{ResourceVersion: "2"}, []string{"ADDED b@3", "MODIFIED a@4", "DELETED b@5", "ADDED c@6"}},
		"after the latest":          {metav1.ListOptions{ResourceVersion: "5"}, []string{"ADDED c@6"}},
		"after one to come":         {metav1.ListOptions{ResourceVersion: "6"}, []string{"ADDED d@7"}},
		"as an informer":            {streaming("", true), []string{"ADDED a@4", "BOOKMARK @5 initial", "ADDED c@6"}},
		"as an informer that knows": {streaming("2", true), []string{"ADDED a@4", "BOOKMARK @5 initial", "ADDED c@6"}},
		"as one from the future":    {streaming("9", true), []string{"ERROR 504 Timeout", watchEnd}},
		"from now on":               {streaming("", false), []string{"ADDED c@6"}},
		"without the initial ones":  {streaming("4", false), []string{"DELETED b@5", "ADDED c@6"}},
	} {
		t.Run(reason, func(t *testing.T) {
			h := start(t, cluster.Options{})
			h.apply(named("a"))
			h.apply(named("b"))
			h.must(h.merge(named("a"), `{"data":{"a":"2"}}`))
			h.check(h.remove(named("b"), metav1.DeleteOptions{}))
			w := h.watch(named("a"), tt.options)
			h.apply(named("c"))
			h.apply(named("d"))
			h.expect(w, tt.want...)
		})
	}
}

func TestWatchOptionsAreChecked(t *testing.T) {
	older, err := openapi.Release("1.33")
	if err != nil {
		t.Fatal(err)
	}
	for reason, tt := range map[string]struct {
		catalog *openapi.Catalog
		options metav1.ListOptions
		code    int32
	}{
		"initial events without a match": {nil, metav1.ListOptions{SendInitialEvents: ptr.To(true)}, 422},
		"a match without initial events": {nil, metav1.ListOptions{ResourceVersion: "1", ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan}, 422},
		"a release that does not stream": {older, streaming("", true), 422},
		"a version that is no number":    {nil, metav1.ListOptions{ResourceVersion: "junk"}, 500},
		"a field that cannot be chosen":  {nil, metav1.ListOptions{FieldSelector: "data.a=1"}, 400},
	} {
		_, err := cluster.New(cluster.Options{Catalog: tt.catalog}).Watch(t.Context(), parse(settings).GroupVersionKind(), "", tt.options)
		if codeOf(err) != tt.code {
			t.Errorf("%s: got %v", reason, err)
		}
	}
}

func TestAnObjectEntersAndLeavesASelector(t *testing.T) {
	h := start(t, cluster.Options{})
	w := h.watch(with(settings, "default", "metadata", "namespace"), metav1.ListOptions{LabelSelector: "tier=web"})
	h.apply(named("a"))
	for _, patch := range []string{`{"tier":"web"}`, `{"other":"1"}`, `{"tier":"db"}`, `{"other":"2"}`, `{"tier":"web"}`} {
		h.must(h.merge(named("a"), `{"metadata":{"labels":`+patch+`}}`))
	}
	h.apply(parse(`{apiVersion: v1, kind: ConfigMap, metadata: {name: far, namespace: kube-system, labels: {tier: web}}}`))
	h.check(h.remove(named("a"), metav1.DeleteOptions{}))

	h.expect(w, "ADDED a@3", "MODIFIED a@4")
	left := h.next(w)
	if obj, _ := left.Object.(*unstructured.Unstructured); left.Type != watch.Deleted || obj.GetResourceVersion() != "5" || obj.GetLabels()["tier"] != "web" {
		t.Errorf("want the old object at the new revision, got %v", left)
	}
	h.expect(w, "ADDED a@7", "DELETED a@9")
}

func TestAWatchEnds(t *testing.T) {
	h := start(t, cluster.Options{})
	h.apply(parse(widgets))
	t.Run("at its timeout, with a bookmark", func(*testing.T) {
		w := h.watch(parse(widget), metav1.ListOptions{ResourceVersion: "1", TimeoutSeconds: ptr.To[int64](1), AllowWatchBookmarks: true})
		h.expect(w, "BOOKMARK @2", watchEnd)
	})
	t.Run("with its context", func(*testing.T) {
		ctx, cancel := context.WithCancel(h.ctx)
		w, err := h.Watch(ctx, parse(widget).GroupVersionKind(), "", metav1.ListOptions{})
		h.check(err)
		cancel()
		h.expect(w, watchEnd)
	})
	t.Run("when its own definition goes", func(*testing.T) {
		w, builtin := h.watch(parse(widget), metav1.ListOptions{}), h.watch(parse(settings), metav1.ListOptions{})
		h.must(h.merge(parse(widgets), `{"metadata":{"labels":{"a":"b"}}}`))
		h.apply(parse(widget))
		h.check(h.remove(parse(widgets), metav1.DeleteOptions{}))
		h.apply(named("a"))
		h.expect(w, "ADDED one@4", "DELETED one@5", watchEnd)
		h.expect(builtin, "ADDED a@7")
	})
	t.Run("at once, if it starts before the log", func(*testing.T) {
		h.churn()
		h.expect(h.watch(parse(settings), metav1.ListOptions{ResourceVersion: "2"}), "ERROR 410 Expired", watchEnd)
	})
}

func TestAWatchShowsItsOwnVersionAndItsOwnCopy(t *testing.T) {
	const scaler = `{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {maxReplicas: 3,
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`
	h := start(t, cluster.Options{})
	versions := []*unstructured.Unstructured{parse(scaler), parse(scaler), with(scaler, "autoscaling/v1", "apiVersion")}
	var watches []watch.Interface
	for _, like := range versions {
		watches = append(watches, h.watch(like, metav1.ListOptions{}))
	}
	h.apply(parse(scaler))
	for i, like := range versions {
		got, _ := h.next(watches[i]).Object.(*unstructured.Unstructured)
		if diff := cmp.Diff(h.must(h.get(like)), got); diff != "" {
			t.Error(diff)
		}
		clear(object.Map(got.Object).Map("spec"))
	}
}

func TestAWatchSeesLoadedObjects(t *testing.T) {
	h := start(t, cluster.Options{})
	loaded := func(name, version string) *unstructured.Unstructured {
		obj := named(name)
		obj.SetResourceVersion(version)
		return obj
	}
	h.check(h.Load(h.ctx, loaded("a", "900"), loaded("b", "500")))
	open := h.watch(named("a"), metav1.ListOptions{})
	listed := h.page(named("a"), metav1.ListOptions{}).GetResourceVersion()
	h.check(h.Load(h.ctx, loaded("b", "600"), loaded("c", "20")))
	h.apply(named("d"))

	h.expect(open, "ADDED a@900", "ADDED b@500", "MODIFIED b@600", "ADDED c@20", "ADDED d@902")
	h.expect(h.watch(named("a"), metav1.ListOptions{ResourceVersion: listed}), "MODIFIED b@600", "ADDED c@20", "ADDED d@902")
	h.expect(h.watch(named("a"), metav1.ListOptions{ResourceVersion: "500"}), "ERROR 410 Expired")
}

func TestAForkHasItsOwnWatchers(t *testing.T) {
	h := start(t, cluster.Options{})
	w := h.watch(named("a"), metav1.ListOptions{})
	h.must(h.Fork().Create(h.ctx, named("forked"), metav1.CreateOptions{}))
	h.apply(named("a"))
	h.expect(w, "ADDED a@2")
}

// The objects are so large that the log holds only some hundreds of the changes.
func TestManyWatchersSeeAllConcurrentWritesInOrder(t *testing.T) {
	const watchers, writers, writes = 200, 8, 10_000
	c, large := cluster.New(cluster.Options{}), strings.Repeat("x", 16<<10)
	var all sync.WaitGroup
	for range watchers {
		w, err := inside.Of(c).WatchShared(t.Context(), parse(settings).GroupVersionKind(), "", metav1.ListOptions{})
		if err != nil {
			t.Fatal(err)
		}
		all.Add(1)
		go func() {
			defer all.Done()
			defer w.Stop()
			for i := range writes {
				if event := <-w.Events; event.Object == nil || event.Object.Content.String("metadata", "resourceVersion") != strconv.Itoa(i+2) {
					t.Errorf("event %d is missing or out of order: %q, %v", i, event.Type, event.Status)
					return
				}
			}
		}()
	}
	for writer := range writers {
		all.Add(1)
		go func() {
			defer all.Done()
			obj := named(fmt.Sprint("writer-", writer))
			for i := range writes / writers {
				obj.Object["data"] = map[string]any{"large": large, "turn": strconv.Itoa(i)}
				if _, err := c.Apply(t.Context(), obj, metav1.ApplyOptions{FieldManager: "test"}); err != nil {
					t.Error(err)
				}
			}
		}()
	}
	all.Wait()
}
