package aggregator

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// session counts some partitions from their checkpoints on, until its first error.
// Its three stages run at once, and share nothing but what they hand on, and the lease.
type session struct {
	reader  *reader
	claimer *claimer
	flusher *flusher
}

// tenure is what the flusher knows and the other stages need.
type tenure struct {
	partitions []int32
	first      int64        // the version written at the takeover
	flushes    atomic.Int64 // confirmed by Postgres
	rear       atomic.Int64 // the event time that every partition of the counter has passed
}

func (t *tenure) lease() Lease {
	return Lease{Partitions: t.partitions, Version: t.first + t.flushes.Load()}
}

func (w *Worker) openSession(ctx context.Context, partitions []int32) (*session, error) {
	held := &tenure{partitions: partitions, first: w.Random()}
	state, err := w.Store.TakeOver(ctx, held.lease())
	if err != nil {
		return nil, err
	}
	survey, err := w.Log.Survey(ctx, state.Checkpoints)
	if err != nil {
		return nil, err
	}
	pending, err := w.firstPending(ctx, held.lease(), state.Checkpoints)
	if err != nil {
		return nil, err
	}
	if err := w.reconcile(ctx, held.lease(), state, survey, pending); err != nil {
		return nil, err
	}
	reader, err := newReader(w, held, state, survey, pending)
	if err != nil {
		return nil, err
	}
	return &session{
		reader:  reader,
		claimer: &claimer{worker: w, windows: newWindows(w, held), unclaimed: &reader.unclaimed},
		flusher: &flusher{worker: w, tenure: held, survey: survey, surveyed: w.Now()},
	}, nil
}

func (s *session) run(ctx context.Context, stop <-chan struct{}) error {
	rounds, batches := make(chan *round), make(chan *batch)
	stages, ctx := errgroup.WithContext(ctx)
	stages.Go(func() error { return s.read(ctx, stop, rounds) })
	stages.Go(func() error { return s.claim(ctx, rounds, batches) })
	stages.Go(func() error { return s.flush(ctx, batches) })
	return stages.Wait()
}

func (s *session) read(ctx context.Context, stop <-chan struct{}, rounds chan<- *round) error {
	defer close(rounds)
	for !isClosed(stop) && !s.reader.exhausted() {
		full, err := s.reader.step(ctx)
		if full != nil {
			err = handOn(ctx, rounds, full)
		}
		if err == nil {
			err = s.reader.awaitRoom(ctx)
		}
		if err != nil {
			return err
		}
	}
	return handOn(ctx, rounds, s.reader.cut(true))
}

func (s *session) claim(ctx context.Context, rounds <-chan *round, batches chan<- *batch) error {
	defer close(batches)
	for round := range rounds {
		complete, err := s.claimer.claim(ctx, round)
		if complete != nil {
			err = handOn(ctx, batches, complete)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) flush(ctx context.Context, batches <-chan *batch) error {
	for batch := range batches {
		if err := s.flusher.flush(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) close() { s.reader.close() }

// handOn waits for the next stage, which is all the back-pressure there is.
func handOn[T any](ctx context.Context, next chan<- T, work T) error {
	select {
	case next <- work:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
