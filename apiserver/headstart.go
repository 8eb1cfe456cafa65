package apiserver

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/wellknown"
)

// headStartLasts is how soon after one delete the next request has to come.
const headStartLasts = 5 * time.Second

// headStart keeps a client ahead of the controllers while it deletes one object after another. On a
// real cluster they are slower than kubectl, which can so delete a Namespace and then what is in it.
// Here they have finished by the first answer, and kubectl would fail on the second object.
type headStart struct {
	mu sync.Mutex
	// client is the User-Agent of the last delete that took something along.
	client string
	until  time.Time
	// before has, for each object that the controllers took, the cluster as it was before that.
	before map[object.ID]*cluster.Cluster
}

// serve answers a request for a resource. One that fails only because the controllers were too
// quick gets its answer from the cluster as it was, and changes nothing: the object has gone anyway.
func (h *headStart) serve(r *request) error {
	earlier := h.take(r)
	r.headStart = h
	err := r.serveResource()
	if earlier != nil && (apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)) {
		r.cluster, r.headStart = earlier.Fork(), &headStart{}
		return r.serveResource()
	}
	return err
}

// take returns the cluster that still has the request's object, or nil. A client stays ahead while
// it deletes, or applies as an ApplySet does to its parent. By any other request it may learn the truth.
func (h *headStart) take(r *request) *cluster.Cluster {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch now := time.Now(); {
	case h.before == nil:
		return nil
	case now.After(h.until):
		h.before = nil
	case h.client != r.http.UserAgent():
		return nil
	case r.Verb == inside.Delete:
		h.until = now.Add(headStartLasts)
	case r.Verb != inside.Apply:
		h.before = nil
	}
	id := object.ID{GroupKind: r.Kind.GroupKind(), Namespace: r.Namespace, Name: r.Name}.Stored()
	defer delete(h.before, id)
	return h.before[id]
}

// during notes what the controllers remove while a request's delete is made.
func (h *headStart) during(r *request, remove func() error) error {
	before, start := r.cluster.Fork(), inside.Of(r.cluster).LogEnd()
	if err := remove(); err != nil {
		return err
	}
	changes, _ := inside.Of(r.cluster).Changes(start) // past the log's bound, there is no head start
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, change := range changes {
		if change.New != nil || change.Manager != wellknown.ControllerManager || change.StandIn || change.Cause == change.ID {
			continue
		}
		if client := r.http.UserAgent(); h.before == nil || h.client != client {
			h.client, h.before = client, map[object.ID]*cluster.Cluster{}
		}
		h.before[change.ID], h.until = before, time.Now().Add(headStartLasts)
	}
	return nil
}
