package rehearsal

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeapply/kubeapply/cluster"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// A workload becomes ready when the tool writes it. One that the tool leaves alone stays as the real
// cluster has it until the tool waits for it: a claim that is bound too early would take writes
// that the real one refuses.

// pollPause is the least time between two reads of an object that shows a tool to be waiting.
const pollPause = time.Second

// polling is what the tool has read since its last write.
type polling struct {
	firstRead map[object.ID]time.Time
	seen      bool
}

// notice takes in a read, and reports whether the tool is polling.
func (p *polling) notice(id object.ID) bool {
	if p.firstRead == nil {
		p.firstRead = map[object.ID]time.Time{}
	}
	if first, again := p.firstRead[id]; again && id.Name != "" { // Helm lists its records more than once
		p.seen = p.seen || time.Since(first) >= pollPause
	} else {
		p.firstRead[id] = time.Now()
	}
	return p.seen
}

// endWait makes ready what a read is about, if the tool watches or polls.
func (r *recorder) endWait(ctx context.Context, request *inside.Request) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	ids := []object.ID{(&Call{Request: *request}).ID()}
	if !r.polling.notice(ids[0]) && request.Verb != inside.Watch {
		return
	}
	ctx = cluster.WithWarnings(ctx, nil)
	if request.Name == "" {
		selection := metav1.ListOptions{LabelSelector: request.LabelSelector, FieldSelector: request.FieldSelector}
		objects, _ := r.base.List(ctx, request.Kind, request.Namespace, selection) // the request itself is refused likewise
		ids = nil
		for _, obj := range objects {
			ids = append(ids, object.Map(obj.Object).ID())
		}
	}
	inside.Of(r.stage).MakeReady(ctx, ids...)
	r.catchUp()
}
