package cluster

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/internal/inside"
)

// Watch reports the changes to a kind's objects, in order and at the version asked for. An empty
// namespace means all. Each event has an *unstructured.Unstructured, or a *metav1.Status if it is an error.
//
// Without a resourceVersion, or with "0", the watch starts with an Added event for each object that
// exists. With any other it starts after that one, or gives an error event with the code 410 if that
// is too long ago. An object that enters or leaves a selector is Added or Deleted. SendInitialEvents,
// AllowWatchBookmarks and TimeoutSeconds do what they do on the server.
//
// The channel is closed after Stop, when the context ends, when the kind's CustomResourceDefinition
// changes or goes, and if many changes pile up while nobody reads it. No write ever waits for a watcher.
func (c *Cluster) Watch(ctx context.Context, gvk runtimeschema.GroupVersionKind, namespace string, options metav1.ListOptions) (watch.Interface, error) {
	events := make(chan watch.Event, watchBuffer)
	w, err := startWatch(ctx, c, gvk, namespace, options, events, func(event inside.Event) watch.Event {
		if event.Status != nil {
			return watch.Event{Type: event.Type, Object: event.Status}
		}
		return watch.Event{Type: event.Type, Object: copyOut(event.Object.Content)}
	})
	if err != nil {
		return nil, err
	}
	return copyingWatch{events, w.stop}, nil
}

type copyingWatch struct {
	events <-chan watch.Event
	stop   func()
}

func (w copyingWatch) ResultChan() <-chan watch.Event { return w.events }
func (w copyingWatch) Stop()                          { w.stop() }

func (c internals) WatchShared(ctx context.Context, gvk runtimeschema.GroupVersionKind, namespace string, options metav1.ListOptions) (*inside.SharedWatch, error) {
	events := make(chan inside.Event, watchBuffer)
	w, err := startWatch(ctx, c.Cluster, gvk, namespace, options, events, func(event inside.Event) inside.Event { return event })
	if err != nil {
		return nil, err
	}
	return &inside.SharedWatch{Events: events, Dropped: w.dropped, Stop: w.stop}, nil
}

// startWatch checks a request, and starts the goroutine that fills events and closes it.
func startWatch[E any](ctx context.Context, c *Cluster, gvk runtimeschema.GroupVersionKind, namespace string, options metav1.ListOptions,
	events chan<- E, wrap func(inside.Event) E,
) (*watcher[E], error) {
	options.Watch = true
	q, err := c.query(ctx, gvk, namespace, options)
	if err != nil {
		return nil, err
	}
	w := &watcher[E]{query: q, events: events, wrap: wrap, dropped: make(chan struct{})}
	if w.from, err = parseRevision(options.ResourceVersion); err != nil {
		return nil, unclassified(err)
	}
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	w.cancelled, w.stop = ctx.Done(), func() {
		cancel()
		<-ended
	}
	var now state
	w.feed, w.place, now = c.store.subscribe(q.key.GroupKind)
	opening := w.opening(&now)
	go func() {
		defer close(ended)
		defer cancel()
		defer close(events)
		defer c.store.unsubscribe(q.key.GroupKind)
		w.run(opening)
	}()
	return w, nil
}

// opening is what a watcher sends before it follows its feed.
type opening struct {
	// existing are the objects at revision, if the initial events are asked for.
	existing []*record
	revision uint64
	marksEnd bool
	// missed are the changes since the resourceVersion.
	missed []*logEntry
	err    error
}

func (w *watcher[E]) opening(now *state) opening {
	switch initial := w.options.SendInitialEvents; {
	case !w.servedBy(now.catalog):
		return opening{err: errWatchOver}
	case ptr.Deref(initial, w.from == 0):
		if w.from > now.revision {
			return opening{err: tooNew(w.from, now.revision, retryFutureAfter)}
		}
		return opening{existing: w.candidates(now, nil), revision: now.revision, marksEnd: initial != nil && w.options.AllowWatchBookmarks}
	case w.from == 0:
		return opening{}
	}
	missed, complete := now.log.after(w.from)
	if !complete {
		return opening{err: tooOld(w.from)}
	}
	return opening{missed: missed}
}

func tooOld(revision uint64) *apierrors.StatusError {
	return apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d; the changes since then are not known, so list again", revision))
}

// errWatchOver ends a watch without an error event.
var errWatchOver = errors.New("the watch is over")
