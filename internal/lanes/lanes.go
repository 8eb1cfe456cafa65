// Package lanes lets a plan write the objects of one run on several cores, with the results that
// writing them in order would have.
//
// It works through the context, because that is safe only on a cluster that nobody else sees and
// that has no hooks. With any other context, objects are written in order.
package lanes

import (
	"context"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Pool is the permission to write in parallel.
type Pool struct {
	Workers int
	overran atomic.Bool
}

// Overran reports whether a run stopped at an object while later ones may have been written. Its
// results are then not those of a run in order, and it must be done again without the pool.
func (p *Pool) Overran() bool { return p.overran.Load() }

type (
	poolKey            struct{}
	observerKey[T any] struct{}
)

// WithPool returns a context in which [Each] uses the pool.
func WithPool(ctx context.Context, pool *Pool) context.Context {
	return context.WithValue(ctx, poolKey{}, pool)
}

// WithObserver returns a context in which [Finished] hands each result to observe, on the goroutine
// that made it. The observer may clear what it does not want kept until the run ends.
func WithObserver[T any](ctx context.Context, observe func(*T)) context.Context {
	return context.WithValue(ctx, observerKey[T]{}, observe)
}

// Finished tells the context's observer, if it has one, of a result.
func Finished[T any](ctx context.Context, result *T) {
	if observe, _ := ctx.Value(observerKey[T]{}).(func(*T)); observe != nil {
		observe(result)
	}
}

// Target is the object that a write goes to.
type Target struct {
	Kind schema.GroupKind
	Key  types.NamespacedName
}

// alone reports whether writes to other objects depend on this one.
func (t Target) alone() bool {
	switch t.Kind.String() {
	case "Namespace", "CustomResourceDefinition.apiextensions.k8s.io":
		return true
	case "LimitRange", "ResourceQuota", "IngressClass.networking.k8s.io": // they bring warnings of admission
		return true
	default:
		return t.Kind.Group == "admissionregistration.k8s.io"
	}
}

// lane is the same for writes whose order matters: those to one object, and those that draw on a
// common stock of addresses or read a storage class. An Event is one object in two groups.
func (t Target) lane() Target {
	switch t.Kind.Kind {
	case "Service", "ServiceCIDR", "Event":
		return Target{}
	case "StorageClass", "PersistentVolumeClaim":
		return Target{Kind: schema.GroupKind{Kind: "StorageClass"}}
	default:
		return t
	}
}

// Each calls write for each of the targets, until it returns false.
func Each(ctx context.Context, targets []Target, write func(index int) bool) {
	pool, _ := ctx.Value(poolKey{}).(*Pool)
	for start := 0; start < len(targets); {
		end := start + 1
		for pool != nil && pool.Workers > 1 && !targets[start].alone() && end < len(targets) && !targets[end].alone() {
			end++
		}
		if end == start+1 && !write(start) {
			return
		}
		if end > start+1 && !pool.run(lanesOf(targets, start, end), write) {
			pool.overran.Store(true)
			return
		}
		start = end
	}
}

func lanesOf(targets []Target, start, end int) (lanes [][]int) {
	index := make(map[Target]int, end-start)
	for i := start; i < end; i++ {
		key := targets[i].lane()
		if _, known := index[key]; !known {
			index[key], lanes = len(lanes), append(lanes, nil)
		}
		lanes[index[key]] = append(lanes[index[key]], i)
	}
	return lanes
}

// run reports whether every write said to go on.
func (p *Pool) run(lanes [][]int, write func(int) bool) bool {
	var (
		next    atomic.Int64
		stopped atomic.Bool
		workers sync.WaitGroup
	)
	for range min(p.Workers, len(lanes)) {
		workers.Add(1)
		go func() {
			defer workers.Done()
			for at := next.Add(1) - 1; at < int64(len(lanes)); at = next.Add(1) - 1 {
				for _, i := range lanes[at] {
					if stopped.Load() || !write(i) {
						stopped.Store(true)
						return
					}
				}
			}
		}()
	}
	workers.Wait()
	return !stopped.Load()
}
