package inside

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeapply/kubeapply/internal/object"
)

// SharedWatch is a watch whose objects are not copied.
type SharedWatch struct {
	// Events is closed when the watch ends. It has a buffer, so a sender need flush only when it is empty.
	Events <-chan Event
	// Dropped is closed if the watch ends because nobody reads Events.
	Dropped <-chan struct{}
	// Stop ends the watch, and returns once its goroutine has. It may be called again.
	Stop func()
}

// Event has a Status if its type is watch.Error, and an Object otherwise.
type Event struct {
	Type   watch.EventType
	Object *Shown
	Status *metav1.Status
}

// Shown is an object as all the watchers of one version see it.
type Shown struct {
	// Content must not be changed.
	Content object.Map

	mu        sync.Mutex
	encodings map[string][]byte
}

// Encoded returns what encode makes of the content. All callers that name the same form share one
// result, which they must not change.
func (s *Shown) Encoded(form string, encode func(object.Map) ([]byte, error)) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if data, found := s.encodings[form]; found {
		return data, nil
	}
	data, err := encode(s.Content)
	if err != nil {
		return nil, err
	}
	if s.encodings == nil {
		s.encodings = map[string][]byte{}
	}
	s.encodings[form] = data
	return data, nil
}
