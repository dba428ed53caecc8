package kafka

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"
)

// drainTimeout bounds the last flush before a rebalance or an exit. What it leaves is read again.
const drainTimeout = 20 * time.Second

// assignment keeps one Count running for the partitions that the member holds.
type assignment struct {
	ctx     context.Context
	count   Count
	watcher Watcher

	mutex      sync.Mutex
	partitions []int32
	ended      bool
	halt       func(flush bool) // stops the running Count, and waits for it
}

func (a *assignment) add(partitions []int32) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.watcher.GroupTrouble(nil)
	if len(partitions) > 0 {
		a.become(slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.partitions, partitions)))), true)
	}
}

// remove does not flush for partitions that were lost: they may have a new owner already.
func (a *assignment) remove(partitions []int32, flush bool) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if len(partitions) > 0 {
		a.become(slices.DeleteFunc(slices.Clone(a.partitions), func(p int32) bool { return slices.Contains(partitions, p) }), flush)
	}
}

func (a *assignment) end() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.become(nil, true)
	a.ended = true
}

func (a *assignment) become(partitions []int32, flush bool) {
	if a.ended {
		return
	}
	if a.halt != nil {
		a.halt(flush)
	}
	a.partitions, a.halt = partitions, nil
	a.watcher.Assigned(partitions)
	if len(partitions) > 0 {
		a.halt = a.start(partitions)
	}
}

func (a *assignment) start(partitions []int32) (halt func(flush bool)) {
	ctx, cancel := context.WithCancel(a.ctx)
	stop, done := make(chan struct{}), make(chan error)
	go func() { done <- a.count(ctx, partitions, stop) }()
	return func(flush bool) {
		defer cancel()
		if !flush {
			cancel()
		}
		close(stop)
		defer time.AfterFunc(drainTimeout, cancel).Stop()
		if err := <-done; err != nil && flush {
			slog.Info("the last records were not flushed, and will be read again", "cause", err)
		}
	}
}
