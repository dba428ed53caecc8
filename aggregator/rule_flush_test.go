package aggregator_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/viewcount/viewcount/aggregator"
)

func TestRule4AZombieCannotFlushOrCommit(t *testing.T) {
	r := newRig(t)
	r.create(0, 0)
	r.topic.Append(0, anonymous)
	zombie := r.open(0, 1)
	flush := zombie.claim()
	owner := r.open(0)
	owner.count()
	require.ErrorIs(r, flush(), aggregator.ErrFenced)
	require.Empty(r, zombie.committed)
	require.Equal(r, []aggregator.Checkpoint{{Partition: 0, Next: 1}}, owner.committed)
	r.expect(1, 1)
}

func TestRule4AShardThatGaveOnlyRepeatsIsCheckedToo(t *testing.T) {
	onBothPaths(t, func(r *rig) {
		r.topic.Append(0, x)
		r.topic.Append(1, y)
		r.open(0).claim()
		flushY := r.open(1).claim()
		r.evict()
		r.open(0).claim()
		require.ErrorIs(r, flushY(), aggregator.ErrStale)
		require.Zero(r, r.number("SELECT sum(next_offset) FROM %s.checkpoints"), "the failed flush has left a part of itself")
		r.expect(1, 2)
	})
}

// A zombie that claimed y in the next generation would leave x a repeat of a repeat.
func TestRule5AZombieLearnsNoGeneration(t *testing.T) {
	for name, knowsWindow := range map[string]bool{"by a load": true, "by opening the window": false} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(r *rig) {
				zombie := r.open(1)
				if knowsWindow {
					r.topic.Append(1, other)
					zombie.count()
				}
				r.topic.Append(0, x)
				r.topic.Append(1, y)
				r.open(0).claim()
				owner := r.open(1)
				owner.count()
				r.evict()
				r.topic.Append(1, other)
				owner.count()
				_, err := zombie.try()
				r.expect(1, 2)
				require.ErrorIs(r, err, aggregator.ErrFenced)
			})
		})
	}
}

func TestRule6AFailedStageEndsTheSession(t *testing.T) {
	for _, stage := range []string{"claim", "flush"} {
		t.Run(stage, func(t *testing.T) {
			r := newRig(t)
			r.create(0, 0)
			r.topic.Append(0, x, anonymous, y)
			w := r.worker()
			failing := map[string]*hook{"claim": &w.claims.afterClaim, "flush": &w.store.beforeFlush}[stage]
			*failing = fail
			stop := r.run(w)
			r.await("SELECT next_offset FROM %s.checkpoints WHERE partition = 0", 3)
			stop()
			require.Nil(r, *failing)
			r.expect(2, 3)
		})
	}
}

func TestRule6AnIdleWorkerNoticesAFence(t *testing.T) {
	r := newRig(t)
	r.topic.Append(0, x)
	r.create(1, 0)
	defer r.run(r.worker())()
	r.await("SELECT count(flushed_at) FROM %s.checkpoints", 2)
	require.NoError(r, r.store.MarkPending(r.ctx, []int64{0, 0}))
	r.await("SELECT sum(views) FROM %s.totals", 1)
}

func TestRule6AReaderThatJumpsEndsTheSession(t *testing.T) {
	for name, offset := range map[string]int64{"back": 1, "over expired records": 4} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.create(0, 0)
			r.topic.Append(0, times(2, anonymous)...)
			s, readers := r.openWatched(0)
			s.count()
			r.topic.Append(0, times(3, anonymous)...)
			r.topic.Expire(0, offset)
			readers[0].Seek(0, offset)
			require.ErrorIs(r, s.Poll(r.ctx), aggregator.ErrLogChanged)
		})
	}
}

func TestRule6AJumpToTheEndOfAQuietPartitionIsNoticedToo(t *testing.T) {
	r := newRig(t)
	r.create(0, 0)
	w, log := r.worker(), &watchedLog{Log: r.topic}
	w.Log = log
	s := r.openWith(w, 0)
	r.topic.Append(0, x)
	r.topic.Expire(0, 1)
	log.readers[0].Seek(0, 1)
	flush := s.claim()
	w.Now = func() time.Time { return time.Unix(noon+60, 0) } // a survey is due
	require.NoError(r, flush())
	flush, err := s.Claim(r.ctx)
	require.NoError(r, err)
	require.ErrorIs(r, flush(), aggregator.ErrLogChanged)
	r.expect(0, 0)
	require.EqualValues(r, 1, r.number("SELECT records FROM %s.rejects"))
}

// run counts with the worker's own goroutines, on a clock that goes a hundred times as fast.
func (r *rig) run(w *worker) (stop func()) {
	began := time.Now()
	w.Now = func() time.Time { return began.Add(100 * time.Since(began)) }
	w.Log, w.FlushInterval = &watchedLog{Log: r.topic}, time.Nanosecond // each round ends a batch
	ctx, cancel := context.WithCancel(r.ctx)
	done := make(chan error)
	go func() { done <- w.Count(ctx, []int32{0, 1}, nil) }()
	return func() {
		cancel()
		require.ErrorIs(r, <-done, context.Canceled)
	}
}

func (r *rig) await(query string, want int64) {
	r.Helper()
	require.Eventually(r, func() bool { return r.number(query) == want }, 10*time.Second, 10*time.Millisecond, query)
}

// There is no cache of wins, and so no trace for rule 7.

func TestRule10TheClockHasNoSayInAVerdict(t *testing.T) {
	r := newRig(t)
	r.create(0, 0)
	later := x
	later.Time += 3600
	r.topic.Append(0, x, later) // they carry no time of their own
	r.expect(2, 2)
	require.EqualValues(r, noon, r.number("SELECT extract(epoch FROM min(hour)) FROM %s.hourly"))
}

func TestRule10ARecordThatDoesNotCountClaimsNothing(t *testing.T) {
	r := newRig(t)
	r.create(0, 0)
	r.topic.Append(0, flawed(x, aggregator.Crawled), flawed(x, aggregator.Misnamed))
	r.open(0).count()
	require.Empty(r, r.shardKeys())
	r.topic.Append(1, y)
	r.expect(1, 1)
}
