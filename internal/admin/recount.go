package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/viewcount/viewcount/aggregator"
	"github.com/viewcount/viewcount/internal/monitor"
	"github.com/viewcount/viewcount/sink"
)

const (
	// shortPass is how long the workers may be kept waiting for a recount to draw level.
	shortPass = time.Second
	maxPasses = 8
	// maxStall is how long a recount waits out an outage. A worker would wait for ever.
	maxStall = 5 * time.Minute
)

// recount is a worker counting into shadow tables what the live counter has read.
type recount struct {
	*Admin
	shadow  *sink.Shadow
	worker  *aggregator.Worker
	running *action
	read    int64 // offsets, in the passes that are over
}

// openRecount goes on from where a rebuild of the same kind was stopped, if the counter has not changed since.
func (a *Admin) openRecount(ctx context.Context, purpose sink.Purpose, p plan, running *action) (*recount, error) {
	shadow, err := a.Store.Shadow(purpose, p.rules, p.since)
	if err != nil {
		return nil, err
	}
	r := &recount{Admin: a, shadow: shadow, running: running, worker: &aggregator.Worker{
		Log: a.Topic, Store: shadow, Claims: a.Claims, Committer: noCommits{}, Observer: monitor.ForRecount(), Recount: true,
		FlushInterval: time.Second, Memory: a.Memory, Now: time.Now, Random: aggregator.RandomID,
	}}
	switch err := shadow.Check(ctx); {
	case err == nil && purpose == sink.Rebuild:
		slog.Info("resuming the rebuild that was stopped")
		return r, nil
	case err != nil && !errors.Is(err, sink.ErrOutdated):
		return nil, err
	}
	if _, err := a.discard(ctx, shadow); err != nil {
		return nil, err
	}
	return r, shadow.Start(ctx, p.Revision, p.from)
}

// approach reads until it is so close behind the live counter that one more pass will be short.
func (r *recount) approach(ctx context.Context) error {
	for range maxPasses {
		began := time.Now()
		if err := r.catchUp(ctx); err != nil || time.Since(began) < shortPass {
			return err
		}
	}
	return nil
}

// catchUp reads up to where the live counter stands now.
func (r *recount) catchUp(ctx context.Context) error { return r.readTo(ctx, nil) }

func (r *recount) readTo(ctx context.Context, ends []int64) error {
	if err := r.shadow.Extend(ctx, ends); err != nil {
		return err
	}
	backlog, err := r.shadow.Backlog(ctx)
	if err != nil || backlog.Offsets == 0 {
		return err
	}
	checkpoints, err := r.shadow.Checkpoints(ctx)
	if err != nil {
		return err
	}
	partitions := make([]int32, len(checkpoints))
	for i, checkpoint := range checkpoints {
		partitions[i] = checkpoint.Partition
	}
	return r.count(ctx, partitions, r.read+backlog.Offsets)
}

// count runs the worker, and stops it if the recount has stalled or become pointless.
func (r *recount) count(ctx context.Context, partitions []int32, total int64) error {
	counting, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	done := make(chan error, 1)
	go func() { done <- r.worker.Count(counting, partitions, nil) }()
	stalled := time.AfterFunc(maxStall, func() { cancel(fmt.Errorf("the recount has not advanced for %s", maxStall)) })
	defer stalled.Stop()
	for {
		select {
		case err := <-done:
			if counting.Err() != nil {
				return context.Cause(counting)
			}
			r.read = total
			r.running.done.Store(total)
			r.running.total.Store(total)
			return err
		case <-time.After(time.Second):
		}
		if err := r.shadow.Check(counting); errors.Is(err, sink.ErrOutdated) {
			cancel(err)
		} else if left, err := r.shadow.Backlog(counting); err == nil {
			if total-left.Offsets > r.running.done.Load() {
				stalled.Reset(maxStall)
			}
			r.running.progress(total-left.Offsets, total)
		}
	}
}

func (a *Admin) discard(ctx context.Context, shadow *sink.Shadow) (existed bool, err error) {
	generations, existed, err := shadow.Discard(ctx)
	a.dropShards(ctx, generations)
	return existed, err
}

func (a *Admin) dropShards(ctx context.Context, generations []int64) {
	if err := a.Claims.Drop(ctx, generations); err != nil {
		slog.Info("Redis keeps the old claims until they expire", "cause", err)
	}
}

// noCommits leaves the group's offsets to the live workers.
type noCommits struct{}

func (noCommits) Commit(context.Context, []aggregator.Checkpoint) {}
