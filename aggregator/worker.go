// Package aggregator is the worker: it reads records, judges them, claims their views,
// counts in memory, flushes, and only then commits offsets.
//
// One view takes this way: worker.go, session.go, read.go, judge.go, claim.go, flush.go.
// The servers stand behind the interfaces of log.go and store.go, so that a simulation can drive the same code.
package aggregator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/viewcount/viewcount/dedup"
)

const (
	firstBackOff = 50 * time.Millisecond
	maxBackOff   = time.Second
	maxCaution   = 6
)

// Worker counts the partitions that it is given.
type Worker struct {
	Log       Log
	Store     Store
	Claims    Claims
	Committer Committer
	Observer  Observer

	FlushInterval time.Duration
	Memory        int64
	// Recount makes the worker read the pending ranges alone and then stop, as a rebuild needs.
	Recount bool

	Now    func() time.Time
	Random func() int64 // from 1 to 2^62, and never the same twice

	// caution halves batches after a failure, so that some get through between the
	// faults of a bad night. Each flush undoes one halving.
	caution atomic.Int32
	flushes atomic.Int64
	abort   atomic.Pointer[context.CancelCauseFunc] // of the last session
}

// RandomID is the Random of a real worker.
func RandomID() int64 { return 1 + rand.Int64N(1<<62) }

// Observer is told what a worker does, from any goroutine.
type Observer interface {
	Claimed(took time.Duration)
	Loaded(shards int, fingerprints int64)
	Repaired(Repair)
	Flushed(flush *Flush, took time.Duration)
	// Restarted reports the error that ended a session, and whether it keeps the worker from counting.
	Restarted(err error, stalled bool)
}

// Count counts until stop is closed, then flushes what it has read. It outlasts any failure of a server.
// An error says that the last records were left for the partitions' next owner to read again.
func (w *Worker) Count(ctx context.Context, partitions []int32, stop <-chan struct{}) error {
	failures := 0
	for {
		flushes := w.flushes.Load()
		err := w.runUntilAborted(ctx, partitions, stop)
		if err == nil || ctx.Err() != nil || errors.Is(err, ErrRecountLost) {
			return err
		}
		if w.flushes.Load() > flushes {
			failures = 0
		}
		failures++
		w.caution.Store(min(w.caution.Load()+2, maxCaution))
		w.Observer.Restarted(err, failures >= 4 || !isPassing(err))
		select {
		case <-stop:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(firstBackOff<<min(failures-1, 8), maxBackOff)):
		}
	}
}

// Abort ends the present session, which may be waiting for a reply that will never come. Count then starts another.
func (w *Worker) Abort(cause error) {
	if abort := w.abort.Load(); abort != nil {
		(*abort)(cause)
	}
}

func (w *Worker) runUntilAborted(ctx context.Context, partitions []int32, stop <-chan struct{}) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	w.abort.Store(&abort)
	err := w.runSession(ctx, partitions, stop)
	if err != nil && ctx.Err() != nil { // whichever call was cut short is not to blame
		return context.Cause(ctx)
	}
	return err
}

// runSession forgets everything when it returns: after an error nothing in memory can be trusted.
func (w *Worker) runSession(ctx context.Context, partitions []int32, stop <-chan struct{}) error {
	s, err := w.openSession(ctx, partitions)
	if err != nil {
		return err
	}
	defer s.close()
	err = s.run(ctx, stop)
	if errors.Is(err, dedup.ErrFull) || errors.Is(err, ErrStale) && w.caution.Load() == maxCaution {
		return w.explainSmallRedis(ctx, s.claimer.windows, err)
	}
	return err
}

func (w *Worker) explainSmallRedis(ctx context.Context, open *windows, cause error) error {
	if errors.Is(cause, dedup.ErrFull) {
		open.dropAll(ctx) // unflushed claims may be what fills it
	}
	stored, err := w.Store.JournalSize(ctx, open.starts())
	if err != nil {
		slog.Debug("cannot size the open windows", "error", err)
		return cause
	}
	need := humanize.IBytes(uint64(stored+open.largestRound) * dedup.BytesPerClaim)
	return fmt.Errorf("the claims do not fit in Redis: this worker's open windows need at least %s more than Redis holds for others, so raise its maxmemory (%w)", need, cause)
}

// isPassing tells the errors that the protocol expects from those of a server in trouble.
func isPassing(err error) bool {
	return errors.Is(err, ErrFenced) || errors.Is(err, ErrStale) || errors.Is(err, ErrLogChanged)
}
