package cluster

import (
	"errors"
	"math"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

const (
	// watchBuffer is how many events wait in a watch's channel.
	watchBuffer      = 128
	bookmarkInterval = time.Minute

	// A reader that takes no event for a moment may only be short of CPU. One that takes none for a
	// long while has stopped. See [givesUp].
	aMoment    = 500 * time.Millisecond
	aLongWhile = 10 * time.Second
)

// givesUp decides whether to drop a reader that has taken no event for some time. missed is what
// was written to its kind in that time, and backlog all that it has yet to read.
func givesUp(waited time.Duration, missed, backlog volume) bool {
	return waited >= aMoment && missed.exceeds(volume{maxLoggedChanges, 8 * maxReplacedBytes}) ||
		waited >= aLongWhile && backlog.exceeds(volume{maxLoggedChanges, maxReplacedBytes}) ||
		backlog.exceeds(volume{128 * maxLoggedChanges, 128 * maxReplacedBytes}) // it reads, but will never catch up
}

// watcher turns a feed into the events of one watch, which its reader takes as values of type E.
type watcher[E any] struct {
	*query
	// from is the revision that was asked for, or 0.
	from  uint64
	feed  *feed
	place *notice

	events    chan<- E
	wrap      func(inside.Event) E
	cancelled <-chan struct{}
	timeout   <-chan time.Time
	dropped   chan struct{}
	stop      func()
}

func (w *watcher[E]) run(start opening) {
	if seconds := ptr.Deref(w.options.TimeoutSeconds, 0); seconds != 0 {
		w.timeout = time.After(time.Duration(max(0, min(seconds, math.MaxInt32))) * time.Second)
	}
	err := w.open(start)
	if err == nil {
		err = w.follow()
	}
	var refusal apierrors.APIStatus
	if errors.As(err, &refusal) {
		status := refusal.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		_ = w.send(inside.Event{Type: watch.Error, Status: &status}) // the watch ends either way
	}
}

func (w *watcher[E]) open(start opening) error {
	if start.err != nil {
		return start.err
	}
	for _, stored := range start.existing {
		if err := w.report(&notice{entry: &logEntry{next: stored}}); err != nil {
			return err
		}
	}
	if start.marksEnd {
		end := w.bookmark(start.revision)
		end.Object.Content.Ensure("metadata", "annotations")[metav1.InitialEventsAnnotationKey] = "true"
		if err := w.send(end); err != nil {
			return err
		}
	}
	for _, entry := range start.missed {
		if err := w.report(&notice{entry: entry}); err != nil {
			return err
		}
	}
	return nil
}

func (w *watcher[E]) follow() (err error) {
	bookmarks := time.NewTicker(bookmarkInterval)
	defer bookmarks.Stop()
	for err == nil {
		select {
		case <-w.place.followed:
			w.place = w.place.next
			err = w.hear(w.place)
		case <-bookmarks.C:
			w.offerBookmark()
		case <-w.timeout:
			w.offerBookmark()
			return errWatchOver
		case <-w.cancelled:
			return errWatchOver
		}
	}
	return err
}

func (w *watcher[E]) hear(n *notice) error {
	switch {
	case n.lost:
		return apierrors.NewResourceExpired("more objects changed at once than the log of changes holds, so list again")
	case n.catalog != nil && !w.servedBy(n.catalog):
		return errWatchOver
	case n.entry == nil || n.entry.Revision <= w.from:
		return nil
	default:
		return w.report(n)
	}
}

// report sends the event that a change is to this watch, if it is one.
func (w *watcher[E]) report(n *notice) error {
	was, err := w.selectsSide(n, n.entry.old)
	if err != nil {
		return err
	}
	is, err := w.selectsSide(n, n.entry.next)
	if err != nil || !was && !is {
		return err
	}
	event, side := inside.Event{Type: watch.Modified}, n.entry.next
	if !was {
		event.Type = watch.Added
	} else if !is {
		event.Type, side = watch.Deleted, n.entry.old
	}
	if event.Object, err = w.showSide(n, side); err != nil {
		return err
	}
	return w.send(event)
}

func (w *watcher[E]) selectsSide(n *notice, side *record) (bool, error) {
	return w.selects(side, func() (object.Map, error) {
		shown, err := w.showSide(n, side)
		if err != nil {
			return nil, err
		}
		return shown.Content, nil
	})
}

// showSide converts the old or the new object of a change, once for all watchers. The old one gets
// the revision of the change, which is where a client resumes.
func (w *watcher[E]) showSide(n *notice, side *record) (*inside.Shown, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	key := showing{w.kind, side}
	if shown := n.shown[key]; shown != nil {
		return shown, nil
	}
	content, err := w.show(side)
	if err != nil {
		return nil, err
	}
	if side == n.entry.old {
		content = object.WithOwnMetadata(content)
		content.Map("metadata")["resourceVersion"] = strconv.FormatUint(n.entry.Revision, 10)
	}
	if n.shown == nil {
		n.shown = map[showing]*inside.Shown{}
	}
	n.shown[key] = &inside.Shown{Content: content}
	return n.shown[key], nil
}

func (w *watcher[E]) bookmark(revision uint64) inside.Event {
	content := w.kind.TypeMeta()
	content.Ensure("metadata")["resourceVersion"] = strconv.FormatUint(revision, 10)
	return inside.Event{Type: watch.Bookmark, Object: &inside.Shown{Content: content}}
}

// offerBookmark tells a reader that is up to date how far the cluster has come.
func (w *watcher[E]) offerBookmark() {
	if revision, current := w.cluster.store.progress(w.place); current && revision >= w.from && w.options.AllowWatchBookmarks {
		select {
		case w.events <- w.wrap(w.bookmark(revision)):
		default:
		}
	}
}

// send waits for the reader for as long as that is worth it.
func (w *watcher[E]) send(event inside.Event) error {
	wrapped := w.wrap(event)
	select {
	case w.events <- wrapped:
		return nil
	default:
	}
	began, before := time.Now(), w.feed.total()
	for {
		if total := w.feed.total(); givesUp(time.Since(began), total.minus(before), total.minus(w.place.total)) {
			close(w.dropped)
			return errWatchOver
		}
		select {
		case w.events <- wrapped:
			return nil
		case <-time.After(aMoment / 4):
		case <-w.timeout:
			return errWatchOver
		case <-w.cancelled:
			return errWatchOver
		}
	}
}
