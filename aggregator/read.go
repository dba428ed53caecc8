package aggregator

import (
	"context"
	"time"
)

const (
	maxStretch = 5 * time.Second        // between flushes, while catching up
	idleFlush  = 2 * time.Second        // an empty flush shows whether the lease still holds
	maxWait    = 250 * time.Millisecond // in one poll, which a stop has to sit out

	// Shares of the worker's memory. Three batches may be under way at once, but the one that is being read has no journal yet.
	roundShare     = 0.30
	twoRoundsShare = 0.36
	batchShare     = 0.24
)

// reader is the first stage. It judges records into rounds, and decides where rounds and batches end.
type reader struct {
	worker *Worker
	tenure *tenure
	judge  *judge
	live   *stream // from the checkpoints on; nil in a recount
	again  *stream // the pending ranges; nil once they are read
	owned  []*partition

	round                *round
	unclaimed            unclaimed
	roundFrom, batchFrom time.Time
	lastRecord           time.Time
	claiming             bool // a round has been handed on
	behind               bool // when the last batch ended; the end of a backlog is flushed at once
}

func newReader(w *Worker, held *tenure, state State, survey Survey, pending map[int32][]Range) (_ *reader, err error) {
	now := w.Now()
	r := &reader{worker: w, tenure: held, roundFrom: now, batchFrom: now, lastRecord: now}
	if r.judge, err = newJudge(state); err != nil {
		return nil, err
	}
	for _, checkpoint := range state.Checkpoints {
		r.owned = append(r.owned, &partition{Progress: Progress{Checkpoint: checkpoint}})
	}
	r.round, r.unclaimed.freed = &round{batch: newBatch(nil)}, make(chan struct{}, 1)
	if r.again, err = r.openPending(survey, pending); err != nil {
		return nil, err
	}
	if !w.Recount {
		if r.live, err = r.openLive(survey); err != nil {
			r.close()
			return nil, err
		}
	}
	return r, nil
}

// step polls once, and returns a round if one has ended.
func (r *reader) step(ctx context.Context) (*round, error) {
	wait := r.wait()
	if r.again != nil {
		if err := r.pollPending(ctx, min(wait, maxWait/10)); err != nil {
			return nil, err
		}
		wait = 0
	}
	if err := r.pollLive(ctx, wait); err != nil {
		return nil, err
	}
	switch now := r.worker.Now(); {
	case r.batchIsDue(now):
		return r.cut(true), nil
	case r.roundIsDue(now):
		return r.cut(false), nil
	}
	return nil, nil
}

func (r *reader) wait() time.Duration {
	left := r.worker.FlushInterval - r.worker.Now().Sub(r.batchFrom)
	if left <= 0 {
		return min(maxWait, r.worker.FlushInterval)
	}
	return min(left, maxWait)
}

func (r *reader) batchIsDue(now time.Time) bool {
	age, interval := now.Sub(r.batchFrom), r.worker.FlushInterval
	switch batch := r.round.batch; {
	case batch.size() >= r.budget(batchShare):
		return true
	case !batch.moved:
		return age >= idleFlush
	case r.caughtUp(now):
		return age >= interval || r.behind
	default:
		return age >= max(maxStretch, interval)>>r.worker.caution.Load()
	}
}

// roundIsDue lets rounds grow in a backlog, since Redis takes claims far faster when many reach one shard together.
// Under live traffic they stay short, so that little is left to claim when the flush is due.
func (r *reader) roundIsDue(now time.Time) bool {
	size := r.round.size
	if !r.claiming { // a short first round puts Redis to work sooner
		size *= 8
	}
	return size >= r.budget(roundShare) || size > 0 && r.caughtUp(now) && now.Sub(r.roundFrom) >= r.worker.FlushInterval/2
}

func (r *reader) budget(share float64) int64 {
	return int64(float64(r.worker.Memory)*share) >> r.worker.caution.Load()
}

// caughtUp also holds when the log has gone quiet, as it does with a partition offline.
func (r *reader) caughtUp(now time.Time) bool {
	leading := r.live
	if leading == nil {
		leading = r.again
	}
	return leading == nil || !leading.lags() || now.Sub(r.lastRecord) >= maxWait
}

// cut ends the round, and with it the batch if flush is set.
func (r *reader) cut(flush bool) *round {
	ended, next := r.round, r.round.batch
	r.roundFrom, r.claiming = r.worker.Now(), true
	ended.rows = next.rows.len()
	if ended.last = flush; flush {
		for _, partition := range r.owned {
			partition.report(next, r.roundFrom)
		}
		next, r.batchFrom, r.behind = newBatch(next), r.roundFrom, !r.caughtUp(r.roundFrom)
	}
	r.round = &round{batch: next}
	r.unclaimed.size.Add(ended.size)
	return ended
}

// awaitRoom holds the reader back while its round and the claimer's fill their share of the memory.
func (r *reader) awaitRoom(ctx context.Context) error {
	return r.unclaimed.awaitAtMost(ctx, r.budget(twoRoundsShare)-r.round.size)
}

// exhausted tells that a recount has read all that it was to read.
func (r *reader) exhausted() bool { return r.live == nil && r.again == nil }

func (r *reader) close() {
	r.live.close()
	r.again.close()
}
