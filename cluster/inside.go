package cluster

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
)

// door is embedded under this name so that a Cluster gets no exported field.
type door = inside.Door[*Cluster]

// internals is the [inside.Cluster] of a cluster.
type internals struct{ *Cluster }

func (c internals) LoadBorrowed(ctx context.Context, objects ...*unstructured.Unstructured) ([]inside.Odd, error) {
	return c.load(ctx, objects, object.Borrow, true)
}

func (c internals) LogEnd() inside.Position {
	return read(c.store.reader(), func(s *state) inside.Position { return s.log.end })
}

func (c internals) Changes(from inside.Position) ([]inside.Change, bool) {
	c.store.mu.RLock()
	defer c.store.mu.RUnlock()
	return c.store.log.since(from)
}

func (c internals) Draft() (draft *Cluster, adopt func() bool) {
	draft = c.Fork()
	draft.store.journal = &[]step{}
	return draft, func() bool { return c.store.adopt(*draft.store.journal) }
}

func (c internals) ForkAsReal() *Cluster {
	fork := c.Fork()
	fork.options.Stock, fork.store.fromDump = true, true
	return fork
}

func (c internals) Rehearsing() *Cluster {
	options := c.options
	options.ReadyWorkloads, options.Now = true, time.Now
	return newCluster(options, c.store)
}

func (c internals) CallsOut() bool {
	return len(c.options.Mutating)+len(c.options.Validating) > 0 || c.options.NewUID != nil || c.options.webhooks != nil
}

func (c internals) CollectGaps() (collected func() []string) {
	c.store.mu.Lock()
	defer c.store.mu.Unlock()
	c.store.collectsGaps = true
	c.store.gaps.Clear(false)
	return func() (texts []string) {
		c.store.snapshot().gaps.Ascend(func(text string) bool {
			texts = append(texts, text)
			return true
		})
		return texts
	}
}
