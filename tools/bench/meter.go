//go:build unix

package main

import (
	"fmt"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// batchTime is how long a sample lasts at least: enough to include its share of garbage collection.
const batchTime = 25 * time.Millisecond

// operation does a piece of work once, and fails unless that had the effect that it should.
type operation func() error

// cost is what one operation takes.
type cost struct {
	time               time.Duration
	allocations, bytes float64
}

type meter struct {
	rounds int
	cpu    bool
}

// compare samples the operations in turns, and returns the median cost of each.
func (m meter) compare(operations ...operation) ([]cost, error) {
	batches := make([]int, len(operations))
	for i, op := range operations {
		if err := op(); err != nil { // fills caches
			return nil, err
		}
		once, err := m.sample(op, 1)
		if err != nil {
			return nil, err
		}
		batches[i] = 1 + int(batchTime/max(once.time, time.Microsecond))
	}
	samples := make([][]cost, len(operations))
	for round := range m.rounds {
		for turn := range operations {
			i := (round + turn) % len(operations)
			sample, err := m.sample(operations[i], batches[i])
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], sample)
		}
	}
	costs := make([]cost, len(operations))
	for i := range costs {
		costs[i] = median(samples[i])
	}
	return costs, nil
}

func (m meter) sample(op operation, count int) (cost, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := m.now()
	for range count {
		if err := op(); err != nil {
			return cost{}, err
		}
	}
	elapsed := m.now() - start
	runtime.ReadMemStats(&after)
	return cost{
		time:        elapsed / time.Duration(count),
		allocations: float64(after.Mallocs-before.Mallocs) / float64(count),
		bytes:       float64(after.TotalAlloc-before.TotalAlloc) / float64(count),
	}, nil
}

var started = time.Now()

func (m meter) now() time.Duration {
	if !m.cpu {
		return time.Since(started)
	}
	var total time.Duration
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // fails only for a bad argument
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func median(samples []cost) cost {
	slices.SortFunc(samples, func(a, b cost) int { return int(a.time - b.time) })
	return samples[len(samples)/2]
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.3f ms", d.Seconds()*1000) }

func mebibytes(bytes float64) string { return fmt.Sprintf("%.1f MiB", bytes/(1<<20)) }
