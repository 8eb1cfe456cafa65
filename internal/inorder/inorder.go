// Package inorder writes the objects of one run on several cores, with the results that writing
// them in order would have.
//
// Each object is first written to a draft of the cluster, which notes what that reads. The drafts
// are then adopted in order. If an earlier write has changed what a draft read, the object is
// written again. So nothing here knows which kinds depend on which.
package inorder

import (
	"sync"
	"sync/atomic"

	"github.com/kubeapply/kubeapply/internal/inside"
)

// Write writes object i through client. It must change nothing else, because it may run early,
// beside others, or twice. Only the keep of the attempt that counts is called, in order.
type Write[Client, Result any] func(i int, client Client) (keep Keep[Result])

// Keep records an attempt, and says whether to go on to the next object. result may be nil.
type Keep[Result any] func() (result *Result, goOn bool)

// Scheduler is a client that decides when the writes of a run happen. A plan's client is one.
type Scheduler[Client, Result any] interface {
	Schedule(count int, write Write[Client, Result])
}

// Each writes count objects one after another, unless client is a [Scheduler].
func Each[Client, Result any](client Client, count int, write Write[Client, Result]) {
	if scheduler, ok := any(client).(Scheduler[Client, Result]); ok {
		scheduler.Schedule(count, write)
		return
	}
	for i := range count {
		if _, goOn := write(i, client)(); !goOn {
			return
		}
	}
}

// Cluster is *cluster.Cluster, which the packages that call [Each] may not import.
type Cluster[C any] interface {
	inside.Opener[C]
	Fork() C
}

// Run is [Each] on several cores, for a cluster that nobody else writes to. written gets each
// result with a fork of the cluster as that write left it, and may run beside later writes.
//
// The cluster ends exactly as it would in order. Only the resourceVersion in the answer to a
// draft's write may differ.
func Run[C Cluster[C], Result any](c C, workers, count int, write Write[C, Result], written func(after C, result *Result)) {
	if workers = min(workers, count); inside.Of(c).CallsOut() {
		workers = 1
	}
	// done[i] is closed once the first i objects are.
	done := make([]chan struct{}, count+1)
	for i := range done {
		done[i] = make(chan struct{})
	}
	close(done[0])
	var stopped atomic.Bool
	Spread(workers, count, func(i int) {
		var keep Keep[Result]
		adopt := func() bool { return false }
		if workers > 1 && !stopped.Load() {
			var draft C
			draft, adopt = inside.Of(c).Draft()
			keep = write(i, draft)
		}
		if <-done[i]; stopped.Load() {
			close(done[i+1])
			return
		}
		if !adopt() {
			keep = write(i, c)
		}
		result, goOn := keep()
		stopped.Store(!goOn)
		after := c.Fork()
		close(done[i+1])
		if result != nil {
			written(after, result)
		}
	})
}

// Spread calls do for each index below count, on up to that many goroutines. The calls start in order.
func Spread(workers, count int, do func(i int)) {
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
			do(i)
		}
	}
	var others sync.WaitGroup
	for range min(workers, count) - 1 {
		others.Add(1)
		go func() {
			defer others.Done()
			work()
		}()
	}
	work()
	others.Wait()
}
