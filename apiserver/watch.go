package apiserver

import (
	"encoding/json"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// batchBytes is how much of the events that are waiting goes into one write.
const batchBytes = 32 << 10

func (r *request) watch() error {
	options, err := r.listOptions()
	if err != nil {
		return err
	}
	events, err := inside.Of(r.cluster).WatchShared(r.ctx, r.Kind, r.Namespace, options)
	if err != nil {
		return err
	}
	defer events.Stop()
	stream := http.NewResponseController(r.w)
	defer cutOnDrop(stream, events.Dropped)()

	r.w.Header().Set("Content-Type", jsonType)
	send := func(data []byte) bool {
		_, err := r.w.Write(data)
		return err == nil && stream.Flush() == nil
	}
	if !send(nil) { // a client waits for the header
		return nil
	}
	var batch []byte
	for event := range events.Events {
		var last bool
		if batch, last = r.appendEvent(batch, event); last || len(events.Events) == 0 || len(batch) >= batchBytes {
			if !send(batch) || last {
				break
			}
			batch = batch[:0]
		}
	}
	return nil
}

// cutOnDrop fails the write that a client which does not read leaves blocked, once the cluster has
// dropped its watch. The stream may be given back only after stop.
func cutOnDrop(stream *http.ResponseController, dropped <-chan struct{}) (stop func()) {
	stopped, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		select {
		case <-dropped:
			_ = stream.SetWriteDeadline(time.Unix(1, 0)) // a writer without deadlines has no other way to be cut
		case <-stopped:
		}
	}()
	return func() {
		close(stopped)
		<-ended
	}
}

// appendEvent adds one line of the stream. An error is the last.
func (r *request) appendEvent(batch []byte, event inside.Event) (_ []byte, last bool) {
	data, err := r.encodeEvent(event)
	if err != nil {
		event.Type = watch.Error
		data, _ = json.Marshal(statusOf(err)) // a Status always encodes
	}
	batch = append(append(append(batch, `{"type":"`...), event.Type...), `","object":`...)
	return append(append(batch, data...), "}\n"...), err != nil
}

func (r *request) encodeEvent(event inside.Event) ([]byte, error) {
	if event.Status != nil {
		return nil, &apierrors.StatusError{ErrStatus: *event.Status}
	}
	encode := func(content object.Map) ([]byte, error) {
		return json.Marshal(r.shown(&unstructured.Unstructured{Object: content}))
	}
	if r.format.as != "" && r.format.as != asMetadata { // a Table depends on the request and on the time
		return encode(event.Object.Content)
	}
	return event.Object.Encoded(r.format.apiVersion, encode)
}
